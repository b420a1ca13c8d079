"""The statutory checks. They run for every predicted row, so a rule that cannot apply costs one look-up.

A rule is exceeded as soon as the known factors prove it, and passes only if no unknown factor could change
that. Otherwise it is skipped. A negative pressure, content or emission is no measurement, and clears nothing.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from operator import itemgetter
from typing import Annotated, Any, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from app.rules import floor
from app.rules import limits as law
from app.rules.colours import RANK, Colour
from app.rules.limits import ANY_EMISSION, EMISSIONS, NO_FACE, RULES, STRICTEST, WATER_BEARING, Limits
from app.terms.definition import LARGEST_NUMBER
from app.terms.messages import say


class Check(TypedDict):
    """A statutory rule, applied to some factors."""

    rule: str
    value: float | bool
    limit: float | None
    unit: str | None
    exceeded: bool
    warning: Colour
    source: str
    sensor: NotRequired[Annotated[str, Field(description="For a rule that judges each sensor by itself.")]]
    source_zh: NotRequired[str]
    local: NotRequired[
        Annotated[bool, Field(description="The limit is the face's own; `source` says whose.")]
    ]


class SkippedCheck(TypedDict):
    rule: str
    needs: list[str]


LIMIT_RULES = tuple(STRICTEST)

# Figures this close are equal: in floating point, 1.8 / 30 is above 0.06.
_UNDER, _OVER = 1 - 1e-12, 1 + 1e-12
_UNKNOWN = -1.0
_RULE = itemgetter("rule")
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
        intact = floor.is_intact(factors)
        limit = law.INRUSH_COEFFICIENT_ON_INTACT_FLOOR if intact else STRICTEST["inrush_coefficient"]
    # With no aquiclude the coefficient is unbounded, and JSON has no infinity.
    if thickness <= 0 or (value := pressure / thickness) > LARGEST_NUMBER:
        return _check("inrush_coefficient", LARGEST_NUMBER, limit, True)
    if limit * _UNDER <= value <= limit * _OVER:
        value = limit
    return _check("inrush_coefficient", value, limit, value > limit)


def _safe_thickness(factors: Mapping[str, Any], thickness: float) -> Check | None:
    if (required := floor.safe_thickness(factors)) is None:
        return None
    if thickness * _UNDER <= required <= thickness * _OVER:
        required = thickness
    return _check("safe_thickness", required, thickness, required > thickness or thickness <= 0)


def _water_structure(factors: Mapping[str, Any]) -> Check | None:
    # A model from before this rule may have a category of such a name, which proves nothing.
    if any(not isinstance(wet := factors.get(name, 0), str) and wet > 0 for name in WATER_BEARING):
        return _check("water_structure", True, None, True)
    dry = all(0 in (factors.get(name), factors.get(structure)) for name, structure in WATER_BEARING.items())
    return _check("water_structure", False, None, False) if dry else None


def _required_air(factors: Mapping[str, Any], emission: float, supply: float) -> Check | None:
    # The coefficient is a peak over a mean, so it is at least 1.
    unevenness = factors.get("emission_unevenness", _UNKNOWN)
    required = law.AIR_PER_GAS * max(emission, 0.0) * max(unevenness, 1.0)
    if supply * _UNDER <= required <= supply * _OVER:
        required = supply
    if required > supply or supply <= 0:
        return _check("required_air", required, supply, True)
    return _check("required_air", required, supply, False) if emission >= 0 and unevenness >= 1 else None


def run_checks(
    factors: Mapping[str, Any], limits: Limits = NO_FACE, emission_top: float = _UNKNOWN
) -> list[Check]:
    """Every rule that these factors decide. A gap is an absent key.

    `emission_top` is the top of a predicted emission's interval. The highest of it and those measured counts.
    """
    checks, own = [], limits.own
    if (pressure := factors.get("gas_pressure", _UNKNOWN)) >= 0:
        limit = own.get("gas_pressure", STRICTEST["gas_pressure"])
        checks.append(_check("gas_pressure", pressure, limit, pressure >= limit * _UNDER))
    if (content := factors.get("gas_content", _UNKNOWN)) >= 0:
        disturbed = factors.get("structural_zone", True)
        limit = STRICTEST["gas_content"] if disturbed else law.GAS_CONTENT_OUTSIDE_STRUCTURAL_ZONE
        limit = own.get("gas_content", limit)
        checks.append(_check("gas_content", content, limit, content >= limit * _UNDER))
    if pressure >= 0 and (check := _outburst_seam(factors, pressure)):
        checks.append(check)
    if "outburst_signs" in factors:
        seen = bool(factors["outburst_signs"])
        checks.append(_check("outburst_signs", seen, None, seen))
    if "aquiclude_thickness" in factors:
        thickness = factors["aquiclude_thickness"]
        by_strength = _safe_thickness(factors, thickness) if "floor_tensile_strength" in factors else None
        if not (by_strength and floor.thickness_suffices(factors, limits)) and (
            check := _inrush_coefficient(factors, thickness, own.get("inrush_coefficient"))
        ):
            checks.append(check)
        if by_strength:
            checks.append(by_strength)
    if "inrush_signs" in factors:
        seen = bool(factors["inrush_signs"])
        checks.append(_check("inrush_signs", seen, None, seen))
    if ("fault_water" in factors or "collapse_column_water" in factors) and (
        check := _water_structure(factors)
    ):
        checks.append(check)
    emission = emission_top
    for name in EMISSIONS:
        if name in factors and factors[name] > emission:
            emission = factors[name]
    total = emission
    if (airborne := factors.get("airborne_emission", _UNKNOWN)) >= 0:
        # Drained gas counts toward the mine's grade, but needs no air.
        total, emission = (
            max(emission, airborne + max(factors.get("drained_gas", 0), 0)),
            max(emission, airborne),
        )
    if total >= 0:
        limit = own.get("face_emission") or limits.statutory("face_emission")
        checks.append(_check("face_emission", total, limit, total > limit * _OVER))
    if "air_supply" in factors and (check := _required_air(factors, emission, factors["air_supply"])):
        checks.append(check)
    if limits is not NO_FACE:
        _mark_for_face(checks, limits)
    return checks


def _mark_for_face(checks: list[Check], limits: Limits) -> None:
    for check in checks:
        if check["rule"] in limits.own:
            approval = limits.approval
            whose = say("local.approved", **approval.model_dump()) if approval else say("local.own")
            check["source"], check["source_zh"], check["local"] = whose.en, whose.zh, True
        elif check["rule"] == "face_emission" and limits.graded_gassy:
            check["warning"] = "none"


def skipped_checks(
    factors: Iterable[str], checks: Iterable[Check], kind: law.FaceKind | None = None
) -> tuple[SkippedCheck, ...]:
    """The rules that gave none of these checks, each with the factors that it lacks. Do not change them."""
    return _skipped(tuple(factors), tuple(map(_RULE, checks)), kind)


@lru_cache(maxsize=1024)
def _skipped(
    factors: tuple[str, ...], decided: tuple[str, ...], kind: str | None
) -> tuple[SkippedCheck, ...]:
    known = {*factors, *((*ANY_EMISSION, "drained_gas") if "face_emission" in decided else ())}

    def lacking(names: tuple[str, ...]) -> list[str]:
        return [name for name in names if name not in known]

    # With none lacking, one of those that it needs has an impossible value.
    return tuple(
        {"rule": name, "needs": lacking(rule.needs) or lacking(rule.refined_by) or list(rule.needs)}
        for name, rule in RULES.items()
        if name not in decided and name != floor.needless_rule(factors, decided, kind)
    )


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
