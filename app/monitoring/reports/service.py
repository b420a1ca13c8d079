"""The daily reports of a face and of a mine. One may take seconds, so make it in a child process."""

import time
from collections.abc import Iterator, Sequence
from datetime import date
from math import nextafter
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from app.access import mines
from app.access.scope import Scope
from app.monitoring.faces import history, logbook
from app.monitoring.faces.watch import Watch, find
from app.monitoring.history import rows
from app.monitoring.reports import records
from app.monitoring.reports.alert_lines import alert_lines, load_alerts
from app.monitoring.reports.deriving import derive
from app.monitoring.reports.joining import course_of
from app.monitoring.reports.rounds import logged_reasons
from app.monitoring.reports.schemas import ChangeLine, FaceReport, FaceSection, MineReport, SurveyedFactor
from app.monitoring.reports.sensor_lines import sensor_lines
from app.monitoring.reports.stints import Stint, load_grades, stints
from app.monitoring.reports.timeline import Timeline
from app.monitoring.signs.analysis import analysis_of
from app.monitoring.tables import faces
from app.platform.database import Row
from app.terms.days import day_at, day_span
from app.terms.errors import invalid_field
from app.terms.messages import say


class _Asked(NamedTuple):
    day: date
    zone: ZoneInfo
    since: float
    until: float
    now: float

    @property
    def reached(self) -> float:
        return min(self.until, self.now)

    @property
    def seconds_to_come(self) -> int:
        return round(self.until) - round(self.reached)


def _asked(day: date | None, zone: ZoneInfo) -> _Asked:
    now = time.time()
    day = day or day_at(nextafter(now, 0), zone)
    since, until = day_span(day, zone)
    if since >= now:
        raise invalid_field("day", say("site_day.ahead"))
    return _Asked(day, zone, since, until, now)


def face_report(watch: Watch, scope: Scope, face_id: str, day: date | None, zone: ZoneInfo) -> FaceReport:
    """Without a day, of today so far."""
    watch.catch_up(scope, face_id)
    asked = _asked(day, zone)
    with watch.database.read() as connection:
        face = find(connection, scope, face_id)
        mine = mines.find(connection, scope, face.mine)
    section, _ = _section(watch, face, asked)
    return FaceReport(**dict(section), **_head(mine, asked, [section]))


def mine_report(watch: Watch, scope: Scope, mine_id: str, day: date | None, zone: ZoneInfo) -> MineReport:
    """One face's readings are in memory at a time."""
    with watch.database.read() as connection:
        mine = mines.find(connection, scope, mine_id)
        own = connection.execute(
            sa.select(*faces.c["key", "id", "mine"]).where(faces.c.mine == mine_id)
        ).all()
    watch.catch_up(Scope(mine_id))
    asked = _asked(day, zone)
    made = (_section(watch, face, asked) for face in own)
    sections = [one for one, watched in made if watched or one.sensors or one.alerts]
    sections.sort(key=lambda one: (one.kind == "place", one.name, one.face))
    return MineReport(faces=sections, **_head(mine, asked, sections))


def _head(mine: Row, asked: _Asked, sections: Sequence[FaceSection]) -> dict[str, Any]:
    return {
        "mine": mine.id,
        "mine_name": mine.name or mine.id,
        "day": asked.day,
        "zone": asked.zone.key,
        "since": asked.since,
        "until": asked.until,
        "made_at": asked.now,
        "seconds_to_come": asked.seconds_to_come,
        "closed_without_action": [
            alert.id for section in sections for alert in section.alerts if alert.closed_without_action
        ],
    }


def _section(watch: Watch, face: Row, asked: _Asked) -> tuple[FaceSection, bool]:
    """With whether the face was watched at any time of the day."""
    key, since, until = face.key, asked.since, asked.reached
    with watch.database.read() as connection:
        changes = history.changes_of(connection, key)
        grades = load_grades(connection, face, changes)
    day = stints(watch.registry, face.mine, changes, grades, since, until)
    last = day[-1]
    with rows.snapshot(watch.database) as connection:
        known = records.known_since(connection, key, changes, since)
        readings = records.load_readings(connection, key, day, known | day[0].listed)
        assessments = records.load_assessments(connection, key, since, until)
        alerts = load_alerts(connection, face.id, since, until)
        course = course_of(day, readings, derive(connection, key, day, readings), assessments)
        course.others += logged_reasons(day, logbook.entries(connection, key, until))
        sensors = list(sensor_lines(day, readings, course, known))
        lined = {(one.factor, one.sensor) for one in sensors}
        analysis = analysis_of(connection, face, last.setup, lined, asked.zone, asked.day)
    timeline = Timeline(course, since, until)
    seconds = timeline.seconds()
    seconds["unassessed"] += asked.seconds_to_come
    section = FaceSection(
        face=face.id,
        name=last.stored["name"],
        kind=last.setup.limits.kind,
        stale_after_s=last.setup.stale_after,
        warning=timeline.warning,
        seconds=seconds,
        late=timeline.late(),
        sensors=sensors,
        surveyed=list(_surveyed(last)) if last.watched else [],
        changes=[ChangeLine(**one._asdict()) for one in changes if since <= one.time < until],
        alerts=list(alert_lines(alerts, course, since, until)),
        analysis=analysis if analysis.findings else None,
    )
    return section, any(one.watched for one in day)


def _surveyed(stint: Stint) -> Iterator[SurveyedFactor]:
    for name, value in stint.setup.surveyed.items():
        if feature := stint.setup.features.get(name):
            (title, title_zh), word = (
                feature.titles,
                feature.choice_zh(value) if isinstance(value, str) else value,
            )
            yield SurveyedFactor(
                factor=name, title=title, title_zh=title_zh, unit=feature.unit, value=value, value_zh=word
            )
