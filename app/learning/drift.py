"""How far recent inputs have moved from the training data."""

from math import log, sqrt
from typing import Any

import numpy as np

from app.methods.arrays import Floats
from app.terms.definition import Definition

MIN_ROWS = 30
# A large sample makes any shift significant, so a shift must also be this large.
MIN_DISTANCE = 0.25
FALSE_ALARM_RATE = 0.01


def measure_drift(definition: Definition, trained: Floats, weight: Floats, recent: Floats) -> dict[str, Any]:
    """Each feature's distance is the largest gap between the two distributions, from 0 to 1."""
    # A face that is assessed every half minute repeats its row, which is no new evidence.
    recent = recent[np.unique(np.nan_to_num(recent, nan=np.inf), axis=0, return_index=True)[1]]
    features = {}
    for j, feature in enumerate(definition.features):
        known = ~np.isnan(trained[:, j])
        old, old_weight, new = trained[known, j], weight[known], recent[~np.isnan(recent[:, j]), j]
        if not len(old) or not len(new):
            continue
        values, position = np.unique(np.concatenate([old, new]), return_inverse=True)
        gap = np.bincount(position, np.r_[old_weight / old_weight.sum(), np.full(len(new), -1 / len(new))])
        distance = float(np.abs(gap if feature.categories else gap.cumsum()).max())
        # The two-sample Kolmogorov-Smirnov bound, shared between all the comparisons made.
        comparisons = len(definition.features) * (len(values) if feature.categories else 1)
        scarcity = float(np.sum(old_weight**2) / old_weight.sum() ** 2) + 1 / len(new)
        limit = max(MIN_DISTANCE, sqrt(log(2 * comparisons / FALSE_ALARM_RATE) * scarcity / 2))
        features[feature.name] = {
            "distance": distance,
            "limit": limit,
            "drifted": len(new) >= MIN_ROWS and distance > limit,
            "rows": len(new),
        }
    drifted = [name for name, feature in features.items() if feature["drifted"]]
    verdict = "too_few" if len(recent) < MIN_ROWS else "drifted" if drifted else "steady"
    return {"verdict": verdict, "rows": len(recent), "drifted": drifted, "features": features}
