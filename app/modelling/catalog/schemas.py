from typing import Literal

from pydantic import BaseModel, Field

from app.access.schemas import NamedMine
from app.terms.definition import (
    Definition,
    Free,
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


class Note(BaseModel):
    code: str
    message: str
    message_zh: str


class LeftOut(Note):
    letter: str
    header: str


class DraftNotes(BaseModel):
    sheet: str | None
    sheets: list[str]
    encoding: str | None
    header_row: int = Field(description="As Excel numbers it.")
    target: str = Field(description="The header of the column to predict.")
    left_out: list[LeftOut] = Field(description="Columns that are not features.")
    skipped: list[dict[str, Free]] = Field(description="Rows that an import will pass over, up to 1,000.")
    decide: list[Note] = Field(description="What the model's owner must still decide.")


class Draft(Definition):
    draft: DraftNotes = Field(description="How the file was read.")


class NewModel(Definition):
    mine: NamedMine = None
    draft: DraftNotes | None = Field(None, description="Ignored, so that a draft can be posted as it is.")


class ModelCopy(Strict):
    id: Identifier | None = Field(None, description="By default, the original's id and the mine's.")
    mine: NamedMine = None
    title: Name | None = None
    title_zh: Name | None = None


class ModelChanges(Strict):
    """Only what is sent changes. Features can only gain categories, as the samples depend on them."""

    title: Name | None = None
    title_zh: Name | None = None
    description: Text | None = None
    hazard: Hazard | None = None
    categories: dict[Name, list[Name]] = Field({}, description="By feature: values to add to its categories.")
    methods: Methods | None = Field(None, description="null: try those that suit the target.")
    miss_rate: MissRate = 0.05
    similarity_threshold: SimilarityThreshold = Field(0.9, description="Applies to samples that come later.")
    update_rule: Literal["weighted", "paper"] = "weighted"
    min_samples: MinSamples = 15
    promotion: Literal["auto", "manual"] = "auto"
