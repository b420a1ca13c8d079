"""Fits methods to some of the cases. Everything that is learned from data is learned here, so inside a fold."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from app.definition import Definition, Method
from app.learning.cases import Cases, Floats, Ints
from app.learning.challengers import CHALLENGERS
from app.learning.methods import KINDS, paper_estimator
from app.learning.predictor import Member, run_members
from app.learning.preparation import Preparation
from app.learning.training import Training


@dataclass
class Fits:
    preparation: Preparation
    levels: Ints
    width: int
    members: dict[str, Member] = field(default_factory=dict)
    papers: dict[str, Any] = field(default_factory=dict)
    """The papers' fitted estimators."""
    failures: dict[str, str] = field(default_factory=dict)

    def raw(self, X: Floats) -> dict[str, Floats]:
        outputs = run_members(list(self.members.values()), self.preparation(X), self.levels, self.width)
        return dict(zip(self.members, outputs, strict=True))


def fit_methods(
    definition: Definition, methods: list[Method], cases: Cases, groups: Ints, rows: Ints, seed: int
) -> Fits:
    """No members and no failures if these rows hold nothing to learn from."""
    X, y, numeric = cases.X[rows], cases.y[rows], not definition.target.levels
    preparation = Preparation.fit(definition, X)
    levels = np.zeros(1, np.int64) if numeric else np.unique(y).astype(np.int64)
    fits = Fits(preparation, levels, len(definition.target.levels) or 1)
    if not preparation.names or np.ptp(y) == 0:
        return fits
    plain, tamed, *_ = preparation(X)
    training = Training(plain, tamed, y, cases.weight[rows], groups[rows], preparation.sources, numeric, seed)
    for method in methods:
        try:
            with warnings.catch_warnings(
                action="ignore"
            ):  # held-out error judges a fit that did not converge
                if KINDS[method.name].paper:
                    fits.papers[method.name] = estimator = _fit_paper(method, training)
                    fits.members[method.name] = Member(estimator.program_)
                else:
                    params = KINDS[method.name].params.model_validate(method.params)
                    fits.members[method.name] = CHALLENGERS[method.name](params, training)
        except Exception as error:  # one method must not sink the rest
            fits.failures[method.name] = (str(error) or type(error).__name__)[:300]
    return fits


def _fit_paper(method: Method, rows: Training) -> Any:
    estimator = paper_estimator(method)
    if "random_state" in estimator.get_params() and "random_state" not in method.params:
        estimator.set_params(random_state=rows.seed)
    if isinstance(weights := method.params.get("weights"), list):  # given by feature, needed by column
        estimator.set_params(
            weights=np.array(weights)[rows.sources] / np.bincount(rows.sources)[rows.sources]
        )
    return estimator.fit(rows.plain, rows.y, sample_weight=rows.weight)
