"""What a data scientist would get from a library, at its default settings."""

import os
import subprocess
import tempfile
import warnings
from pathlib import Path

import joblib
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


def peer_estimates(X, y, unseen, levels, seed, autogluon):
    """Each peer's [row, level] probabilities, or [row, 1] values."""
    fold = X, y, unseen, levels, seed
    estimates = _remembered(_libraries, fold)
    if autogluon and os.environ.get("AUTOGLUON_PYTHON"):
        estimates |= _remembered(_autogluon, fold)
    return estimates


def held_lightgbm(X, y, unseen, directions, numeric):
    """LightGBM's estimates under its least restrictive monotone constraints. For a number or two levels."""
    model = (LGBMRegressor if numeric else LGBMClassifier)(
        monotone_constraints=directions, monotone_constraints_method="advanced", **QUIET
    )
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, y)
        return model.predict(unseen)[:, None] if numeric else model.predict_proba(unseen)


def _remembered(fit, fold):
    """The peers take most of the time and do not change with our code, so PEER_CACHE can keep them."""
    if not (folder := os.environ.get("PEER_CACHE")):
        return fit(*fold)
    path = Path(folder) / f"{fit.__name__}-{joblib.hash(fold)}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        joblib.dump(fit(*fold), path)
    return joblib.load(path)


def _autogluon(X, y, unseen, levels, _seed):
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder) / "fold.npz", X=X, y=y, unseen=unseen, levels=levels)
        command = [os.environ["AUTOGLUON_PYTHON"], Path(__file__).with_name("autogluon_fit.py"), folder]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
        fit = subprocess.run(command, env=one_thread, capture_output=True, text=True, check=False)
        if fit.returncode:
            raise SystemExit(fit.stderr)
        return {"AutoGluon": np.load(Path(folder) / "estimates.npy")}


def _libraries(X, y, unseen, levels, seed):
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
