"""A face's past: readings, trends, assessments and changes."""

import re
import time
from typing import Any

import sqlalchemy as sa

from app.access.scope import Scope
from app.monitoring.faces.vocabulary import described
from app.monitoring.faces.watch import Watch, find
from app.monitoring.tables import assessments, face_changes, readings
from app.platform.paging import Page, Paging, Span, bad_cursor, page
from app.rules.evidence import possible
from app.terms.errors import invalid_field
from app.terms.messages import say

DAY = 86400
MAX_TREND_DAYS = 92
# A time, and how many readings of that time have been listed.
_CURSOR = re.compile(r"(-?[0-9]{1,11}\.[0-9]{1,20})_([0-9]{1,9})")


def list_readings(
    watch: Watch,
    scope: Scope,
    face_id: str,
    span: Span,
    factor: str | None,
    sensor: str | None,
    paging: Paging,
) -> Page[Any]:
    column = readings.c
    with watch.database.read() as connection:
        equal = {
            column.face_key: find(connection, scope, face_id).key,
            column.factor: factor,
            column.sensor: sensor,
        }
        wanted = [name == value for name, value in equal.items() if value is not None]
        total = connection.execute(
            sa.select(sa.func.count()).where(*wanted, *span.holds(column.time))
        ).scalar_one()
        start, listed = None, 0
        if paging.cursor is not None:
            if not (parts := _CURSOR.fullmatch(paging.cursor)):
                raise bad_cursor()
            start, listed = float(parts[1]), int(parts[2])
            wanted.append(column.time <= start)
        query = readings.select().where(*wanted, *span.holds(column.time))
        query = query.order_by(column.time.desc(), column.factor.desc(), column.sensor.desc())
        found = connection.execute(query.offset(listed).limit(paging.limit + 1)).all()
    items, following = found[: paging.limit], None
    if len(found) > paging.limit:
        last = items[-1].time
        following = f"{last:.12f}_{sum(one.time == last for one in items) + listed * (last == start)}"
    return Page(items=[one._asdict() for one in items], total=total, next=following)


def trend(
    watch: Watch, scope: Scope, face_id: str, span: Span, factor: str | None, points: int
) -> dict[str, Any]:
    until = time.time() if span.until is None else span.until
    since = until - DAY if span.since is None else span.since
    if not 0 < until - since <= MAX_TREND_DAYS * DAY:
        raise invalid_field("since", say("invalid.trend_span", days=MAX_TREND_DAYS))
    step, column = (until - since) / points, readings.c
    features = watch.vocabulary_of(scope, face_id).features
    # A cast rounds on PostgreSQL, and SQLite's floor would be a call into Python for each row.
    steps = (column.time - since) / step
    place = sa.cast(steps if watch.database.is_sqlite else sa.func.floor(steps), sa.Integer).label("place")
    with watch.database.read() as connection:
        key = find(connection, scope, face_id).key
        groups = connection.execute(
            sa.select(
                place, column.factor, column.status, sa.func.min(column.value), sa.func.max(column.value)
            )
            .where(column.face_key == key, *Span(since, until).holds(column.time))
            .where(
                column.status.in_(("ok", "over_range")),
                sa.true() if factor is None else column.factor == factor,
            )
            .group_by(place, column.factor, column.status)
            .order_by(place)
        ).all()
        limits = connection.scalar(
            sa.select(assessments.c.limits)
            .where(assessments.c.face_key == key, *Span(None, until).holds(assessments.c.id, 10**6))
            .order_by(assessments.c.id.desc())
            .limit(1)
        )
    lines: dict[str, dict[int, dict[str, Any]]] = {}
    for at, name, status, *extremes in groups:
        if (feature := features.get(name)) is None:
            continue
        blank = {"time": since + at * step, "low": None, "high": None, "over_range": False}
        point = lines.setdefault(name, {}).setdefault(at, blank)
        known = [
            one
            for one in (*extremes, point["low"], point["high"])
            if one is not None and possible(feature, one)
        ]
        point["low"], point["high"] = min(known, default=None), max(known, default=None)
        point["value"] = point["low" if feature.danger == "low" else "high"]
        point["over_range"] |= status == "over_range"
    factors = {
        name: described(feature) | {"limit": (limits or {}).get(name), "points": list(lines[name].values())}
        for name, feature in features.items()
        if name in lines
    }
    return {"since": since, "until": until, "step_s": step, "factors": factors}


def list_assessments(watch: Watch, scope: Scope, face_id: str, span: Span, paging: Paging) -> Page[Any]:
    watch.catch_up(scope, face_id)
    column = assessments.c
    with watch.database.read() as connection:
        query = assessments.select().where(
            column.face_key == find(connection, scope, face_id).key, *span.holds(column.id, 10**6)
        )
        return page(
            connection,
            query,
            column.id,
            paging,
            lambda one: one._asdict() | {"time": one.id / 1e6},
            newest_first=True,
        )


def list_changes(watch: Watch, scope: Scope, face_id: str, paging: Paging) -> Page[Any]:
    with watch.database.read() as connection:
        query = face_changes.select().where(face_changes.c.face_key == find(connection, scope, face_id).key)
        return page(connection, query, face_changes.c.revision, paging, newest_first=True)
