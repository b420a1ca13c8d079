from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from app.access.schemas import NamedMine, Owner
from app.terms.definition import (
    Definition,
    Identifier,
    Methods,
    MinSamples,
    MissRate,
    Name,
    SimilarityThreshold,
    Strict,
    Text,
)


class NewModel(Definition):
    mine: NamedMine = None


class ModelCopy(Strict):
    id: Identifier | None = Field(None, description="By default, the original's id and the mine's.")
    mine: NamedMine = None
    title: Name | None = None
    title_zh: Name | None = None


class ModelChanges(Strict):
    """Only what is sent changes. Features and target are fixed, as the samples depend on them."""

    title: Name | None = None
    title_zh: Name | None = None
    description: Text | None = None
    methods: Methods | None = Field(None, description="null: try those that suit the target.")
    miss_rate: MissRate = 0.05
    similarity_threshold: SimilarityThreshold = Field(0.9, description="Applies to samples that come later.")
    update_rule: Literal["weighted", "paper"] = "weighted"
    min_samples: MinSamples = 15
    promotion: Literal["auto", "manual"] = "auto"


class SampleCounts(BaseModel):
    accepted: int
    redundant: int


class Model(Definition):
    mine: Owner
    built_in: bool
    created_at: datetime
    status: Literal["untrained", "ready", "failed"] = Field(
        description="`failed`: the last rebuild failed. The active version, if there is one, still serves."
    )
    status_reason: str | None = Field(
        description="Why it is untrained, why a rebuild failed, or why the newest version is not served."
    )
    status_reason_zh: str | None
    rebuild_pending: bool
    active_version: int | None
    samples: SampleCounts = Field(description="For a mine's key, that mine's own.")
    flags: list[Literal["demo_data"]]


class TrackRecord(BaseModel):
    """How predictions turned out, where their outcomes were reported. It judges the model, not the checks."""

    outcomes: int
    hazards: int = Field(description="Outcomes other than the safe level.")
    missed: int
    false_alarms: int
    miss_rate: float | None
    false_alarm_rate: float | None
    accuracy: float | None = Field(description="For a model with no safe level.")
    mae: float | None
    coverage: float | None = Field(description="The share of outcomes inside their interval.")


class ModelDetail(Model):
    track_record: TrackRecord
    drift: dict[str, Any] | None = Field(description="Recent inputs against the active version's samples.")
