from typing import Literal

from pydantic import Field

from app.access.schemas import NamedMine
from app.terms.definition import (
    Definition,
    Hazard,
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
    hazard: Hazard | None = None
    methods: Methods | None = Field(None, description="null: try those that suit the target.")
    miss_rate: MissRate = 0.05
    similarity_threshold: SimilarityThreshold = Field(0.9, description="Applies to samples that come later.")
    update_rule: Literal["weighted", "paper"] = "weighted"
    min_samples: MinSamples = 15
    promotion: Literal["auto", "manual"] = "auto"
