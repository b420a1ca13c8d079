from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from app.modelling.predictions.schemas import Checks, Prediction

Agreement = Literal["agrees", "disagrees", "not_trained", "needs_factors"]


class EmissionTerm(TypedDict):
    value: float
    unit: str | None
    title: str
    title_zh: str


class ModelComparison(TypedDict):
    status: Agreement
    message: str
    message_zh: str
    needs: NotRequired[list[str]]
    prediction: NotRequired[Prediction]


class PlannedEmission(Checks):
    """`checks` are of the split-source figure. `warning` is the stricter of theirs and the model's."""

    terms: Annotated[dict[str, EmissionTerm], Field(description="By the formulas' symbols.")]
    gas_emission: Annotated[float, Field(description="In m³/min.")]
    relative_emission: Annotated[float, Field(description="In m³/t.")]
    daily_output: Annotated[float, Field(description="In t/d.")]
    required_air: Annotated[float, Field(description="In m³/min.")]
    greatest_output: NotRequired[Annotated[float, Field(description="In t/d, that `air_supply` allows.")]]
    greatest_advance: NotRequired[Annotated[float, Field(description="The same for a heading, in m/d.")]]
    model: Annotated[ModelComparison, Field(description="What `gas-emission` says of the same plan.")]
