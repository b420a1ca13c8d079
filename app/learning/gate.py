"""The promotion gate: is a candidate clearly worse than the version that serves?

More false alarms alone never fail it: an outburst under conditions that were once safe should cause them.
"""

from dataclasses import dataclass
from math import hypot, sqrt
from typing import Self

import numpy as np

from app.learning.cases import Floats, Ints
from app.learning.conformal import COVERAGE
from app.learning.measures import Answers, losses, no_skill, standard_error

CLEAR = 2.5
"""Standard errors."""
LEAST_SHARED = 8
# On fewer cases than these, one surprise rightly widens every interval.
INTERVAL_CASES, INTERVAL_NEW_CASES = 40, 5


@dataclass(frozen=True)
class HeldOut:
    """A version's answers for cases that it was not fitted to, by sample id."""

    ids: Ints
    y: Floats
    weight: Floats
    groups: Ints
    answers: Answers
    promised_miss_rate: float | None

    def take(self, rows: Ints) -> Self:
        answers = Answers(*(None if part is None else part[rows] for part in self.answers))  # type: ignore[arg-type]
        columns = self.ids[rows], self.y[rows], self.weight[rows], self.groups[rows]
        return type(self)(*columns, answers, self.promised_miss_rate)

    def mean(self, values: Floats) -> tuple[float, float]:
        """With its standard error."""
        return float(np.average(values, weights=self.weight)), standard_error(
            values, self.weight, self.groups
        )


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str


def judge(candidate: HeldOut, active: HeldOut | None) -> list[Check]:
    """The checks that apply. The candidate may serve if it passes them all."""
    if active is None:
        return [Check("first_version", True, "No version serves yet, so there is none to be worse than.")]
    _, here, there = np.intersect1d(candidate.ids, active.ids, return_indices=True)
    same = candidate.y[here] == active.y[there]
    new, old = candidate.take(here[same]), active.take(there[same])
    checks = [_skill(candidate, active)]
    if len(np.unique(new.groups)) < LEAST_SHARED:
        return checks
    added = candidate.take(np.setdiff1d(np.arange(len(candidate.ids)), here[same]))
    now, before = new.answers.estimate, old.answers.estimate
    if now.shape[1] == 1:
        checks.append(_error("error", "The mean absolute error", new, new.y, now, before))
        if len(new.ids) >= INTERVAL_CASES and len(added.ids) >= INTERVAL_NEW_CASES:
            checks.append(_intervals(new, old))
        return checks
    if _ordinary(added, new):
        now = _as_if_mixed_like(new, candidate)
    checks.append(_error("error", "The log loss", new, new.y, now, before))
    if new.answers.passed is not None and now.shape[1] > 2:
        now, before = (np.c_[p[:, 0], 1 - p[:, 0]] for p in (now, before))
        checks.append(
            _error("hazard_error", "The log loss of hazard against safe", new, new.y.clip(max=1), now, before)
        )
    if new.answers.passed is not None and new.y.any():
        checks.append(_misses(new, old))
    return checks


def _error(name: str, what: str, shared: HeldOut, y: Floats, now: Floats, before: Floats) -> Check:
    """Worse by more than noise, and by enough to matter."""
    was, blind = (shared.mean(losses(e, y))[0] for e in (before, no_skill(y, shared.weight, now.shape[1])))
    worse, error = shared.mean(losses(now, y) - losses(before, y))
    # Where little can be predicted, a small rise already takes most of what was gained over guessing.
    matters = max(min(0.15 * was, 0.4 * (blind - was)), 0.03 * blind)
    allowed = was + max(matters, CLEAR * error)
    detail = f"{what} on the {len(y)} shared cases went from {was:.3g} to {was + worse:.3g}"
    return Check(name, was + worse <= allowed, f"{detail}; up to {allowed:.3g} is allowed.")


def _ordinary(added: HeldOut, shared: HeldOut) -> bool:
    """Whether added cases are predicted as well as shared ones of their level. Wrong labels are not."""
    known, fresh = (losses(part.answers.estimate, part.y) for part in (shared, added))
    excess = variance = 0.0
    for level in np.intersect1d(added.y, shared.y):
        old, new = known[shared.y == level], fresh[added.y == level]
        excess += len(new) * (new.mean() - old.mean())
        variance += len(new) ** 2 * (new.var() / len(new) + old.var() / len(old))
    return excess <= 2 * sqrt(variance)


def _as_if_mixed_like(shared: HeldOut, whole: HeldOut) -> Floats:
    """A ledger of true accidents raises every hazard probability, which is no error on older cases."""
    estimate = shared.answers.estimate
    there, here = (
        np.bincount(p.y.astype(np.int64), p.weight, estimate.shape[1]) + 0.5 for p in (whole, shared)
    )
    shifted = estimate * here / there
    return np.asarray(shifted / shifted.sum(axis=1, keepdims=True))


def _misses(new: HeldOut, old: HeldOut) -> Check:
    hazards = new.y > 0
    count = int(hazards.sum())
    now, before = (int(np.sum(hazards & ~np.asarray(part.answers.passed))) for part in (new, old))
    rate = max(before / count, new.promised_miss_rate or 0)
    allowed = int(count * rate + CLEAR * sqrt(count * rate * (1 - rate)) + 1)
    detail = (
        f"Of the {count} shared hazards it misses {now}, against {before} before; up to {allowed} is allowed."
    )
    return Check("missed_hazards", now <= allowed, detail)


def _intervals(new: HeldOut, old: HeldOut) -> Check:
    """A method can shrug off wrong values and keep its error, while its intervals become useless."""

    def score(part: HeldOut) -> Floats:  # the interval score of Gneiting and Raftery
        width = np.asarray(part.answers.width)
        return np.asarray(
            2 * width + 2 / (1 - COVERAGE) * (losses(part.answers.estimate, part.y) - width).clip(min=0)
        )

    was, (worse, error) = new.mean(score(old))[0], new.mean(score(new) - score(old))
    allowed = was + max(was, CLEAR * error, 0.1 * float(new.y.std()))
    detail = (
        f"The intervals' width, with a penalty for cases outside, went from {was:.3g} to {was + worse:.3g}"
    )
    return Check("intervals", was + worse <= allowed, f"{detail}; up to {allowed:.3g} is allowed.")


def _skill(candidate: HeldOut, active: HeldOut) -> Check:
    """Each on its own cases, so it holds however few they share."""

    def skill(version: HeldOut) -> tuple[float, float]:
        estimate = version.answers.estimate
        blind = losses(no_skill(version.y, version.weight, estimate.shape[1]), version.y)
        gain, error = version.mean(blind - losses(estimate, version.y))
        size = version.mean(blind)[0] or 1.0
        return gain / size, error / size

    (now, error), (before, error_before) = skill(candidate), skill(active)
    lost = now < CLEAR * error and max(now, 0) < before - CLEAR * hypot(error, error_before)
    detail = f"It removes {max(now, 0):.0%} of the error of guessing, against {max(before, 0):.0%} before"
    return Check(
        "skill", not lost, detail + (": it is no longer clearly better than a guess." if lost else ".")
    )
