"""A cut-off that has yet to be restored, and a rate of change, rest on more than a sensor's last reading."""

from collections.abc import Iterable
from math import inf

import numpy as np
import sqlalchemy as sa

from app.monitoring.faces.sitting import Sitting
from app.monitoring.history import rows, store
from app.monitoring.history.series import EMPTY, Series, is_true, merged, readings_of
from app.rules.evidence import Sensors, hear, word_of
from app.rules.reasons import SensorId
from app.rules.setup import FaceSetup, SensorRules


def _restore(rules: SensorRules) -> float:
    return inf if rules.restore is None else rules.restore


def lead_up(
    connection: sa.Connection, face_key: int, setup: FaceSetup, sensor: SensorId, at: float, recent: Series
) -> Series:
    """The readings that its last word rests on: back to one below its restore figure and outside its rate."""
    rules, series = setup.rules_of(*sensor), EMPTY
    for part in store.backwards(connection, face_key, sensor, at, recent):
        series = merged([part, series])
        times, ok = series["time"], is_true(series)
        if ok.any():
            early = times <= times[ok][-1] - 2 * (rules.rate_window or 0)
            if len(starts := np.flatnonzero(ok & early & (series["value"] < _restore(rules)))):
                return series[starts[-1] :]
    return series


def reconsider(sitting: Sitting, sensors: Iterable[SensorId]) -> None:
    """Older readings of these have been stored, which their present state may rest on."""
    connection, key, setup = sitting.connection, sitting.face.key, sitting.setup
    for sensor in sensors:
        last, rules = word_of(sitting.evidence.sensors, *sensor), setup.rules_of(*sensor)
        if not last or last["value"] is None:
            continue
        if not rules.rate_window and last["value"] < _restore(rules):
            continue
        at, again = last["measured"], Sensors()
        recent = rows.unsealed(connection, rows.Excerpt(key, -inf, at, sensor[:1], sensor[1:]))
        series = lead_up(connection, key, setup, sensor, at, recent.get(sensor, EMPTY))
        for reading in readings_of(sensor, series):
            hear(again, setup, reading, sitting.now)
        if (word := word_of(again, *sensor)) and word["measured"] == at:
            if "peak" in word:
                last["peak"] = max(word["peak"], last.get("peak", 0))
            if "trail" in word:
                last["trail"] = word["trail"]
