"""Which of a face's finished days have not been measured as they now stand."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from hashlib import blake2b
from typing import NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from app.monitoring.days.measuring import DaySetting, setting_of
from app.monitoring.days.tables import face_days
from app.monitoring.faces import logbook
from app.monitoring.history import rows
from app.monitoring.history.series import by_day, day_of
from app.monitoring.history.tables import reading_blocks as blocks
from app.platform.database import Row, to_json
from app.rules.advancing import advanced
from app.rules.day_emission import BRIDGED_SECONDS, EMISSION_FACTORS
from app.rules.setup import FaceSetup
from app.terms.days import day_at, day_span
from app.terms.definition import Definition

SILENT_DAYS = 31
"""How far back a day with no reading at all is accounted for."""


class KeptSetup(NamedTuple):
    revision: int
    time: float
    setup: FaceSetup


class OwedDay(NamedTuple):
    day: date
    setting: DaySetting
    basis: str
    stored: Row | None
    """Its `basis` and `entered`, as they were read."""


def owed_days(
    connection: sa.Connection,
    face_key: int,
    setups: Sequence[KeptSetup],
    definition: Definition,
    zone: ZoneInfo,
    today: date,
) -> Iterator[OwedDay]:
    """Oldest first. Give it a `rows.snapshot`."""
    factors = [*EMISSION_FACTORS, *(one.name for one in definition.features)]
    counts, heard = _stored_readings(connection, rows.Excerpt(face_key, factors=factors), zone)
    query = sa.select(*face_days.c["day", "basis", "entered"]).where(face_days.c.face_key == face_key)
    stored = {date.fromordinal(row.day): row for row in connection.execute(query)}
    logged = logbook.entries(connection, face_key)
    first = day_at(setups[0].time, zone)
    watched = (today - timedelta(back) for back in range(min((today - first).days, SILENT_DAYS) + 1))
    # Days before the first setup go by that, with the slips that were put right on its day.
    settled_at = day_span(first, zone)[1]
    for day in sorted(one for one in {*heard, *stored, *watched} if one < today):
        since, until = day_span(day, zone)
        row = stored.get(day)
        later = _from(setups, max(until, settled_at))
        setting = setting_of((since, until), later, definition, (row and row.entered) or {})
        setting = replace(setting, advance=advanced(logged, since, until))
        readings = [counts.get(one) for one in range(day_of(since - BRIDGED_SECONDS), day_of(until) + 1)]
        made_from = to_json(
            [since, setting.revision, setting.surveyed, setting.entered, setting.advance, readings]
        )
        basis = blake2b(made_from.encode(), digest_size=8).hexdigest()
        if row is None or row.basis != basis:
            yield OwedDay(day, setting, basis, row)


def _from(setups: Sequence[KeptSetup], time: float) -> Mapping[int, FaceSetup]:
    in_force = max(place for place, one in enumerate(setups) if one.time < time or not place)
    return {one.revision: one.setup for one in setups[in_force:]}


def _stored_readings(
    connection: sa.Connection, wanted: rows.Excerpt, zone: ZoneInfo
) -> tuple[dict[int, int], set[date]]:
    """Their count on each UTC day, which sealing does not change, and the site's days that have any."""
    totals = sa.func.sum(blocks.c["count"]), sa.func.min(blocks.c.first_at), sa.func.max(blocks.c.last_at)
    query = sa.select(blocks.c.day, *totals).where(*wanted.of_blocks()).group_by(blocks.c.day)
    parts = [tuple(row) for row in connection.execute(query)]
    for series in rows.unsealed(connection, wanted).values():
        parts += [(day, len(own), own["time"][0], own["time"][-1]) for day, own in by_day(series)]
    counts: dict[int, int] = {}
    for day, count, *_ in parts:
        counts[day] = counts.get(day, 0) + int(count)
    return counts, {day_at(end, zone) for _, _, *ends in parts for end in ends}
