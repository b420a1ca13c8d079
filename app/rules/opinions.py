"""What a face's models say, as reasons."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from app.rules import reasons
from app.rules.checks import Check
from app.rules.colours import Colour, model_colour
from app.rules.limits import EMISSIONS, RULES
from app.rules.reasons import ReasonCode, TracedReason
from app.rules.values import Source
from app.terms.definition import Definition

NEAR = 2.0
"""A model is near a colour that it would give if its odds were this many times higher."""


class Opinion(NamedTuple):
    """One model's prediction for a face, as far as the assessment reads it."""

    colour: Colour
    label: str | None
    probabilities: Sequence[float]
    hazard: float | None
    threshold: float | None
    checks: Sequence[Check]
    sources: Mapping[str, Source]
    """Where each of its features came from."""


class Adviser(NamedTuple):
    """One of a face's models. With no opinion and no trouble, it lacks a factor."""

    definition: Definition | None
    """None once it has been deleted."""
    opinion: Opinion | None = None
    trouble: ReasonCode | None = None

    @property
    def vouches(self) -> bool:
        """Whether its silence means safe."""
        has_safe_level = self.definition is not None and self.definition.target.safe is not None
        return has_safe_level and self.opinion is not None and self.opinion.colour != "unassessed"

    @property
    def predicted_checks(self) -> list[Check]:
        if self.opinion is None or self.definition is None or self.definition.target.name not in EMISSIONS:
            return []
        return [check for check in self.opinion.checks if EMISSIONS[0] in RULES[check["rule"]].needs]


def advice(name: str, adviser: Adviser, said_before: Sequence[TracedReason]) -> list[TracedReason]:
    """Its warnings. While it cannot answer, the last that it gave stand."""
    definition, opinion, _ = adviser
    if definition is None or opinion is None:
        return list(map(reasons.held, said_before))
    found = [
        reasons.exceeded(check, model=name)
        for check in adviser.predicted_checks
        if check["warning"] != "none"
    ]
    if opinion.colour not in ("none", "unassessed"):
        said = opinion.colour, opinion.label, opinion.hazard, opinion.threshold
        found.append(reasons.model_warning(definition, *said))
    behind = [(factor, source.sensor) for factor, source in opinion.sources.items() if source.sensor]
    found = [reason | {"sensors": behind} for reason in found]
    return list(map(reasons.held, found)) if any(one.down for one in opinion.sources.values()) else found


def trouble_of(name: str, adviser: Adviser) -> list[TracedReason]:
    if adviser.opinion and adviser.opinion.colour == "unassessed":
        return [reasons.gap("model_no_skill", name)]
    return [reasons.gap(adviser.trouble, name)] if adviser.trouble else []


def near_colour(opinion: Opinion) -> Colour:
    if (hazard := opinion.hazard) is None or opinion.threshold is None:
        return "none"
    raised, shares = NEAR * hazard / (NEAR * hazard + 1 - hazard), opinion.probabilities
    worst_most_likely = len(shares) > 2 and NEAR * shares[-1] >= max(shares)
    return model_colour(raised, raised >= opinion.threshold, False, worst_most_likely)
