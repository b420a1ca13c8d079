"""How good the winner is, corrected for the luck that picking a winner selects.

The correction is the bootstrap of Tsamardinos, Greasidou and Borboudakis (2018): draw the held-out samples
again, pick a winner on those drawn, and measure it on the rest.
"""

from typing import Any

import numpy as np
from scipy.special import betaincinv

from app.learning.conformal import COVERAGE
from app.learning.contest import Contender, winners
from app.learning.measures import (
    HIGHER_IS_BETTER,
    HeldOutEstimates,
    effective_count,
    measure,
    no_skill,
)
from app.learning.skill import has_skill
from app.learning.trial import Trial
from app.methods.arrays import Bools, Floats, Ints

DRAWS = 200
COUNTED = ("missed", "false_alarms", "sauc")
"""These are plain counts, the same wherever they are shown. Luck only widens their intervals."""
TAILS = (0.025, 0.975)
LIMITS = {"log_loss": (0, np.inf), "mae": (0, np.inf), "mse": (0, np.inf), "r2": (-np.inf, 1)}


def evaluate(trial: Trial, contenders: dict[str, Contender], winner: str, seed: int) -> dict[str, Any]:
    y, weight, best = trial.y, trial.weight, contenders[winner]
    group = np.unique(trial.twins, return_inverse=True)[1]
    count = group.max() + 1
    times = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), DRAWS)[:, group]
    drawn, rest = times * weight, (times == 0) * weight
    own = {name: float(value[0]) for name, value in measure(weight[None], best.estimates, y, weight).items()}
    luck = _luck(trial, contenders, winner, drawn, rest)
    guess = no_skill(y, weight, best.estimates.values.shape[1])
    baseline = {
        name: float(value[0]) for name, value in measure(weight[None], HeldOutEstimates(guess), y).items()
    }
    rates: dict[str, Bools] = {
        "accuracy": np.ones(len(y), dtype=bool),
        "coverage": np.ones(len(y), dtype=bool),
    }
    if best.estimates.passed is not None:  # the baseline alarms at random, with the same miss rate
        missed = own["missed"]
        baseline |= {"missed": missed, "false_alarms": 1 - missed, "sauc": 0.5}
        rates |= {"missed": y > 0, "false_alarms": y == 0}
    if best.estimates.width is not None:
        baseline |= {"mse": float(np.cov(y, aweights=weight, ddof=0)), "r2": 0.0, "coverage": COVERAGE}
    measures = {}
    for name, values in measure(drawn, best.estimates, y, weight).items():
        value = own[name] + (0 if name in COUNTED else luck[name])
        ends = [value, *(_spread(values) + luck[name])]
        if name in rates:
            ends += _clopper_pearson(
                value, np.where(rates[name], 1.0 if name in COUNTED else weight, 0), trial.copies
            )
        value, low, high = np.clip([value, min(ends), max(ends)], *LIMITS.get(name, (0, 1)))
        measures[name] = {
            "value": value,
            "low": low,
            "high": high,
            "baseline": baseline[name],
            "uncorrected": own[name],
        }
    score = "mae" if "mae" in own else "log_loss"
    skill = has_skill(trial, best.estimates, luck)
    return {"cases": len(y), "score": score, "skill": skill, "measures": measures}


def _luck(
    trial: Trial, contenders: dict[str, Contender], winner: str, drawn: Floats, rest: Floats
) -> dict[str, float]:
    """The correction for each of the winner's measures. A correction never improves a measure."""
    picks = np.array(winners(trial, contenders, drawn))
    own = measure(rest, contenders[winner].estimates, trial.y, trial.weight)
    gaps = {name: np.zeros(len(rest)) for name in own}
    for pick in set(picks) - {winner}:
        draws = picks == pick
        for name, values in measure(rest[draws], contenders[pick].estimates, trial.y, trial.weight).items():
            gaps[name][draws] = values - own[name][draws]
    luck = {name: float(np.nansum(gap) / max(np.isfinite(own[name]).sum(), 1)) for name, gap in gaps.items()}
    return {
        name: min(value, 0) if name in {*HIGHER_IS_BETTER, "coverage"} else max(value, 0)
        for name, value in luck.items()
    }


def _spread(values: Floats) -> Floats:
    known = values[np.isfinite(values)]
    return np.quantile(known, TAILS) if len(known) else np.full(2, np.nan)


def _clopper_pearson(rate: float, weight: Floats, copies: Ints) -> tuple[float, float]:
    """An exact 95% interval for a rate. A bootstrap would give it no width when nothing was missed."""
    n = effective_count(np.asarray(np.bincount(copies, weight), dtype=np.float64))
    k = min(max(rate, 0), 1) * n
    low = betaincinv(k, n - k + 1, TAILS[0]) if k > 0 else 0.0
    return float(low), float(betaincinv(k + 1, n - k, TAILS[1]) if k < n else 1.0)
