"""How a version fares on the samples that have come since it was trained."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.learning.encoding import TrainingSet
from app.learning.measures import losses, no_skill
from app.learning.predictor import Predictor
from app.methods.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Newcomers:
    ids: Ints
    y: Floats
    loss: Floats
    blind: Floats
    """The loss of a guess from the version's own samples."""
    later: Bools
    """Whether it is dated no earlier than any of those."""

    @classmethod
    def of(cls, predictor: Predictor, samples: TrainingSet) -> Self:
        old, new = predictor.samples, ~np.isin(samples.ids, predictor.samples.ids)
        y, estimates = samples.y[new], predictor.predict(samples.X[new])
        values = (
            np.asarray(estimates.value)[:, None]
            if estimates.probabilities is None
            else estimates.probabilities
        )
        guess = np.tile(no_skill(old.y, old.weight, values.shape[1])[0], (len(y), 1))
        later = samples.observed_at[new] >= np.nan_to_num(old.observed_at, nan=-np.inf).max()
        return cls(samples.ids[new], y, losses(values, y), losses(guess, y), later)

    def take(self, rows: Bools) -> Self:
        return type(self)(self.ids[rows], self.y[rows], self.loss[rows], self.blind[rows], self.later[rows])
