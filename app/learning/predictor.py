"""A fitted version of a model. Running it needs only numpy and numba."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from app.learning.drift import measure_drift
from app.learning.encoding import TrainingSet, decode
from app.learning.heads import Head, NumberHead
from app.learning.novelty import Novelty
from app.learning.preparation import FILL, USED, Preparation
from app.learning.shapley import shapley
from app.learning.similarity import SimilarityMeasure
from app.methods.arrays import Bools, Floats, Ints
from app.methods.compiled import Fused, NotFusable, Program
from app.terms.definition import Definition, Factors
from app.terms.messages import Message, say

BACKGROUND_ROWS = 64
SIMILAR_SAMPLES = 5


class Estimates(NamedTuple):
    """One entry a row; None where it does not apply to the target."""

    probabilities: Floats | None
    label: Ints | None
    hazard: Floats | None
    threshold: float | None
    passed: Bools | None
    value: Floats | None
    interval: Floats | None
    outside: Bools
    """Whether a value is well outside the training range or an unseen category, or the combination new."""
    strange: Bools
    """Like `outside`, but not set by a row that is only far out on the safe side."""
    imputed: Bools
    upper_bound: Bools
    """Whether a factor lies beyond its benign edge, so that the answer is the one at that edge."""


@dataclass(frozen=True)
class Attribution:
    contributions: dict[str, float]
    """By feature. They sum to the estimate minus the baseline."""
    baseline: float
    explains: Message
    similar: list[tuple[int, float]]
    """Sample id and similarity, most similar first."""


class Member(NamedTuple):
    """A fitted method."""

    program: Program
    tamed: bool = False
    """Which of the two forms of the prepared columns it reads."""


@dataclass(frozen=True)
class Answerer:
    """One method or a blend, calibrated."""

    members: tuple[Member, ...]
    head: Head
    skill: bool
    as_published: bool = False
    """True for a paper's method that is not held to the factors' directions, where they have any."""

    @cached_property
    def run(self) -> Callable[[Floats, Floats], Floats]:
        """The members' outputs from the plain and the tamed columns."""
        try:
            return Fused(self.members).run
        except NotFusable:
            return partial(run_members, self.members)

    def __getstate__(self) -> dict[str, Any]:
        """`run` holds a second copy of the members, so it is not stored."""
        return {name: value for name, value in vars(self).items() if name != "run"}


def run_members(members: Sequence[Member], plain: Floats, tamed: Floats) -> Floats:
    """Raw outputs as [member, row, level]."""
    return np.array([member.program.run(tamed if member.tamed else plain) for member in members])


def of_all_levels(raw: Floats, levels: Ints, width: int) -> Floats:
    """The target has `width` levels. The members were fitted to `levels` only, and give 0 for the others."""
    if len(levels) == width:
        return raw
    spread = np.zeros((*raw.shape[:2], width))
    spread[:, :, levels] = raw
    return spread


@dataclass(frozen=True)
class Predictor:
    definition: Definition
    samples: TrainingSet
    preparation: Preparation
    levels: Ints
    """The levels that occur in the samples; [0] for a numeric target."""
    novelty: Novelty
    default: Answerer
    """It keeps to the factors' directions."""
    served: dict[str, Answerer]
    """What answers when a method is asked for by name."""
    method: str
    few_samples: bool

    @property
    def methods(self) -> list[str]:
        return list(self.served)

    def answerer(self, method: str | None) -> Answerer:
        return self.served[method] if method else self.default

    def predict(self, X: Floats, method: str | None = None) -> Estimates:
        answerer, rows = self.answerer(method), self.preparation(X)
        head, raw = answerer.head, answerer.run(rows.plain, rows.tamed)
        remoteness, outside, strange, bounded = self.novelty(rows)
        flags = outside, strange, rows.imputed, np.zeros_like(bounded) if answerer.as_published else bounded
        if isinstance(head, NumberHead):
            return Estimates(None, None, None, None, None, *head(raw, remoteness), *flags)
        probabilities, label, hazard, passed = head(of_all_levels(raw, self.levels, len(head.biases)))
        if head.has_safe:
            return Estimates(probabilities, label, hazard, head.threshold, passed, None, None, *flags)
        return Estimates(probabilities, label, None, None, None, None, None, *flags)

    @cached_property
    def fills(self) -> Factors:
        """What stands in for a gap in each optional feature that is used."""
        fills = zip(self.definition.features, self.preparation.features[:, FILL].tolist(), strict=True)
        left_out = self.preparation.left_out
        return {
            one.name: decode(one, fill) for one, fill in fills if one.optional and one.name not in left_out
        }

    def explain(self, x: Floats, method: str | None = None, among: Ints | None = None) -> Attribution:
        """Attribute one row's estimate to its features, and find the training samples most like it.

        If `among` is given, only samples with those ids are listed as similar.
        """
        x = np.ravel(x)
        target, label = self.definition.target, self.predict(x[None], method).label
        if label is None:
            explains = say(
                "learning_explains.value", target=Message(target.name, target.title_zh or target.name)
            )
        elif target.safe is None:
            level = target.levels[label[0]]
            explains = say("learning_explains.level", level=Message(level, target.choice_zh(level)))
        else:
            explains = say(
                "learning_explains.hazard", safe=Message(target.safe, target.choice_zh(target.safe))
            )

        def estimate(X: Floats) -> Floats:
            estimates = self.predict(X, method)
            if label is None or estimates.probabilities is None:
                return np.asarray(estimates.value)
            return estimates.probabilities[:, label[0]] if estimates.hazard is None else estimates.hazard

        used = np.flatnonzero(self.preparation.features[:, USED])
        contributions = np.zeros(len(x))
        contributions[used], baseline = shapley(estimate, x, self._background, used)
        return Attribution(
            {f.name: float(c) for f, c in zip(self.definition.features, contributions, strict=True)},
            baseline,
            explains,
            self._most_similar(x, among),
        )

    def _most_similar(self, x: Floats, among: Ints | None) -> list[tuple[int, float]]:
        ids, X = self.samples.ids, self.samples.X
        if among is not None:
            allowed = np.isin(ids, among)
            ids, X = ids[allowed], X[allowed]
        similarity = self._similarity.similarities(x, X)
        nearest = np.argsort(-similarity, kind="stable")[:SIMILAR_SAMPLES]
        return [(int(ids[row]), float(similarity[row])) for row in nearest]

    def drift(self, X: Floats) -> dict[str, Any]:
        return measure_drift(self.definition, self.samples.X, self.samples.weight, X)

    @cached_property
    def _similarity(self) -> SimilarityMeasure:
        return SimilarityMeasure(self.definition, self.samples.X)

    @cached_property
    def _background(self) -> Floats:
        """Representative training rows, taken at equal steps of weight in order of outcome."""
        order = np.argsort(self.samples.y, kind="stable")
        reached = self.samples.weight[order].cumsum()
        marks = (np.arange(BACKGROUND_ROWS) + 0.5) / BACKGROUND_ROWS * reached[-1]
        return np.asarray(self.samples.X[order[np.searchsorted(reached, marks)]])
