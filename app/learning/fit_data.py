"""The prepared data that one method is fitted to."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.learning.folds import Splits, deal
from app.methods.arrays import Floats, Ints

RARE = 0.2
INNER_FOLDS = 4
TUNABLE_SAMPLES = 250


@dataclass(frozen=True)
class FitData:
    plain: Floats
    tamed: Floats
    """The two forms of the columns. See `Prepared`."""
    y: Floats
    weight: Floats
    groups: Ints
    sources: Ints
    """The feature that each column comes from."""
    directions: Floats
    """For each column: 1 if the answer may only rise with it, −1 if only fall, else 0."""
    numeric: bool
    ordered: bool
    seed: int
    coarse: bool = False
    """Whether a numeric outcome was read off a scale with few marks."""

    def columns(self, tamed: bool) -> Floats:
        return self.tamed if tamed else self.plain

    @property
    def uneven_weight(self) -> Floats | None:
        """None if all weights are equal, which some estimators fit much faster."""
        return self.weight if np.ptp(self.weight) else None

    @property
    def rare_samples(self) -> int:
        """The number of samples in the rarer of two levels, or 0 if neither is rare."""
        level = np.unique(self.y, return_inverse=True)[1]
        totals = np.bincount(level, self.weight)
        rare = not self.numeric and len(totals) == 2 and totals.min() < RARE * totals.sum()
        return int(np.sum(level == totals.argmin())) if rare else 0

    def inner_folds(self) -> Splits:
        """Training and validation rows for tuning. Empty if there are too few samples to tune reliably."""
        if len(self.y) < TUNABLE_SAMPLES:
            return []
        splits = deal(self.y, self.groups, self.numeric, INNER_FOLDS, self.seed)
        levels = set() if self.numeric else set(self.y)
        if len(splits) < 2 or any(levels - set(self.y[part]) for split in splits for part in split):
            return []
        return splits

    def inner_splits(self) -> list[tuple[Self, Self]]:
        return [(self.take(train), self.take(test)) for train, test in self.inner_folds()]

    def steps(self) -> list[Self]:
        """Ordered levels as questions of yes or no: of the samples that reach a level, which go beyond it?"""
        parts = [(level, self.take(np.flatnonzero(self.y >= level))) for level in np.unique(self.y)[:-1]]
        return [replace(part, y=(part.y > level).astype(np.float64)) for level, part in parts]

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            plain=self.plain[rows],
            tamed=self.tamed[rows],
            y=self.y[rows],
            weight=self.weight[rows],
            groups=self.groups[rows],
        )

    def at_most(self, limit: int) -> Self:
        """A random subset of at most `limit` rows. Rare levels stay whole, and levels keep their weight."""
        if len(self.y) <= limit:
            return self
        rng = np.random.default_rng(self.seed)
        strata = (
            np.zeros(len(self.y), np.int64) if self.numeric else np.unique(self.y, return_inverse=True)[1]
        )
        counts = np.bincount(strata)
        quota = max(q for q in range(1, limit + 1) if q == 1 or np.minimum(counts, q).sum() <= limit)
        rows = np.sort(
            np.concatenate([rng.permutation(np.flatnonzero(strata == s))[:quota] for s in range(len(counts))])
        )
        lift = np.bincount(strata, self.weight) / np.bincount(strata[rows], self.weight[rows])
        part = self.take(rows)
        return replace(part, weight=part.weight * (lift / lift.min())[strata[rows]])
