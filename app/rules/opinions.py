"""What a face's models say, as reasons."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from app.rules import reasons
from app.rules.checks import Check, run_checks
from app.rules.colours import Colour, model_colour
from app.rules.limits import EMISSIONS, RULES, Limits
from app.rules.reasons import ReasonCode, TracedReason
from app.rules.values import Source
from app.terms.definition import Definition, Factors

NEAR = 2.0
"""A model is near a colour that it would give if its odds were this many times higher."""


class Opinion(NamedTuple):
    """One model's prediction for a face, as far as the assessment reads it."""

    colour: Colour
    label: str | None
    probabilities: Sequence[float]
    hazard: float | None
    threshold: float | None
    top: float | None
    """Of its interval."""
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
    def emission_top(self) -> float | None:
        emission = self.definition is not None and self.definition.target.name in EMISSIONS
        return self.opinion.top if emission and self.opinion else None


def predicted_checks(top: float | None, known: Factors, limits: Limits) -> list[Check]:
    """The rules on emission, for the top of a predicted one."""
    checks = [] if top is None else run_checks(known, limits, top)
    return [check for check in checks if EMISSIONS[0] in RULES[check["rule"]].needs]


def advice(
    name: str, adviser: Adviser, checks: Sequence[Check], said_before: Sequence[TracedReason]
) -> list[TracedReason]:
    """Its warnings. While it cannot answer, the last that it gave stand."""
    definition, opinion, _ = adviser
    if definition is None or opinion is None:
        return list(map(reasons.held, said_before))
    found = [reasons.exceeded(check, model=name) for check in checks if check["warning"] != "none"]
    if opinion.colour not in ("none", "unassessed"):
        said = opinion.colour, opinion.label, opinion.hazard, opinion.threshold
        found.append(reasons.model_warning(definition, *said))
    behind = [(factor, source.sensor) for factor, source in opinion.sources.items() if source.sensor]
    found = [reason | {"sensors": behind} for reason in found]
    return list(map(reasons.held, found)) if any(one.down for one in opinion.sources.values()) else found


def trouble_of(name: str, adviser: Adviser) -> list[TracedReason]:
    if adviser.opinion and adviser.opinion.colour == "unassessed":
        return [reasons.model_gap("model_no_skill", name, adviser.definition)]
    return [reasons.model_gap(adviser.trouble, name, adviser.definition)] if adviser.trouble else []


def near_colour(opinion: Opinion) -> Colour:
    if (hazard := opinion.hazard) is None or opinion.threshold is None:
        return "none"
    raised, shares = NEAR * hazard / (NEAR * hazard + 1 - hazard), opinion.probabilities
    worst_most_likely = len(shares) > 2 and NEAR * shares[-1] >= max(shares)
    return model_colour(raised, raised >= opinion.threshold, False, worst_most_likely)
