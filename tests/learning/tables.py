"""Small generated tables, and definitions with quick methods."""

import numpy as np

from app.learning.encoding import TrainingSet
from app.terms.definition import Definition

HAZARD = {"name": "y", "type": "levels", "levels": ["no", "yes"], "safe": "no"}
GRADED = {"name": "y", "type": "levels", "levels": ["none", "small", "large"], "safe": "none"}
PLAIN = {"name": "y", "type": "levels", "levels": ["a", "b", "c"]}
NUMBER = {"name": "y", "type": "number"}

QUICK = {
    "factor_forest": {"n_estimators": 20},
    "boundary_ensemble": {"n_estimators": 10},
    "random_forest": {"n_estimators": 10},
    "extra_trees": {"n_estimators": 10},
    "rotated_trees": {"n_estimators": 10},
    "boosting": {"max_iter": 10},
}
EVERY = ["random_forest", "extra_trees", "boosting", "linear", "blend"]
EVERY_CLASSIFIER = [
    "weighted_bayes",
    "factor_forest",
    "adaptive_selection",
    "kernel",
    "rotated_trees",
    *EVERY,
]
EVERY_REGRESSOR = ["model_tree", "gaussian_process", *EVERY]


def define(target=HAZARD, features=4, methods=("linear",), **policy):
    if isinstance(features, int):
        features = [{"name": f"x{j}"} for j in range(features)]
    listed = [{"name": m, "params": QUICK.get(m, {})} if isinstance(m, str) else m for m in methods]
    return Definition(id="test", features=features, target=target, methods=listed or None, **policy)


def draw(target, n, seed=0, width=4, noise=0.7):
    """The outcome rises with x0 and x1; the other columns mean nothing."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, width))
    cause = 1.5 * X[:, 0] + X[:, 1] + noise * rng.normal(size=n)
    if target["type"] == "number":
        return X, cause
    return X, np.digitize(cause, [0.7] if len(target["levels"]) == 2 else [-0.5, 1.2]).astype(float)


def samples(X, y, weight=None, observed_at=None):
    n = len(y)
    return TrainingSet(
        np.arange(n) + 100,
        np.array(X, dtype=float),
        np.array(y, dtype=float),
        np.ones(n) if weight is None else np.array(weight, dtype=float),
        np.full(n, np.nan) if observed_at is None else np.array(observed_at, dtype=float),
    )
