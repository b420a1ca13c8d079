"""The gas emission of a planned face, source by source (AQ 1018-2006). docs/planning.md has the formulas."""

from collections.abc import Iterator
from math import inf, sqrt
from typing import Annotated, Any, Literal, NamedTuple, NotRequired

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from app.rules.limits import AIR_PER_GAS
from app.terms.errors import FieldError, field_error
from app.terms.messages import say

MINUTES_A_DAY = 1440
HIGHEST_OUTPUT, FASTEST_ADVANCE = 200_000.0, 100.0
"""In t/d and m/d: the most that a plan may have, and so the most that any air supply allows."""
FULL_CAVING = 1.3
_CLOSED = ConfigDict(extra="forbid")


def _figure(about: str, **bounds: Any) -> Any:
    return Field(strict=True, allow_inf_nan=False, description=about, **bounds)


GasContent = Annotated[float, _figure("W0, the original gas content, in m³/t.", ge=0, le=100)]
ResidualContent = Annotated[float, _figure("Wc, the gas that stays in the coal, in m³/t.", ge=0, le=100)]
SeamThickness = Annotated[float, _figure("m, the seam's thickness, in m.", gt=0, le=300)]
DailyAdvance = Annotated[float, _figure("In m/d.", ge=0.01, le=FASTEST_ADVANCE)]


@with_config(_CLOSED)
class NeighbouringSeam(TypedDict):
    seam_thickness: SeamThickness
    gas_content: GasContent
    residual_gas_content: ResidualContent
    release_rate: Annotated[float, _figure("η, the share of its gas that reaches the face.", ge=0, le=1)]


class _Plan(TypedDict):
    gas_content: GasContent
    residual_gas_content: ResidualContent
    emission_unevenness: Annotated[float, _figure("k, the daily peak over the monthly mean.", ge=1, le=10)]
    air_supply: NotRequired[Annotated[float, _figure("In m³/min.", ge=0, le=100_000)]]
    depth: NotRequired[Annotated[float, _figure("In m. The model needs it.", ge=0, le=5000)]]
    gas_pressure: NotRequired[Annotated[float, _figure("In MPa, for the model and the checks.", ge=0, le=20)]]
    seam_spacing: NotRequired[Annotated[float, _figure("In m, for the model.", ge=0, le=1000)]]


@with_config(_CLOSED)
class CoalFacePlan(_Plan):
    kind: Literal["coal_face"]
    seam_thickness: SeamThickness
    mining_height: Annotated[float, _figure("M, in m.", ge=0.1, le=50)]
    face_length: Annotated[float, _figure("L, in m.", gt=0, le=1000)]
    drained_width: Annotated[
        float, _figure("h, the strip that each gate road has drained, in m.", ge=0, le=500)
    ]
    recovery: Annotated[float, _figure("The share of the coal that is won.", ge=0.1, le=1)]
    rock_coefficient: NotRequired[
        Annotated[
            float, _figure("K1, for the surrounding rock's gas. By default 1.3: full caving.", ge=1, le=3)
        ]
    ]
    neighbours: Annotated[
        list[NeighbouringSeam], Field(max_length=50, description="Empty if no other seam gives off gas.")
    ]
    daily_output: Annotated[float, _figure("In t/d.", gt=0, le=HIGHEST_OUTPUT)]
    daily_advance: NotRequired[DailyAdvance]


@with_config(_CLOSED)
class HeadingPlan(_Plan):
    kind: Literal["heading"]
    coal_perimeter: Annotated[float, _figure("D, the section's perimeter in coal, in m.", gt=0, le=100)]
    coal_section: Annotated[float, _figure("S, the section's area in coal, in m².", ge=0.1, le=200)]
    length: Annotated[float, _figure("L, the heading's length, in m.", ge=1, le=20_000)]
    daily_advance: DailyAdvance
    volatile_matter: Annotated[float, _figure("Vr, in %.", ge=1, le=100)]
    density: Annotated[float, _figure("γ, the coal's, in t/m³.", ge=1, le=3)]
    seam_thickness: NotRequired[SeamThickness]


