"""A model with how it stands, as the API shows it."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from app.access.schemas import Owner
from app.terms.definition import Definition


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
    flags: list[Literal["demo_data", "no_skill", "learning_stalled", "withdrawn_samples"]]
    refusals: int = Field(
        description="Versions that the gate has refused in a row. Two is `learning_stalled`."
    )
    suspect_samples: list[int] = Field(
        description="While stalled: the new samples that most contradict the active version, worst first."
    )


class TrackRecord(BaseModel):
    """How predictions turned out, where their outcomes were reported. It judges the model, not the checks."""

    outcomes: int
    hazards: int = Field(description="Outcomes other than the safe level.")
    missed: int
    caught: int
    false_alarms: int
    quiet: int = Field(description="Safe outcomes that it had not warned of.")
    unassessed: int = Field(description="Outcomes of `unassessed` answers: neither caught, missed nor false.")
    treated: int = Field(description="Treated faces that stayed quiet. They count in no other figure.")
    miss_rate: float | None
    false_alarm_rate: float | None
    accuracy: float | None = Field(description="For a model with no safe level.")
    mae: float | None
    coverage: float | None = Field(description="The share of outcomes inside their interval.")


class ModelDetail(Model):
    track_record: TrackRecord
    drift: dict[str, Any] | None = Field(description="Recent inputs against the active version's samples.")
