"""The alerts of a face's day, each as it was on that day, and with all that people did about it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple

import sqlalchemy as sa

from app.monitoring.alerts.outbox import ANNOUNCING
from app.monitoring.alerts.raising import SERVICE
from app.monitoring.alerts.tables import alert_steps, alerts
from app.monitoring.reports.joining import Course
from app.monitoring.reports.replaying import Standing
from app.monitoring.reports.schemas import AlertLine, StepLine
from app.monitoring.reports.timeline import LATE_SECONDS, spells_of
from app.platform.database import Row
from app.rules.colours import RANK
from app.rules.reasons import TracedReason, badness, cause_of, is_statutory

_HANDLING = ("acknowledged", "action", "shelved", "closed")
_PRINTED = ("escalated", "unshelved", "moved", "unwatched")
"""An alert that hovers at its limit clears and returns all day, and `seconds` sums that up."""
_BEGAN = sa.func.coalesce(alerts.c.began_at, alerts.c.raised_at)
_ENDED = sa.func.coalesce(alerts.c.ended_at, alerts.c.cleared_at)
_HAPPENED = sa.func.coalesce(alert_steps.c.happened_at, alert_steps.c.time)


class StoredAlert(NamedTuple):
    row: Row
    """With `began`, `ended`, and its `last_event` before the day."""
    steps: list[Row]


def load_alerts(connection: sa.Connection, face_id: str, since: float, until: float) -> list[StoredAlert]:
    """Those whose cause spans some of the day, in the readings' own time, or that someone handled on it."""
    step = alert_steps.c
    handled = sa.exists().where(
        step.alert == alerts.c.id, step.event.in_(_HANDLING), step.time >= since, step.time < until
    )
    spans = (until > _BEGAN) & (_ENDED.is_(None) | (since < _ENDED) | (since <= _BEGAN))
    wanted = alerts.c.face == face_id, spans | handled.correlate(alerts)
    rose_or_ended = step.event.in_((*ANNOUNCING, "recorded", "cleared", "unwatched"))
    before = sa.select(step.event).where(step.alert == alerts.c.id, rose_or_ended, since > _HAPPENED)
    last_event = before.order_by(step.id.desc()).limit(1).scalar_subquery()
    query = sa.select(
        alerts, _BEGAN.label("began"), _ENDED.label("ended"), last_event.label("last_event")
    ).where(*wanted)
    found = {one.id: StoredAlert(one, []) for one in connection.execute(query.order_by(_BEGAN, alerts.c.id))}
    if found:
        own = step.alert.in_(sa.select(alerts.c.id).where(*wanted))
        telling = step.event.in_((*_HANDLING, "raised", "recorded")) | _HAPPENED.between(since, until)
        steps = sa.select(alert_steps, _HAPPENED.label("happened")).where(own, telling)
        for one in connection.execute(steps.order_by(step.id)):
            found[one.alert].steps.append(one)
    return list(found.values())


def alert_lines(
    stored: Sequence[StoredAlert], course: Course, since: float, until: float
) -> Iterator[AlertLine]:
    by_cause = defaultdict[str, list[Standing]](list)
    for one in (*course.replayed, *course.others):
        by_cause[cause_of(one.reason)].append(one)
    for alert, steps in stored:
        ended = inf if alert.ended is None else alert.ended
        stood = [
            Standing(max(one.since, alert.began), min(one.until, ended), one.reason)
            for one in by_cause[alert.cause]
            if one.since < ended and one.until > alert.began
        ]
        # Its cause may have been away all day. Late readings date an alert back with no step to say so.
        checked = is_statutory(alert.cause) and bool(course.shown)
        away = not stood and (checked or alert.last_event in ("cleared", "unwatched"))
        if not away or any(since <= one.happened < until for one in steps):
            yield _line(alert, steps, stood, since, until)


def _line(
    alert: Row, steps: Sequence[Row], stood: Sequence[Standing], since: float, until: float
) -> AlertLine:
    told = [one for one in steps if since <= one.happened < until and one.event in ANNOUNCING]
    first = min((one.since for one in stood), default=since)
    last = max((one.until for one in stood), default=until)
    # A step quotes the worst of a whole backlog, so it speaks only where the day's own records cannot.
    reasons = [one.reason for one in stood] or [r for one in told or steps[:1] for r in one.reasons]
    worst = max(reasons or alert.reasons, key=_gravity)
    delays = [one.time - one.happened for one in told]
    if alert.raised_at > since:
        delays.append(alert.raised_at - alert.began)
    return AlertLine(
        id=alert.id,
        cause=alert.cause,
        state=alert.state,
        warning=worst["warning"],
        message=worst["message"],
        message_zh=worst["message_zh"],
        worst_value=worst["value"],
        began_at=first if first > since else alert.began,
        ended_at=last if last < until else alert.ended,
        seconds=spells_of((one.since, one.until) for one in stood).seconds,
        late=max(delays, default=0) > LATE_SECONDS,
        closed_without_action=_is_closed_without_action(alert, steps),
        steps=[
            StepLine.model_validate(one, from_attributes=True)
            for one in steps
            if one is steps[0] or one.caller != SERVICE or one.event in (*_HANDLING, *_PRINTED)
        ],
    )


def _gravity(reason: TracedReason) -> tuple[int, float]:
    return RANK[reason["warning"]], badness(reason)


def _is_closed_without_action(alert: Row, steps: Sequence[Row]) -> bool:
    """Nobody closed one that was found in imported history."""
    closed = RANK[alert.peak] >= RANK["orange"] and any(one.event == "closed" for one in steps)
    return closed and not any((one.action or "").strip() for one in steps)
