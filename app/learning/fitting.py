"""Fits methods to a subset of the samples. Scaling, imputing and tuning use that subset only."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from app.learning.challengers import CHALLENGERS
from app.learning.fit_data import FitData
from app.learning.monotone import Copier
from app.learning.predictor import Member, of_all_levels, run_members
from app.learning.preparation import Preparation
from app.learning.roster import KINDS, paper_estimator
from app.learning.study import Study
from app.methods.arrays import Floats, Ints
from app.terms.definition import Method
from app.terms.messages import Message, say

FOLD_TREES = 150
"""Enough of `factor_forest`'s trees to test it by. More only steady its answers a little."""


@dataclass
class Fits:
    preparation: Preparation
    levels: Ints
    width: int
    members: dict[str, Member] = field(default_factory=dict)
    """Each keeps to the factors' directions."""
    published: dict[str, Member] = field(default_factory=dict)
    """The papers' methods that a monotone copy stands in for among the members."""
    reports: dict[str, Any] = field(default_factory=dict)
    failures: dict[str, Message] = field(default_factory=dict)

    def raw(self, X: Floats, *, published: bool = False) -> dict[str, Floats]:
        members = self.published if published else self.members
        if not members:
            return {}
        outputs = run_members(list(members.values()), *self.preparation(X)[:2])
        return dict(zip(members, of_all_levels(outputs, self.levels, self.width), strict=True))


def fit_methods(study: Study, methods: list[Method], rows: Ints, *, final: bool = False) -> Fits:
    """Fit each method to `rows`. If no feature varies, or the outcome does not, nothing is fitted."""
    definition, samples, levels = study.definition, study.samples, study.definition.target.levels
    X, y = samples.X[rows], samples.y[rows]
    preparation = Preparation.fit(definition, X)
    fits = Fits(preparation, np.unique(y if levels else 0).astype(np.int64), len(levels) or 1)
    if not preparation.names or np.ptp(y) == 0:
        return fits
    plain, tamed, *_ = preparation(X)
    weight, twins = samples.weight[rows], study.twins[rows]
    columns = preparation.sources, preparation.directions
    data = FitData(plain, tamed, y, weight, twins, *columns, not levels, definition.ordered, study.seed)
    copier = Copier(data) if definition.directed else None
    for method in methods:
        spec = KINDS[method.name]
        try:
            # Ignore convergence warnings: a poor fit shows in its held-out error.
            with warnings.catch_warnings(action="ignore"):
                if spec.paper:
                    estimator = _fit_paper(method, data, final)
                    if final:
                        fits.reports[method.name] = estimator.report(preparation.names)
                    member = Member(estimator.program_)
                else:
                    member = CHALLENGERS[method.name](spec.params.model_validate(method.params), data)
                copied = copier.copy(member) if copier and not spec.holds else None
            fits.members[method.name] = copied or member
            if copied and spec.paper:
                fits.published[method.name] = member
        except Exception as error:  # the other methods can still serve
            text = str(error) or type(error).__name__
            fits.failures[method.name] = say("learning_failure.error", error=text[:300])
    return fits


def _fit_paper(method: Method, rows: FitData, final: bool) -> Any:
    estimator = paper_estimator(method.name).set_params(**method.params)
    if method.name == "factor_forest" and not final:
        estimator.set_params(n_estimators=min(estimator.n_estimators, FOLD_TREES))
    if "random_state" in estimator.get_params() and "random_state" not in method.params:
        estimator.set_params(random_state=rows.seed)
    if isinstance(weights := method.params.get("weights"), list):  # given by feature, needed by column
        estimator.set_params(
            weights=np.array(weights)[rows.sources] / np.bincount(rows.sources)[rows.sources]
        )
    return estimator.fit(rows.plain, rows.y, sample_weight=rows.weight)
