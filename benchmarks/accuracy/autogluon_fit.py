"""One AutoGluon fit. It runs in AutoGluon's own environment, so it imports nothing of Seamwatch.

python autogluon_fit.py FOLDER: reads FOLDER/fold.npz, and writes FOLDER/estimates.npy.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

SECONDS = 45
MODELS = ("GBM", "XGB", "RF", "XT", "LR", "CAT")


def main(folder):
    fold = np.load(folder / "fold.npz")
    levels = int(fold["levels"])
    train, unseen = (pd.DataFrame(fold[name]).add_prefix("x") for name in ("X", "unseen"))
    train["y"] = fold["y"].astype(np.int64) if levels else fold["y"]
    predictor = TabularPredictor(
        "y",
        problem_type={0: "regression", 2: "binary"}.get(levels, "multiclass"),
        eval_metric="log_loss" if levels else "mean_absolute_error",
        path=str(folder / "models"),
        verbosity=0,
        learner_kwargs={"label_count_threshold": 1},  # or it drops the levels that have few samples
    ).fit(
        train,
        hyperparameters={model: {} for model in MODELS},
        num_bag_folds=5,
        time_limit=SECONDS,
        num_cpus=1,
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
    )
    if levels:
        estimates = predictor.predict_proba(unseen).reindex(columns=range(levels), fill_value=0.0)
    else:
        estimates = predictor.predict(unseen).to_frame()
    np.save(folder / "estimates.npy", estimates.to_numpy(np.float64))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
