"""The rows that one method is fitted to."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.learning.cases import Floats, Ints


@dataclass(frozen=True)
class Training:
    plain: Floats
    tamed: Floats
    y: Floats
    weight: Floats
    groups: Ints
    sources: Ints
    """The feature that each column comes from."""
    numeric: bool
    seed: int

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
        """A random part. Rare levels are kept whole, and the weights keep each level's share."""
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
