"""Strong general methods for the papers' to be measured against."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import LogisticRegression, Ridge

from app.learning.methods import BoostingParams, ForestParams, LinearParams, ProcessParams
from app.learning.predictor import Member
from app.learning.training import Training
from app.methods.compiler import compile_estimator


def _fit(estimator: Any, rows: Training) -> Member:
    return Member(compile_estimator(estimator.fit(rows.tamed, rows.y, sample_weight=rows.weight)), True)


def random_forest(params: ForestParams, rows: Training) -> Member:
    kind = ensemble.RandomForestRegressor if rows.numeric else ensemble.RandomForestClassifier
    return _fit(kind(params.n_estimators, random_state=rows.seed), rows)


def extra_trees(params: ForestParams, rows: Training) -> Member:
    kind = ensemble.ExtraTreesRegressor if rows.numeric else ensemble.ExtraTreesClassifier
    return _fit(kind(params.n_estimators, random_state=rows.seed), rows)


def boosting(params: BoostingParams, rows: Training) -> Member:
    kind = ensemble.HistGradientBoostingRegressor if rows.numeric else ensemble.HistGradientBoostingClassifier
    return _fit(kind(random_state=rows.seed, early_stopping=False, max_iter=50), rows)


def linear(params: LinearParams, rows: Training) -> Member:
    return _fit(Ridge() if rows.numeric else LogisticRegression(), rows)


def gaussian_process(params: ProcessParams, rows: Training) -> Member:
    rows = rows.at_most(200)
    process = GaussianProcessRegressor(ConstantKernel() * RBF(3.0) + WhiteKernel(0.1), normalize_y=True)
    return Member(compile_estimator(process.fit(rows.tamed, rows.y)), True)


CHALLENGERS: dict[str, Callable[[Any, Training], Member]] = {
    fit.__name__: fit for fit in (random_forest, extra_trees, boosting, linear, gaussian_process)
}
