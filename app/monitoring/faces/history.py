"""A face's past: readings, assessments and changes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from math import inf, nextafter
from typing import Any

import sqlalchemy as sa

from app.access.scope import Scope
from app.monitoring.faces.watch import Watch, find
from app.monitoring.history import queries, rows
from app.monitoring.history.rows import Excerpt
from app.monitoring.tables import assessments, face_changes, faces
from app.platform.database import Row
from app.platform.paging import Page, Paging, Span, bad_cursor, page

# A time, and how many readings of that time have been listed.
_CURSOR = re.compile(r"(-?[0-9]{1,11}\.[0-9]{1,20})_([0-9]{1,5})")


def excerpt(face_key: int, span: Span, factor: str | None, sensor: str | None) -> Excerpt:
    return Excerpt(
        face_key,
        -inf if span.since is None else span.since,
        inf if span.until is None else nextafter(span.until, -inf),
        None if factor is None else [factor],
        None if sensor is None else [sensor],
    )


def list_readings(
    watch: Watch,
    scope: Scope,
    face_id: str,
    span: Span,
    factor: str | None,
    sensor: str | None,
    paging: Paging,
) -> Page[Any]:
    with rows.snapshot(watch.database) as connection:
        wanted = excerpt(find(connection, scope, face_id).key, span, factor, sensor)
        start, listed = inf, 0
        if paging.cursor is not None:
            if not (parts := _CURSOR.fullmatch(paging.cursor)):
                raise bad_cursor()
            start, listed = float(parts[1]), int(parts[2])
        recent = rows.unsealed(connection, wanted)
        total = queries.count(connection, wanted, recent)
        rest = replace(wanted, until=min(wanted.until, start))
        found = queries.newest(connection, rest, recent, listed + paging.limit + 1)[listed:]
    items, following = found[: paging.limit], None
    if len(found) > paging.limit:
        last = items[-1].time
        following = f"{last:.12f}_{sum(one.time == last for one in items) + listed * (last == start)}"
    return Page(items=[one._asdict() for one in items], total=total, next=following)


def list_assessments(watch: Watch, scope: Scope, face_id: str, span: Span, paging: Paging) -> Page[Any]:
    watch.catch_up(scope, face_id)
    column = assessments.c
    with rows.snapshot(watch.database) as connection:
        key = find(connection, scope, face_id).key
        query = assessments.select().where(column.face_key == key, *span.holds(column.id, 10**6))
        listed = page(connection, query, column.id, paging, lambda row: row, newest_first=True)
        return Page(items=shown(connection, key, listed.items), total=listed.total, next=listed.next)


def in_force(connection: sa.Connection, face_key: int, at: float) -> Row | None:
    """The last assessment that was stored up to then. It may have lapsed."""
    column = assessments.c
    query = assessments.select().where(column.face_key == face_key, column.id <= round(at * 1e6))
    return connection.execute(query.order_by(column.id.desc()).limit(1)).first()


def shown(connection: sa.Connection, face_key: int, stored: Sequence[Row]) -> list[dict[str, Any]]:
    """Assessments that follow one another, newest first, each with its `until`."""
    items = [one._asdict() | {"time": one.id / 1e6} for one in stored]
    if all(one.until is not None for one in stored):
        return items
    face = connection.execute(
        sa.select(*faces.c["assessment", "fresh_until", "deleted_at"]).where(faces.c.key == face_key)
    ).one()
    column = assessments.c
    later = assessments.select().where(column.face_key == face_key, column.id > stored[0].id)
    following, changes = connection.execute(later.order_by(column.id).limit(1)).first(), None
    for one, item in zip(stored, items, strict=True):
        if one.until is None and one.id == face.assessment and face.deleted_at is None:
            item["until"] = face.fresh_until
        elif one.until is None:
            changes = changes or changes_of(connection, face_key)
            item["until"] = _old_until(one, following, changes)
        following = one
    return items


def _old_until(one: Row, following: Row | None, changes: Sequence[Row]) -> float | None:
    """Release 0.2 stored no `until`, but an assessment for each batch, and one when a sensor went stale."""
    time = one.id / 1e6
    ends = [change.time for change in changes if change.action == "deleted" and change.time >= time]
    ends += [following.id / 1e6] if following else []
    setup = next((change for change in reversed(changes) if change.time <= time), changes[0]).setup
    sensed = one.trigger == "readings" or one.factors.keys() - setup["factors"].keys()
    if sensed or (following and following.trigger == "silence"):
        ends.append(time + setup["stale_after_s"])
    return min(ends, default=None)


def changes_of(connection: sa.Connection, face_key: int) -> Sequence[Row]:
    """Oldest first."""
    query = face_changes.select().where(face_changes.c.face_key == face_key)
    return connection.execute(query.order_by(face_changes.c.revision)).all()


def list_changes(watch: Watch, scope: Scope, face_id: str, paging: Paging) -> Page[Any]:
    with watch.database.read() as connection:
        query = face_changes.select().where(face_changes.c.face_key == find(connection, scope, face_id).key)
        return page(connection, query, face_changes.c.revision, paging, newest_first=True)
