"""Warning colours. The highest that applies wins."""

from collections.abc import Iterable
from typing import Literal, get_args

Colour = Literal["none", "blue", "unassessed", "yellow", "orange", "red"]
COLOURS: tuple[Colour, ...] = get_args(Colour)
RANK: dict[str, int] = {colour: rank for rank, colour in enumerate(COLOURS)}


def highest(colours: Iterable[Colour]) -> Colour:
    return max(colours, key=RANK.__getitem__, default="none")


def model_colour(hazard: float | None, passed: bool, strange: bool, worst_most_likely: bool) -> Colour:
    """What a model says on its own.

    `hazard` is the probability of any level but the safe one (None without a safe level), `passed` says
    that it passes the alarm threshold, `strange` that the input lies well outside the training data, and
    `worst_most_likely` that the worst of several hazard levels is the most likely.
    """
    if worst_most_likely:
        return "orange"
    if hazard is not None:
        if hazard > 0.5:
            return "yellow"
        if hazard != hazard:  # NaN fails every comparison, and must not pass for safe.
            return "unassessed"
    return "blue" if passed or strange else "none"


def without_skill(colour: Colour) -> Colour:
    """A model that is no better than a guess may still warn, but it cannot reassure."""
    return highest([colour, "unassessed"])
