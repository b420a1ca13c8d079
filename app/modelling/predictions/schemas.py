from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, NotRequired

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from app.rules.checks import Check, SkippedCheck
from app.rules.colours import Colour
from app.terms.definition import Factors, Name, Value
from app.terms.times import Stamp


class Selection(BaseModel):
    method: Name | None = Field(
        None, description="One of the version's methods. A paper's answers as published."
    )
    version: Annotated[int, Field(ge=1, lt=2**31)] | None = Field(
        None, description="By default, the active one."
    )


class Checks(TypedDict):
    checks: list[Check]
    skipped: Sequence[SkippedCheck]
    warning: Colour
    alarm: bool


Flag = Literal["outside_training_range", "few_samples", "imputed", "demo_data", "no_skill", "upper_bound"]


def _about(text: str) -> Any:
    return Field(description=text)


class Prediction(TypedDict):
    """A model with levels gives `label` to `threshold`; a numeric one gives `value` and `interval`."""

    id: str
    model: str
    version: int
    method: str
    label: NotRequired[
        Annotated[str, _about("The level to prepare for; never the safe one past the threshold.")]
    ]
    probabilities: NotRequired[dict[str, float]]
    hazard: NotRequired[Annotated[float | None, _about("The probability of any level but the safe one.")]]
    threshold: NotRequired[
        Annotated[float | None, _about("The hazard at which it warns, set for its miss rate.")]
    ]
    value: NotRequired[float]
    interval: NotRequired[Annotated[tuple[float, float], _about("Holds the outcome nine times in ten.")]]
    alarm: Annotated[bool, _about("True exactly when `warning` is not `none`.")]
    warning: Annotated[Colour, _about("The stricter of model and statutory checks. Act on this.")]
    model_warning: Annotated[Colour, _about("What the model alone says.")]
    checks: list[Check]
    skipped: NotRequired[Annotated[Sequence[SkippedCheck], _about("The rules that could not be applied.")]]
    flags: tuple[Flag, ...]
    filled: NotRequired[Annotated[Factors, _about("With the flag `imputed`: what stood in for each gap.")]]
    as_published: NotRequired[
        Annotated[bool, _about("True for a paper's method asked for by name: worse factors may read safer.")]
    ]


class Predictions(TypedDict):
    predictions: list[Prediction]


class RecordedPrediction(Prediction):
    features: Factors
    caller: str
    mine: str
    face: str | None
    time: Stamp


class SimilarSample(BaseModel):
    id: int
    similarity: float
    features: Factors
    outcome: Value
    observed_at: datetime | None
    retired: bool = Field(description="It has been withdrawn since this version learnt from it.")
    retired_at: datetime | None


class Explanation(Prediction):
    contributions: Annotated[dict[str, float], _about("They add up to the explained figure less `baseline`.")]
    baseline: Annotated[float, _about("That figure for a typical sample.")]
    explains: str
    explains_zh: str
    similar_cases: Annotated[
        list[SimilarSample],
        _about("Among the samples that the key may read: none, below the role `engineer`."),
    ]


class ReportedOutcome(BaseModel):
    """The sample that the prediction became. A `treated` face that stayed quiet becomes none."""

    id: int | None
    status: Literal["accepted", "redundant", "retired", "treated"]
    similarity: float | None
    nearest: int | None
    repeated: bool = Field(False, description="It had been reported before.")
    differs: bool = False
    accepted: int
    redundant: int


class TreatedOutcome(BaseModel):
    id: int
    mine: str
    prediction: str
    features: Factors | None = Field(description="null below the role `engineer`, as samples are.")
    outcome: Value
    observed_at: datetime
    caller: str
    created_at: datetime
