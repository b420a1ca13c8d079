"""Whether held-out estimates are clearly better than a guess."""

from math import sqrt

import numpy as np

from app.learning.measures import HeldOutEstimates, auc, losses, no_skill, standard_error
from app.learning.trial import Trial

# In standard errors. A held-out AUC scatters more on noise than the Mann-Whitney test allows for.
CLEAR_GAIN, CLEAR_RANKING = 2.0, 2.5
LEAST_OF_A_SIDE = 3


def has_skill(trial: Trial, estimates: HeldOutEstimates, luck: dict[str, float] | None = None) -> bool:
    """`luck` is the correction of each measure for having been picked as the best."""
    y, luck = trial.y, luck or {}
    if estimates.passed is None:
        guess = no_skill(y, trial.weight, estimates.values.shape[1])
        gain = losses(guess, y) - losses(estimates.values, y) - luck.get("mae", luck.get("log_loss", 0))
        return bool(
            np.average(gain, weights=trial.weight)
            > CLEAR_GAIN * standard_error(gain, trial.weight, trial.twins)
        )
    # An alarm asks only whether hazards rank above safe cases: the Mann-Whitney test. Copies count once.
    hazards, safe = (len(np.unique(trial.copies[side])) for side in (y > 0, y == 0))
    if min(hazards, safe) < LEAST_OF_A_SIDE:
        return False
    once = 1 / np.bincount(trial.copies)[trial.copies]
    area = auc(once[None], 1 - estimates.values[:, 0], y > 0)[0] + luck.get("auc", 0)
    return bool(area - 0.5 > CLEAR_RANKING * sqrt((hazards + safe + 1) / (12 * hazards * safe)))
