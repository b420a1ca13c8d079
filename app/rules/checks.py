"""The statutory checks. They run for every predicted row, so a rule that cannot apply costs one look-up.

A rule is exceeded as soon as the known factors prove it, and passes only if no unknown factor could change
that. Otherwise it is skipped. A negative pressure, content or emission is no measurement, and clears nothing.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from typing_extensions import TypedDict

from app.rules import limits as law
from app.rules.colours import RANK, Colour
from app.rules.limits import RULES
from app.terms.definition import LARGEST_NUMBER


class Check(TypedDict):
    """A statutory rule, applied to some factors."""

    rule: str
    value: float | bool
    limit: float | None
    unit: str | None
    exceeded: bool
    warning: Colour
    source: str


class SkippedCheck(TypedDict):
    rule: str
    needs: list[str]


_LIMITS = {name: rule.limit for name, rule in RULES.items() if rule.limit is not None}
LIMIT_RULES = tuple(_LIMITS)

# Figures this close are equal: in floating point, 1.8 / 30 is above 0.06.
_UNDER, _OVER = 1 - 1e-12, 1 + 1e-12
_UNKNOWN = -1.0
_NO_LIMITS: Mapping[str, float] = {}
# Copying a finished dict is quicker than building one. Indexed by rule, then by whether it is exceeded.
_BLANKS: dict[str, list[Check]] = {
    name: [
        {
            "rule": name,
            "value": 0.0,
            "limit": None,
            "unit": rule.unit,
            "exceeded": exceeded,
            "warning": rule.colour if exceeded else "none",
            "source": rule.source,
        }
        for exceeded in (False, True)
    ]
    for name, rule in RULES.items()
}


def _check(rule: str, value: float, limit: float | None, exceeded: bool) -> Check:
    check = _BLANKS[rule][1 if exceeded else 0].copy()
    check["value"] = value
    check["limit"] = limit
    return check


def _outburst_seam(factors: Mapping[str, Any], pressure: float) -> Check | None:
    """Compares the pressure with the one at which coal like this makes an outburst seam."""
    proven = law.SEAM_PRESSURE_AT_ANY_FIRMNESS
    possible = law.INDEX_PRESSURE
    firmness = factors.get("firmness")
    if firmness is not None:
        firmness *= _UNDER
        for firmest, limit in law.SEAM_PRESSURE_BY_FIRMNESS:
            if firmness <= firmest:
                proven = limit
                break
        destruction = factors.get("destruction_type", _UNKNOWN)
        diffusion = factors.get("diffusion_velocity", _UNKNOWN)
        if (
            firmness > law.INDEX_FIRMNESS
            or 0 <= destruction < law.INDEX_DESTRUCTION_TYPE * _UNDER
            or 0 <= diffusion < law.INDEX_DIFFUSION_VELOCITY * _UNDER
        ):
            possible = proven
        elif destruction >= 0 and diffusion >= 0:
            proven = possible
    if pressure >= proven * _UNDER:
        return _check("outburst_seam", pressure, proven, True)
    if pressure < possible * _UNDER:
        return _check("outburst_seam", pressure, possible, False)
    return None


def _inrush_coefficient(factors: Mapping[str, Any], thickness: float, limit: float | None) -> Check | None:
    pressure = factors.get("aquifer_pressure", _UNKNOWN)
    if pressure < 0 < thickness:
        return None
    if limit is None:
        limit = law.INRUSH_COEFFICIENT_ON_INTACT_FLOOR
        for name in law.FLOOR_BREAKS:
            if factors.get(name, True):
                limit = _LIMITS["inrush_coefficient"]
                break
    # With no aquiclude the coefficient is unbounded, and JSON has no infinity.
    if thickness <= 0 or (value := pressure / thickness) > LARGEST_NUMBER:
        return _check("inrush_coefficient", LARGEST_NUMBER, limit, True)
    if limit * _UNDER <= value <= limit * _OVER:
        value = limit
    return _check("inrush_coefficient", value, limit, value > limit)


def _required_air(factors: Mapping[str, Any], emission: float, supply: float) -> Check | None:
    # The coefficient is a peak over a mean, so it is at least 1.
    unevenness = factors.get("emission_unevenness", _UNKNOWN)
    required = law.AIR_PER_GAS * emission * (unevenness if unevenness > 1 else 1.0)
    if supply * _UNDER <= required <= supply * _OVER:
        required = supply
    exceeded = required > supply or supply <= 0
    return _check("required_air", required, supply, exceeded) if exceeded or unevenness >= 1 else None


def _emission(factors: Mapping[str, Any]) -> float:
    emission: float = factors.get("gas_emission", _UNKNOWN)
    return emission if emission >= 0 else factors.get("absolute_emission", _UNKNOWN)


def run_checks(
    factors: Mapping[str, Any], limits: Mapping[str, float] | None = None, emission_top: float | None = None
) -> list[Check]:
    """Every rule that these factors decide. A gap is an absent key.

    `limits` are a face's approved limits, by rule. `emission_top` is the top of a predicted emission's
    interval; the higher of it and a measured emission counts.
    """
    checks = []
    limits = limits or _NO_LIMITS
    if (pressure := factors.get("gas_pressure", _UNKNOWN)) >= 0:
        limit = limits.get("gas_pressure", _LIMITS["gas_pressure"])
        checks.append(_check("gas_pressure", pressure, limit, pressure >= limit * _UNDER))
    if (content := factors.get("gas_content", _UNKNOWN)) >= 0:
        disturbed = factors.get("structural_zone", True)
        limit = _LIMITS["gas_content"] if disturbed else law.GAS_CONTENT_OUTSIDE_STRUCTURAL_ZONE
        limit = limits.get("gas_content", limit)
        checks.append(_check("gas_content", content, limit, content >= limit * _UNDER))
    if pressure >= 0 and (check := _outburst_seam(factors, pressure)):
        checks.append(check)
    if "outburst_signs" in factors:
        seen = bool(factors["outburst_signs"])
        checks.append(_check("outburst_signs", seen, None, seen))
    if "aquiclude_thickness" in factors and (
        check := _inrush_coefficient(
            factors, factors["aquiclude_thickness"], limits.get("inrush_coefficient")
        )
    ):
        checks.append(check)
    if "inrush_signs" in factors:
        seen = bool(factors["inrush_signs"])
        checks.append(_check("inrush_signs", seen, None, seen))
    emission = _emission(factors)
    if emission_top is not None and emission_top > emission:
        emission = emission_top
    if emission >= 0:
        limit = limits.get("face_emission", _LIMITS["face_emission"])
        checks.append(_check("face_emission", emission, limit, emission > limit * _OVER))
        if "air_supply" in factors and (check := _required_air(factors, emission, factors["air_supply"])):
            checks.append(check)
    return checks


def skipped_checks(factors: Mapping[str, Any]) -> list[SkippedCheck]:
    """The rules that these factors cannot decide, each with the factors that it lacks."""
    decided = {check["rule"] for check in run_checks(factors)}
    known = {name for name, value in factors.items() if isinstance(value, str) or value >= 0}
    if _emission(factors) >= 0:
        known.add("gas_emission")
    if factors.get("emission_unevenness", _UNKNOWN) < 1:
        known.discard("emission_unevenness")
    return [
        {
            "rule": name,
            "needs": [factor for factor in rule.needs if factor not in known]
            or [factor for factor in rule.refined_by if factor not in known],
        }
        for name, rule in RULES.items()
        if name not in decided
    ]


def rule_factors(rule: str) -> tuple[str, ...]:
    """Every factor that a rule reads."""
    return RULES[rule].needs + RULES[rule].refined_by


def with_checks(model: Colour, checks: Iterable[Check]) -> Colour:
    """The stricter of model and checks; red where a model's hazard meets an orange check."""
    warning = model
    for check in checks:
        colour = check["warning"]
        if colour == "orange" and RANK[model] >= RANK["yellow"]:
            return "red"
        if RANK[colour] > RANK[warning]:
            warning = colour
    return warning
