"""Fits methods to a subset of the samples. Scaling, imputing and tuning use that subset only."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from app.learning.challengers import CHALLENGERS
from app.learning.fit_data import FitData
from app.learning.predictor import Member, run_members
from app.learning.preparation import Preparation
from app.learning.roster import KINDS, paper_estimator
from app.learning.study import Study
from app.methods.arrays import Floats, Ints
from app.terms.definition import Method
from app.terms.messages import Message, say


@dataclass
class Fits:
    preparation: Preparation
    levels: Ints
    width: int
    members: dict[str, Member] = field(default_factory=dict)
    reports: dict[str, Any] = field(default_factory=dict)
    failures: dict[str, Message] = field(default_factory=dict)

    def raw(self, X: Floats) -> dict[str, Floats]:
        outputs = run_members(list(self.members.values()), self.preparation(X), self.levels, self.width)
        return dict(zip(self.members, outputs, strict=True))


def fit_methods(study: Study, methods: list[Method], rows: Ints, *, reports: bool = False) -> Fits:
    """Fit each method to `rows`. If no feature varies, or the outcome does not, nothing is fitted."""
    samples, levels = study.samples, study.definition.target.levels
    X, y = samples.X[rows], samples.y[rows]
    preparation = Preparation.fit(study.definition, X)
    fits = Fits(preparation, np.unique(y if levels else 0).astype(np.int64), len(levels) or 1)
    if not preparation.names or np.ptp(y) == 0:
        return fits
    plain, tamed, *_ = preparation(X)
    weight, twins = samples.weight[rows], study.twins[rows]
    data = FitData(plain, tamed, y, weight, twins, preparation.sources, not levels, study.seed)
    for method in methods:
        spec = KINDS[method.name]
        try:
            # Ignore convergence warnings: a poor fit shows in its held-out error.
            with warnings.catch_warnings(action="ignore"):
                if spec.paper:
                    estimator = _fit_paper(method, data)
                    if reports:
                        fits.reports[method.name] = estimator.report(preparation.names)
                    member = Member(estimator.program_)
                else:
                    member = CHALLENGERS[method.name](spec.params.model_validate(method.params), data)
            fits.members[method.name] = member
        except Exception as error:  # the other methods can still serve
            text = str(error) or type(error).__name__
            fits.failures[method.name] = say("learning_failure.error", error=text[:300])
    return fits


def _fit_paper(method: Method, rows: FitData) -> Any:
    estimator = paper_estimator(method.name).set_params(**method.params)
    if "random_state" in estimator.get_params() and "random_state" not in method.params:
        estimator.set_params(random_state=rows.seed)
    if isinstance(weights := method.params.get("weights"), list):  # given by feature, needed by column
        estimator.set_params(
            weights=np.array(weights)[rows.sources] / np.bincount(rows.sources)[rows.sources]
        )
    return estimator.fit(rows.plain, rows.y, sample_weight=rows.weight)
