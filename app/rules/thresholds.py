"""The limits that each sensor is judged by on its own: the statute's for its position, and its own."""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from app.rules.colours import RANK, Colour
from app.rules.factors import STATUTORY_SENSED
from app.rules.limits import SAFETY, FaceKind
from app.terms.definition import Hazard, Identifier, Name, Number, Strict
from app.terms.errors import Invalid
from app.terms.messages import say

Position = Literal[
    "face", "corner", "machine", "return", "district_return", "intake", "drilling", "main_return", "chamber"
]
Seconds = Annotated[float, Field(strict=True, gt=0, le=31 * 86400)]


class RateLimit(Strict):
    change: Annotated[Number, Field(gt=0, description="Up or down, in the factor's unit.")]
    within_s: Seconds


class SensorLimits(Strict):
    """Each is exceeded at equality. They never loosen the statute."""

    high: Number | None = None
    low: Number | None = None
    high_cutoff: Number | None = Field(None, description="Red, where `high` is orange.")
    low_cutoff: Number | None = None
    restore: Number | None = Field(
        None, description="An upper limit that is reached stands until below this."
    )
    rate: RateLimit | None = None

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        lows, highs = (self.low, self.low_cutoff), (self.high, self.high_cutoff)
        if any(low is not None and high is not None and low >= high for low in lows for high in highs):
            raise Invalid(say("invalid_face.sensor_limits"))
        return self


class SensorSetup(Strict):
    factor: Name
    position: Position | None = Field(None, description="It sets a methane sensor's limits.")
    point: Identifier | None = Field(None, description="Its code in the national exchange files.")
    limits: SensorLimits | None = None
    stale_after_s: Seconds | None = Field(None, description="By default, the face's.")


class Threshold(NamedTuple):
    rule: str
    limit: float
    colour: Colour
    side: Literal["high", "low", "rate"] = "high"
    strict: bool = False
    """Whether equality passes."""
    restore: float | None = None
    """Once exceeded, it stays so until a reading is below this."""


class MethaneLimits(NamedTuple):
    alarm: float
    cutoff: float | None = None
    restore: float | None = None


_WORKING_PLACE, _RETURN = MethaneLimits(1.0, 1.5, 1.0), MethaneLimits(1.0, 1.0, 1.0)
METHANE: dict[Position | None, MethaneLimits] = {
    None: _WORKING_PLACE,
    "face": _WORKING_PLACE,
    "corner": _WORKING_PLACE,
    "machine": _WORKING_PLACE,
    "return": _RETURN,
    "district_return": _RETURN,
    "intake": MethaneLimits(0.5, 0.5, 0.5),
    "drilling": MethaneLimits(1.5, 1.5, 1.0),
    "main_return": MethaneLimits(0.75),
    "chamber": MethaneLimits(0.5),
}
SLOWEST_AIR: dict[FaceKind | None, float] = {"rock_heading": 0.15, "place": 0.15}
SLOWEST_AIR_AT_COAL, FASTEST_AIR_AT_A_FACE = 0.25, 4.0
CARBON_MONOXIDE = 24.0

SOURCES = {
    "methane_alarm": f"{SAFETY} 第536条",
    "methane_cutoff": f"{SAFETY} 第536条",
    "methane_position": f"{SAFETY} 第536条",
    "air_speed": f"{SAFETY} 第157条",
    "carbon_monoxide": f"{SAFETY} 第156、541条",
    "air_reversed": f"{SAFETY} 第540条",
    "sensor_limit": "the sensor's own limit",
}
HAZARD_OF: dict[str, Hazard] = {
    **dict.fromkeys(STATUTORY_SENSED, "gas"),
    **dict.fromkeys(("water_level", "water_inflow", "water_temperature"), "water"),
}


def thresholds(factor: str, sensor: SensorSetup | None, kind: FaceKind | None) -> tuple[Threshold, ...]:
    statutory = list(_statutory(factor, sensor.position if sensor else None, kind))
    if not (sensor and sensor.limits):
        return tuple(statutory)
    own = (one for one in _own(sensor.limits) if not any(_implies(law, one) for law in statutory))
    lines = sorted([*statutory, *own], key=lambda one: one.colour == "blue")  # advice comes last
    return tuple(_restored_below(sensor.limits.restore, lines))


def _restored_below(own: float | None, lines: list[Threshold]) -> list[Threshold]:
    """A sensor has one restore figure, the stricter of its own and the statute's. Advice has none."""
    if own is None:
        return lines
    restore = min([own, *(one.restore for one in lines if one.restore is not None)])
    return [
        one._replace(restore=restore)
        if one.side == "high" and one.colour != "blue" and restore < one.limit
        else one
        for one in lines
    ]


def _statutory(factor: str, position: Position | None, kind: FaceKind | None) -> Iterator[Threshold]:
    if factor == "methane":
        alarm, cutoff, restore = METHANE[position]
        yield Threshold("methane_alarm", alarm, "orange", restore=restore)
        if cutoff:
            yield Threshold("methane_cutoff", cutoff, "red", restore=restore)
        if position is None:  # it may be in an intake or a chamber
            yield Threshold("methane_position", METHANE["intake"].alarm, "blue")
    elif factor == "air_speed":
        yield Threshold("air_speed", SLOWEST_AIR.get(kind, SLOWEST_AIR_AT_COAL), "orange", "low", strict=True)
        if kind != "place":  # an airway's top speed depends on its use
            yield Threshold("air_speed", FASTEST_AIR_AT_A_FACE, "orange", strict=True)
    elif factor == "carbon_monoxide":
        yield Threshold("carbon_monoxide", CARBON_MONOXIDE, "orange")
    elif factor == "air_reversed":
        yield Threshold("air_reversed", 1.0, "orange")


def _own(limits: SensorLimits) -> Iterator[Threshold]:
    listed: list[tuple[float | None, Colour, Literal["high", "low", "rate"]]] = [
        (limits.high, "orange", "high"),
        (limits.high_cutoff, "red", "high"),
        (limits.low, "orange", "low"),
        (limits.low_cutoff, "red", "low"),
        (limits.rate.change if limits.rate else None, "orange", "rate"),
    ]
    return (
        Threshold("sensor_limit", limit, colour, side) for limit, colour, side in listed if limit is not None
    )


def _implies(law: Threshold, own: Threshold) -> bool:
    """Whether the sensor's own limit would only repeat the statute's alert."""
    as_strict = law.limit >= own.limit if own.side == "low" else law.limit <= own.limit
    return law.side == own.side and RANK[law.colour] >= RANK[own.colour] and as_strict


def exceeds(threshold: Threshold, figure: float) -> bool:
    if figure == threshold.limit:
        return not threshold.strict
    return figure < threshold.limit if threshold.side == "low" else figure > threshold.limit
