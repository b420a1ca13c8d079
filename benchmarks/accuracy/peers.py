"""What a data scientist would get from a library, at its default settings."""

import warnings

import numpy as np
import pandas as pd
from cubist import Cubist
from imblearn import ensemble as imbalanced
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble

QUIET = {"n_jobs": 1, "verbose": -1}
CLASSIFIERS = {
    "random forest": ensemble.RandomForestClassifier(),
    "extra trees": ensemble.ExtraTreesClassifier(),
    "LightGBM": LGBMClassifier(**QUIET),
    "balanced forest": imbalanced.BalancedRandomForestClassifier(),
    "EasyEnsemble": imbalanced.EasyEnsembleClassifier(),
    "balanced bagging": imbalanced.BalancedBaggingClassifier(),
}
REGRESSORS = {
    "random forest": ensemble.RandomForestRegressor(),
    "extra trees": ensemble.ExtraTreesRegressor(),
    "LightGBM": LGBMRegressor(**QUIET),
    "Cubist": Cubist(),
}


def peer_estimates(X, y, unseen, levels, seed):
    """Each peer's [row, level] probabilities, or [row, 1] values."""
    X, unseen = (pd.DataFrame(rows).add_prefix("x") for rows in (X, unseen))
    estimates = {}
    for name, peer in (CLASSIFIERS if levels else REGRESSORS).items():
        with warnings.catch_warnings(action="ignore"):
            peer.set_params(random_state=seed).fit(X, y.astype(np.int64) if levels else y)
            estimates[name] = np.zeros((len(unseen), levels or 1))
            if levels:
                estimates[name][:, peer.classes_] = peer.predict_proba(unseen)
            else:
                estimates[name][:, 0] = peer.predict(unseen)
    return estimates
