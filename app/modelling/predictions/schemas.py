from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from app.modelling.samples.schemas import Result
from app.rules.colours import Colour
from app.terms.definition import Factors, Name, Value


class Selection(BaseModel):
    method: Name | None = Field(None, description="One of the version's methods. By default, its best.")
    version: Annotated[int, Field(ge=1, lt=2**31)] | None = Field(
        None, description="By default, the active one."
    )


class Check(BaseModel):
    rule: str
    value: float | bool
    limit: float | None
    unit: str | None
    exceeded: bool
    warning: Colour
    source: str


class SkippedCheck(BaseModel):
    rule: str
    needs: list[str]


class Checks(BaseModel):
    checks: list[Check]
    skipped: list[SkippedCheck]
    warning: Colour
    alarm: bool


class Prediction(BaseModel):
    """A model with levels gives `label` to `threshold`; a numeric one gives `value` and `interval`."""

    id: str
    model: str
    version: int
    method: str
    label: str | None = Field(
        None, description="The most likely level; never the safe one past the threshold."
    )
    probabilities: dict[str, float] | None = None
    hazard: float | None = Field(None, description="The probability of any level but the safe one.")
    threshold: float | None = Field(
        None, description="The hazard at which the model warns, set for its miss rate."
    )
    value: float | None = None
    interval: tuple[float, float] | None = Field(None, description="Holds the outcome nine times in ten.")
    alarm: bool = Field(description="True exactly when `warning` is not `none`.")
    warning: Colour = Field(description="The stricter of model and statutory checks. Act on this.")
    model_warning: Colour = Field(description="What the model alone says.")
    checks: list[Check]
    flags: list[Literal["outside_training_range", "few_samples", "imputed", "demo_data"]]


class Predictions(BaseModel):
    predictions: list[Prediction]


class RecordedPrediction(Prediction):
    features: Factors
    caller: str
    face: str | None
    time: datetime


class SimilarCase(BaseModel):
    id: int
    similarity: float
    features: Factors
    outcome: Value
    observed_at: datetime | None


class Explanation(Prediction):
    contributions: dict[str, float] = Field(
        description="They add up to the explained figure less `baseline`."
    )
    baseline: float = Field(description="That figure for a typical past case.")
    explains: str
    similar_cases: list[SimilarCase]


class ReportedOutcome(Result):
    """The sample that the prediction became."""

    accepted: int
    redundant: int
