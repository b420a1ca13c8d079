"""The promotion gate: is a candidate clearly worse than the version that serves?"""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from app.learning.cases import Floats, Ints
from app.learning.measures import Answers, losses, no_skill

CLEAR = 2.0


@dataclass(frozen=True)
class HeldOut:
    """A version's answers for cases that it was not fitted to, by sample id."""

    ids: Ints
    y: Floats
    weight: Floats
    groups: Ints
    answers: Answers
    promised_miss_rate: float | None


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str


def judge(candidate: HeldOut, active: HeldOut | None) -> list[Check]:
    if active is None:
        return [Check("first_version", True, "No version serves yet, so there is nothing to be worse than.")]
    _, new, old = np.intersect1d(candidate.ids, active.ids, return_indices=True)
    if len(new) < 8:
        return [Check("shared_error", True, "Too few shared cases.")]
    before = losses(active.answers.estimate, active.y)[old]
    worse = losses(candidate.answers.estimate, candidate.y)[new] - before
    clear = worse.mean() > max(0.1 * before.mean(), CLEAR * worse.std() / sqrt(len(new)))
    return [
        Check(
            "shared_error",
            not clear,
            f"Error {before.mean():.3g} before, {before.mean() + worse.mean():.3g} now.",
        )
    ]
