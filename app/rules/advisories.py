"""What the sensors' history suggests of a face. It only ever adds to what the statute and the models say."""

from collections.abc import Iterable, Mapping
from typing import Literal

from typing_extensions import TypedDict

from app.rules.reasons import TracedReason

Advice = Literal["forecast", "sign"]


class Advisory(TypedDict):
    reason: TracedReason
    until: float
    """When it lapses, unless it has been given again."""


Advisories = Mapping[Advice, list[Advisory]]


def in_force(advisories: Advisories, at: float) -> Iterable[Advisory]:
    return (one for own in advisories.values() for one in own if at < one["until"])