Plan = CoalFacePlan | HeadingPlan


class Sources(NamedTuple):
    terms: dict[str, float]
    """By symbol."""
    emission: float
    """In m³/min."""
    daily_output: float


def impossibilities(plan: Plan) -> Iterator[FieldError]:
    """Figures that are each possible, but not together."""
    seams: dict[str, Plan | NeighbouringSeam] = {"": plan}
    if plan["kind"] == "coal_face":
        seams |= {f"neighbours.{index}.": seam for index, seam in enumerate(plan["neighbours"])}
        if 2 * plan["drained_width"] >= plan["face_length"]:
            yield field_error("drained_width", say("invalid_plan.drained_width"))
    for place, seam in seams.items():
        if _released(seam) < 0:
            yield field_error(f"{place}residual_gas_content", say("invalid_plan.residual"))


def _released(seam: Plan | NeighbouringSeam) -> float:
    return seam["gas_content"] - seam["residual_gas_content"]


def sources(plan: Plan) -> Sources:
    return _of_a_coal_face(plan) if plan["kind"] == "coal_face" else _of_a_heading(plan)


def _of_a_coal_face(plan: CoalFacePlan) -> Sources:
    height, length, output = plan["mining_height"], plan["face_length"], plan["daily_output"]
    k1, k2 = plan.get("rock_coefficient", FULL_CAVING), 1 / plan["recovery"]
    k3 = (length - 2 * plan["drained_width"]) / length
    q1 = k1 * k2 * k3 * plan["seam_thickness"] / height * _released(plan)
    shares = {
        f"q2_{number}": _released(seam) * seam["seam_thickness"] / height * seam["release_rate"]
        for number, seam in enumerate(plan["neighbours"], 1)
    }
    q2 = sum(shares.values())
    terms = {"K1": k1, "K2": k2, "K3": k3, "q1": q1, **shares, "q2": q2}
    return Sources(terms, (q1 + q2) * output / MINUTES_A_DAY, output)


def tonnes_a_metre(plan: HeadingPlan) -> float:
    return plan["coal_section"] * plan["density"]


def _of_a_heading(plan: HeadingPlan) -> Sources:
    v = plan["daily_advance"] / MINUTES_A_DAY
    q0 = 0.026 * (0.0004 * plan["volatile_matter"] ** 2 + 0.16) * plan["gas_content"]
    q3 = plan["coal_perimeter"] * v * q0 * (2 * sqrt(plan["length"] / v) - 1)
    q4 = tonnes_a_metre(plan) * v * _released(plan)
    return Sources(
        {"v": v, "q0": q0, "q3": q3, "q4": q4}, q3 + q4, tonnes_a_metre(plan) * plan["daily_advance"]
    )


def required_air(plan: Plan, emission: float) -> float:
    return AIR_PER_GAS * emission * plan["emission_unevenness"]


def greatest_output(plan: CoalFacePlan, air_supply: float) -> float:
    """In t/d: the most that needs no more air than this."""
    allowed, terms = air_supply / required_air(plan, 1.0), _of_a_coal_face(plan).terms
    return min(_quotient(allowed * MINUTES_A_DAY, terms["q1"] + terms["q2"]), HIGHEST_OUTPUT)


def greatest_advance(plan: HeadingPlan, air_supply: float) -> float:
    """In m/d: the most that needs no more air than this."""
    allowed = air_supply / required_air(plan, 1.0)
    walls = plan["coal_perimeter"] * _of_a_heading(plan).terms["q0"]
    # q3 + q4 is a·√v + b·v, a quadratic in √v. With no root, no advance gives off so much.
    a, b = 2 * walls * sqrt(plan["length"]), tonnes_a_metre(plan) * _released(plan) - walls
    discriminant = a**2 + 4 * b * allowed
    root = _quotient(2 * allowed, a + sqrt(discriminant)) if discriminant >= 0 else inf
    return min(root * root * MINUTES_A_DAY, FASTEST_ADVANCE)


def _quotient(allowed: float, each: float) -> float:
    """Coal with no gas sets no bound, but no air allows nothing."""
    return allowed and (allowed / each if each else inf)
