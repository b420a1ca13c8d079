"""What a version records of each sensor's test."""

from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

GateResult = Literal["passed", "too_little_history", "no_skill", "worse_than_before"]


class HorizonReport(TypedDict):
    horizon_s: int
    mae: float
    same_as_now_mae: float
    coverage: Annotated[float, Field(description="The share of outcomes that fell within the interval.")]


class SensorReport(TypedDict):
    gate: GateResult
    windows: int
    companions: NotRequired[Annotated[list[str], Field(description="The other sensors that it draws on.")]]
    methods: NotRequired[Annotated[list[str], Field(description="It is the mean of these.")]]
    scores: NotRequired[Annotated[dict[str, float], Field(description="Brier scores: lower is better.")]]
    held_out: NotRequired[list[HorizonReport]]
