"""How a version fares on the samples that have come since it was trained."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.learning.encoding import TrainingSet
from app.learning.measures import losses, no_skill
from app.learning.predictor import Predictor
from app.methods.arrays import Floats, Ints


@dataclass(frozen=True)
class Newcomers:
    ids: Ints
    y: Floats
    loss: Floats
    blind: Floats
    """The loss of a guess from the version's own samples."""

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
        return cls(samples.ids[new], y, losses(values, y), losses(guess, y))
