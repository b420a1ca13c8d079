"""A day, cut wherever the face's setup changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from app.modelling.training.registry import Registry
from app.monitoring.faces.setups import setup_of
from app.monitoring.faces.vocabulary import look_up
from app.platform.database import Row
from app.rules.reasons import SensorId
from app.rules.setup import FaceSetup

_ANY_GRADE = "high"
"""With it `face_emission` stays out of the replay: it depends on the grade then, which is not kept."""


@dataclass(frozen=True)
class Stint:
    since: float
    until: float
    stored: Mapping[str, Any]
    setup: FaceSetup
    changes: Sequence[Row]
    """Those up to its start."""

    @property
    def watched(self) -> bool:
        return bool(self.changes) and self.changes[-1].action != "deleted"

    @property
    def listed(self) -> set[SensorId]:
        return {(one["factor"], name) for name, one in self.stored.get("sensors", {}).items()}

    @property
    def told_by_readings(self) -> bool:
        """Whether stored readings are all that the face goes by. Models and derived emission are not."""
        factors = {factor for factor, _ in self.listed} | self.setup.surveyed.keys()
        has_airflow = "air_supply" in factors or self.setup.section is not None
        has_return = any(one.get("position") == "return" for one in self.stored.get("sensors", {}).values())
        by_hand = self.setup.test_rounds or self.setup.expiries
        return not (self.stored["models"] or by_hand or (has_return and has_airflow))


def stints(registry: Registry, mine: str, changes: Sequence[Row], since: float, until: float) -> list[Stint]:
    """Readings that are older than the face go by its first setup. Call it outside a transaction."""
    found = []
    for start, end in pairwise(sorted({since, until, *(c.time for c in changes if since < c.time < until)})):
        earlier = [one for one in changes if one.time <= start]
        stored = (earlier[-1] if earlier else changes[0]).setup
        whole = _with_later_points(stored, changes[len(earlier) :])
        setup = setup_of(whole, look_up(registry, mine, stored["models"]), _ANY_GRADE)
        found.append(Stint(start, end, stored, setup, earlier))
    return found


def _with_later_points(setup: Mapping[str, Any], later: Sequence[Row]) -> dict[str, Any]:
    """A point brings its history to a face, and that goes by the settings that it was placed with."""
    sensors, limits = dict(setup.get("sensors", {})), dict(setup.get("system_limits", {}))
    for change in later:
        for name, one in change.setup.get("sensors", {}).items():
            if "point" in one and name not in sensors:
                sensors[name] = one
                limits.setdefault(one["point"], change.setup.get("system_limits", {}).get(one["point"], {}))
    return {**setup, "sensors": sensors, "system_limits": limits}
