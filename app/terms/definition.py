"""What a hazard model is: its features, target, methods and policy. The same in JSON and in TOML."""

import sys
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from app.terms.errors import Invalid
from app.terms.messages import Message, say

# Far beyond any measurement, yet its square still fits the float32 that trees compare in.
LARGEST_NUMBER = 1e18
MAX_FEATURES = 200
MAX_DEPTH = 8

Identifier = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
Name = Annotated[str, StringConstraints(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f]+$")]
Text = Annotated[str, StringConstraints(max_length=2000, pattern=r"^[^\x00]*$")]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=-LARGEST_NUMBER, le=LARGEST_NUMBER)]
Switch = Annotated[bool, Field(strict=True)]

type_of_value = {"number": float, "flag": bool, "category": str, "levels": str}
Value = float | bool | str
Factors = dict[str, Value]
"""Values by factor name. A gap is an absent key."""


def _shallow(value: Any) -> Any:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nests = [one for one in level if isinstance(one, dict | list)]
        level = [inner for one in nests for inner in (one.values() if isinstance(one, dict) else one)]
        if not level:
            return value
    raise Invalid(say("invalid.too_deep", depth=MAX_DEPTH))


Free = Annotated[Any, AfterValidator(_shallow)]
"""JSON of any form from a caller. Copying or storing a very deep one would overflow the stack."""


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


def _refuse_repeats(what: str, names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise Invalid(say(f"invalid_definition.repeated_{what}", name=repeated[0]))


class Column(Strict):
    """What a feature and a target have in common."""

    # Interned, so that finding it among a row's keys compares no text.
    name: Annotated[Name, AfterValidator(sys.intern)]
    title: Name | None = Field(None, description="English title.")
    title_zh: Name | None = Field(None, description="Chinese title.")
    unit: Name | None = None
    min: Number | None = Field(None, description="Lowest value that is physically possible.")
    max: Number | None = Field(None, description="Highest value that is physically possible.")
    aliases: list[Name] = Field([], max_length=50, description="Other headers for this column in a ledger.")
    value_aliases: dict[Name, list[Name]] = Field(
        {},
        description="Other spellings of each category or level in a ledger. The first is its Chinese title.",
    )
    example: Number | Switch | Name | None = Field(
        None, description="Shown in the API docs and the template."
    )

    @property
    def choices(self) -> list[str]:
        """The categories or levels; empty for a number or a flag."""
        raise NotImplementedError

    @property
    def bounds(self) -> tuple[float, float]:
        return (
            -LARGEST_NUMBER if self.min is None else self.min,
            LARGEST_NUMBER if self.max is None else self.max,
        )

    @property
    def titles(self) -> Message:
        return Message(self.title or self.name, self.title_zh or self.title or self.name)

    def choice_zh(self, choice: str) -> str:
        """A category's or level's Chinese title."""
        return (self.value_aliases.get(choice) or [choice])[0]

    def _check(self, kind: str) -> None:
        low, high = self.bounds
        if low >= high:
            raise Invalid(say("invalid_definition.bounds"))
        if kind != "number" and (self.min is not None or self.max is not None):
            raise Invalid(say("invalid_definition.bounds_of_no_number"))
        _refuse_repeats("choice", self.choices)
        if unknown := self.value_aliases.keys() - set(self.choices):
            raise Invalid(say("invalid_definition.value_alias", name=min(unknown), choices=self.choices))
        _refuse_repeats("value_alias", (s for c in self.choices for s in {c, *self.value_aliases.get(c, [])}))
        example = self.example
        if example is not None and (
            type(example) is not type_of_value[kind]
            or (isinstance(example, str) and example not in self.choices)
            or (isinstance(example, float) and not low <= example <= high)
        ):
            raise Invalid(say("invalid_definition.example"))


class Feature(Column):
    type: Literal["number", "flag", "category"] = "number"
    categories: list[Name] = Field([], max_length=200)
    optional: Switch = False
    danger: Literal["high", "low"] | None = Field(
        None, description="The direction in which it is worse. No default answer falls that way."
    )

    @property
    def choices(self) -> list[str]:
        return self.categories

    @property
    def direction(self) -> int:
        """1 if more is worse, −1 if less is, else 0."""
        return {"high": 1, "low": -1, None: 0}[self.danger]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.type == "category") != bool(self.categories):
            raise Invalid(say("invalid_definition.categories"))
        if self.type == "category" and self.danger:
            raise Invalid(say("invalid_definition.category_danger"))
        self._check(self.type)
        return self


class Target(Column):
    type: Literal["levels", "number"]
    levels: list[Name] = Field([], max_length=50, description="From safe to worst.")
    safe: Name | None = Field(None, description="The level that needs no alarm. It comes first.")

    @property
    def choices(self) -> list[str]:
        return self.levels

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.type == "levels" and len(self.levels) < 2:
            raise Invalid(say("invalid_definition.few_levels"))
        if self.type == "number" and (self.levels or self.safe):
            raise Invalid(say("invalid_definition.number_levels"))
        if self.safe is not None and self.safe != self.levels[0]:
            raise Invalid(say("invalid_definition.safe_first"))
        self._check(self.type)
        return self


class Method(Strict):
    name: Name
    params: dict[Name, Free] = {}


MissRate = Annotated[float, Field(strict=True, gt=0, le=0.5)]
SimilarityThreshold = Annotated[float, Field(strict=True, gt=0, le=1)]
MinSamples = Annotated[int, Field(strict=True, ge=4, le=1_000_000)]
Hazard = Literal["outburst", "gas", "water"]
Methods = Annotated[list[Method], Field(min_length=1, max_length=20)]


class Definition(Strict):
    id: Identifier
    title: Name | None = None
    title_zh: Name | None = None
    description: Text | None = None
    hazard: Hazard | None = Field(None, description="The one of a face's hazards that it speaks for.")
    features: list[Feature] = Field(min_length=1, max_length=MAX_FEATURES)
    target: Target
    methods: Methods | None = Field(None, description="Without it, those that suit the target are tried.")
    numbered_columns: Switch = Field(
        False,
        description="Read X1, X2, … and Y as the features in order and the target, if a file has them all.",
    )
    miss_rate: MissRate = Field(0.05, description="The share of hazards that may pass without an alarm.")
    similarity_threshold: SimilarityThreshold = 0.9
    update_rule: Literal["weighted", "paper"] = "weighted"
    min_samples: MinSamples = 15
    promotion: Literal["auto", "manual"] = "auto"

    @property
    def titles(self) -> Message:
        return Message(self.title or self.id, self.title_zh or self.title or self.id)

    @property
    def feature_names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def directed(self) -> bool:
        """Whether any feature states its dangerous side."""
        return any(feature.danger for feature in self.features)

    @property
    def ordered(self) -> bool:
        """Whether the levels run from safe to worst. With no `safe` and no `danger`, they are only names."""
        return bool(self.target.levels) and (self.target.safe is not None or self.directed)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        columns: list[Column] = [*self.features, self.target]
        _refuse_repeats("name", (column.name for column in columns))
        _refuse_repeats("alias", (s for c in columns for s in {c.name, *c.aliases}))
        _refuse_repeats("method", (method.name for method in self.methods or []))
        return self
