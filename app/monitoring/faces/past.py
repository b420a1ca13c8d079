"""Imported history passes through the checks too. What they find is recorded, and wakes nobody."""

from collections.abc import Iterable
from dataclasses import replace

from app.rules.colours import RANK
from app.rules.evidence import Reading, Sensors
from app.rules.replay import Episode, episodes
from app.rules.setup import FaceSetup


def past_episodes(setup: FaceSetup, readings: Iterable[Reading], now: float) -> list[Episode]:
    """The orange and red ones, from readings in order of time. Call it outside a transaction."""
    sensors: Sensors = {}
    quiet = replace(setup, limits=replace(setup.limits, graded_gassy=True), blue=False)
    found = episodes(sensors, quiet, readings, now)
    return [one for one in found if one.first["sensors"] and RANK[one.worst["warning"]] >= RANK["orange"]]
