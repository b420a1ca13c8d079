"""Imported history passes through the checks too. What they find is recorded, and wakes nobody."""

from collections.abc import Mapping
from dataclasses import replace
from heapq import merge
from operator import itemgetter

import numpy as np

from app.monitoring.alerts.life import OFF_DELAY_SECONDS
from app.monitoring.history.series import OK, Mask, Series, readings_of
from app.rules.colours import RANK
from app.rules.factors import CHECK_FACTORS
from app.rules.reasons import SensorId, badness, identity
from app.rules.replay import Episode, episodes
from app.rules.setup import FaceSetup
from app.rules.thresholds import exceeds


def past_episodes(setup: FaceSetup, readings: Mapping[SensorId, Series], now: float) -> list[Episode]:
    """The orange and red ones, in order of their start. Call it outside a transaction."""
    quiet = replace(setup, limits=replace(setup.limits, graded_gassy=True), blue=False)
    # No rule reads two of these groups, and an instant costs as much as the sensors that are in it.
    together = [sensor for sensor in readings if sensor[0] in CHECK_FACTORS]
    found = []
    for group in [together, *([sensor] for sensor in readings if sensor[0] not in CHECK_FACTORS)]:
        own = (readings_of(sensor, _telling(quiet, sensor, readings[sensor])) for sensor in group)
        found += episodes({}, quiet, merge(*own, key=itemgetter(0)), now)
    grave = [one for one in found if one.first["sensors"] and RANK[one.worst["warning"]] >= RANK["orange"]]
    return _joined(sorted(grave, key=lambda one: one.began))


def _telling(setup: FaceSetup, sensor: SensorId, series: Series) -> Series:
    """Without those that can change nothing: calm ones among calm ones, of a sensor judged by itself."""
    rules = setup.rules_of(*sensor)
    if sensor[0] in CHECK_FACTORS:
        return series
    figures, places = np.unique(series["value"], return_inverse=True)
    levels = [one for one in rules.thresholds if one.side != "rate"]
    beyond = [any(exceeds(one, figure) for one in levels) for figure in figures.tolist()]
    telling = (series["status"] != OK) | np.array(beyond, bool)[places]
    if rules.restore is not None:
        telling |= series["value"] >= rules.restore
    if rules.rate_window:
        change = min(one.limit for one in rules.thresholds if one.side == "rate")
        telling |= restless_among(series, rules.rate_window, change)
    return series.compress(telling | np.roll(telling, 1))


def restless_among(series: Series, window: float, change: float) -> Mask:
    """Those within two windows of a stretch that may hold such a change."""
    slots, places = np.unique(series["time"] // (2 * window), return_inverse=True)
    starts = places.searchsorted(np.arange(len(slots)))
    low, high = (one.reduceat(series["value"], starts) for one in (np.fmin, np.fmax))
    moves = np.fmax(high, np.roll(high, 1)) - np.fmin(low, np.roll(low, 1)) >= change - 1e-9
    restless: Mask = (moves | np.roll(moves, -1))[places]
    return restless


def _joined(found: list[Episode]) -> list[Episode]:
    """A cause that returns soon is one episode, as it would have been one alert."""
    joined, last = [], dict[tuple[str, str | None], Episode]()
    for episode in found:
        before = last.get(identity(episode.first))
        if before and episode.began - before.ended < OFF_DELAY_SECONDS:
            before.ended = max(before.ended, episode.ended)
            before.worst = max(
                before.worst, episode.worst, key=lambda one: (RANK[one["warning"]], badness(one))
            )
        else:
            joined.append(episode)
            last[identity(episode.first)] = episode
    return joined
