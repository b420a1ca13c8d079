"""Counts, pages and peaks of stored readings. Give these a `rows.snapshot`."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf, nextafter

import numpy as np
import sqlalchemy as sa

from app.monitoring.history import packing, rows
from app.monitoring.history.rows import Excerpt
from app.monitoring.history.series import EMPTY, Series, day_of, merged, readings_of, within
from app.monitoring.history.tables import reading_blocks as blocks
from app.rules.evidence import Reading
from app.rules.reasons import SensorId
from app.terms.times import DAY


def count(connection: sa.Connection, wanted: Excerpt, recent: dict[SensorId, Series]) -> int:
    """`recent` is what `rows.unsealed` gives."""
    whole = sa.select(sa.func.sum(blocks.c["count"])).where(*wanted.of_blocks(), wanted.holds_block())
    edges = sum(len(own) for _, own in rows.sealed(connection, wanted, ~wanted.holds_block()))
    return int(connection.scalar(whole) or 0) + edges + sum(map(len, recent.values()))


def newest(
    connection: sa.Connection, wanted: Excerpt, recent: dict[SensorId, Series], limit: int
) -> list[Reading]:
    """Newest first, and at one time by factor and name, backwards."""
    found: list[Reading] = []
    while len(found) < limit:
        query = sa.select(blocks.c.day).where(*wanted.of_blocks()).order_by(blocks.c.day.desc()).limit(1)
        day = connection.scalar(query)
        part = wanted if day is None else replace(wanted, since=max(wanted.since, day * DAY))
        series = {sensor: within(own, part.since, part.until) for sensor, own in recent.items()}
        for sensor, own in rows.sealed(connection, part):
            series[sensor] = merged([own, series.get(sensor, EMPTY)])
        found += _newest_of(series, limit - len(found))
        if day is None:
            break
        wanted = replace(wanted, until=nextafter(day * DAY, -inf))
    return found


def _newest_of(series: dict[SensorId, Series], limit: int) -> list[Reading]:
    times = np.sort(np.concatenate([EMPTY["time"], *(own["time"][-limit:] for own in series.values())]))
    since = times[-limit] if len(times) > limit else -inf
    found = (one for sensor, own in series.items() for one in readings_of(sensor, within(own, since, inf)))
    return sorted(found, key=lambda one: one[:3], reverse=True)[:limit]


def peaks(
    connection: sa.Connection, wanted: Excerpt, exact_up_to: float
) -> Iterator[tuple[SensorId, Series]]:
    """Readings in parts. If more than `exact_up_to` are sealed, whole blocks give only their roll-ups."""
    yield from rows.unsealed(connection, wanted).items()
    query = sa.select(*blocks.c["factor", "sensor", "day", "rollup", "count"])
    whole = connection.execute(query.where(*wanted.of_blocks(), wanted.holds_block())).all()
    if sum(one[-1] for one in whole) <= exact_up_to:
        yield from rows.sealed(connection, wanted)
        return
    edges = blocks.c.day.in_([day_of(wanted.since), day_of(wanted.until)])
    yield from rows.sealed(connection, wanted, edges, ~wanted.holds_block())
    rollups: dict[SensorId, dict[int, bytes]] = {}
    for factor, name, day, rollup, _ in whole:
        rollups.setdefault((factor, name), {})[day] = rollup
    for sensor, own in rollups.items():
        yield sensor, packing.unpack_rollups(list(own), list(own.values()))


def sensors_until(connection: sa.Connection, face_key: int, until: float) -> list[SensorId]:
    """Those with a sealed reading up to then."""
    wanted = Excerpt(face_key, until=until)
    query = sa.select(*blocks.c["factor", "sensor"]).where(*wanted.of_blocks()).distinct()
    return [(factor, name) for factor, name in connection.execute(query)]
