"""Derived emission is not stored, so a day's is worked out again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from heapq import merge
from itertools import chain, groupby
from math import inf, nextafter
from operator import itemgetter

import sqlalchemy as sa

from app.monitoring.faces.derived import past_readings
from app.monitoring.faces.explaining import derived_since
from app.monitoring.history import rows, store
from app.monitoring.history.series import EMPTY, by_sensor, readings_of, within
from app.monitoring.reports.records import Readings, readings_in, without_calibrations
from app.monitoring.reports.stints import Stint
from app.rules.emission import no_record, role_of, roles_of, with_emission
from app.rules.evidence import Sensors, hear
from app.rules.setup import DERIVED


def derive(
    connection: sa.Connection, face_key: int, day: Sequence[Stint], readings: Readings
) -> Iterator[Readings]:
    """For each stint. Give it a `rows.snapshot`."""
    for _, together in groupby(day, _basis):
        alike = list(together)
        derived = _derived(connection, face_key, replace(alike[0], until=alike[-1].until), readings)
        yield from (readings_in(stint, derived) for stint in alike)


def _basis(stint: Stint) -> tuple[object, ...]:
    """While this stays the same, so does the way in which emission is derived."""
    setup, upheavals = stint.setup, sum(one.action != "changed" for one in stint.changes)
    return setup.sensors, setup.section, setup.stale_after, setup.surveyed.get("air_supply"), upheavals


def _derived(connection: sa.Connection, face_key: int, stint: Stint, readings: Readings) -> Readings:
    """With the last values before it, which rest on a month of readings."""
    setup, before = stint.setup, nextafter(stint.since, -inf)
    if not (sources := _sources(stint, readings)):
        return {}
    factors, names = zip(*sources, strict=True)
    month = rows.Excerpt(face_key, derived_since(stint.changes, stint.since), before, factors, names)
    stored, record, sensors = store.load(connection, month), no_record(), Sensors()
    earlier = list(past_readings(setup, {one: stored.get(one, EMPTY) for one in sources}, record))
    last_words = (readings_of(sensor, within(own, -inf, before)[-1:]) for sensor, own in sources.items())
    for reading in chain(*last_words, earlier):
        hear(sensors, setup, reading, inf)
    during = (readings_of(sensor, within(own, stint.since, inf)) for sensor, own in sources.items())
    made = with_emission(sensors, record, setup, merge(*during, key=itemgetter(0)))
    return by_sensor(one for one in chain(earlier, made) if one.sensor == DERIVED)


def _sources(stint: Stint, readings: Readings) -> Readings:
    """Empty if nothing can be derived from them."""
    setup, roles = stint.setup, roles_of(stint.setup)
    sources = readings_in(stint, {one: own for one, own in readings.items() if role_of(roles, one)})
    factors = {factor for factor, _ in sources} | setup.surveyed.keys()
    has_airflow = "air_supply" in factors or (setup.section and "air_speed" in factors)
    return without_calibrations(sources) if "return" in roles.values() and has_airflow else {}
