from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field


class GateEntry(BaseModel):
    """It passed if `statistic operator threshold` holds. They are null where nothing was compared."""

    name: str
    passed: bool
    statistic: float | None = None
    operator: Literal["<=", ">="] | None = None
    threshold: float | None = None
    before: float | None = Field(None, description="The same statistic for the version that served.")
    cases: int | None = Field(None, description="How many samples it was measured on.")
    detail: str = Field(description="The same figures in a sentence.")
    detail_zh: str | None = None


class VersionSummary(BaseModel):
    version: int
    active: bool
    promoted: bool = Field(description="Whether it began to serve as soon as it was built.")
    created_at: datetime
    parent: int | None = Field(description="The version that this one refits, after a change of libraries.")
    method: str = Field(description="The method that answers by default.")
    methods: list[str] = Field(description="Those that `?method=` can pick.")
    sample_count: int
    seed: int
    seconds: float = Field(description="How long the fit took.")
    gate: list[GateEntry]
    libraries: dict[str, str]


class SampleWeights(BaseModel):
    ids: list[int]
    weights: list[int]


class VersionDetail(VersionSummary):
    report: dict[str, Any] = Field(
        description="Held-out evaluation, leaderboard, alarm trade-off, papers' reports."
    )
    definition: dict[str, Any]
    samples: SampleWeights = Field(description="For a mine's key, that mine's own.")
