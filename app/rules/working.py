"""The working behind an assessment: each factor's value, each check, and the limits that they imply."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from app.rules.assessment import factor_checks
from app.rules.checks import Check, SkippedCheck, run_checks, skipped_checks
from app.rules.evidence import Sensors
from app.rules.floor import borne_head
from app.rules.limits import EMISSIONS
from app.rules.opinions import predicted_checks
from app.rules.sensor_checks import sensor_checks
from app.rules.setup import FaceSetup
from app.rules.values import Factor, current, fresh_values, worst_known
from app.terms.definition import Factors

_OWN_RULES = {"gas_pressure": "gas_pressure", "gas_content": "gas_content"} | dict.fromkeys(
    EMISSIONS, "face_emission"
)


class Working(NamedTuple):
    factors: dict[str, Factor]
    checks: list[Check]
    skipped: Sequence[SkippedCheck]
    limits: dict[str, float]
    """The value at which each factor's own check is exceeded, the others being as they are."""


def working(sensors: Sensors, setup: FaceSetup, emission_top: float | None, at: float) -> Working:
    factors, known = current(sensors, setup, at), worst_known(sensors, setup)
    checks = factor_checks(factors, known, setup, predicted_checks(emission_top, known, setup.limits))
    limits = _factor_limits(known, setup, checks)
    for name, factor in factors.items():
        if factor.shown and factor.shown.sensor and setup.features[name].type == "number":
            side = setup.features[name].danger
            lines = setup.rules_of(name, factor.shown.sensor).thresholds
            if own := [one.limit for one in lines if one.side == side and one.colour != "blue"]:
                limits.setdefault(name, max(own) if side == "low" else min(own))
    skipped = skipped_checks(fresh_values(factors), checks, setup.limits.kind)
    return Working(factors, checks + sensor_checks(sensors, setup, at), skipped, limits)


def _factor_limits(known: Factors, setup: FaceSetup, shown: Sequence[Check]) -> dict[str, float]:
    checks = {check["rule"]: check for check in (*run_checks(known, setup.limits), *shown)}
    limits = {factor: checks[rule]["limit"] for factor, rule in _OWN_RULES.items() if rule in checks}
    pressure, thickness = known.get("aquifer_pressure"), known.get("aquiclude_thickness")
    if isinstance(pressure, float) and isinstance(thickness, float) and "inrush_coefficient" in checks:
        ratio = checks["inrush_coefficient"]["limit"] or inf
        limits |= {"aquifer_pressure": ratio * thickness, "aquiclude_thickness": pressure / ratio}
    if isinstance(thickness, float) and "safe_thickness" in checks:
        required, head = checks["safe_thickness"]["value"], borne_head(known, thickness)
        limits["aquiclude_thickness"] = max(required, limits.get("aquiclude_thickness") or 0.0)
        limits["aquifer_pressure"] = min(head, limits.get("aquifer_pressure") or inf)
    if "required_air" in checks:
        limits["air_supply"] = checks["required_air"]["value"]
    return {name: round(limit, 9) for name, limit in limits.items() if name in known and limit is not None}
