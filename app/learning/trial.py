"""Every method's raw outputs on samples that it was not fitted to."""

from dataclasses import dataclass

import numpy as np

from app.learning.fitting import fit_methods
from app.learning.folds import Splits
from app.learning.study import Study
from app.methods.arrays import Floats, Ints
from app.terms.definition import Definition, Method
from app.terms.messages import Message, say


@dataclass(frozen=True)
class Trial:
    """Arrays have one entry for each held-out sample."""

    ids: Ints
    y: Floats
    weight: Floats
    twins: Ints
    copies: Ints
    fold: Ints
    raw: dict[str, Floats]
    failures: dict[str, Message]

    def miss_rates(self, asked: float) -> tuple[float, float]:
        """The miss rate asked for, and the one that can be promised: at best 1 / (n + 1) for n hazards."""
        return asked, max(asked, 1 / (len(np.unique(self.copies[self.y > 0])) + 1))


def run_trial(study: Study, methods: list[Method], splits: Splits) -> Trial:
    definition, samples = study.definition, study.samples
    outputs: dict[str, list[Floats]] = {method.name: [] for method in methods}
    fold_failures: dict[str, list[Message]] = {method.name: [] for method in methods}
    for train, test in splits:
        fits = fit_methods(study, methods, train)
        raw = fits.raw(samples.X[test])
        # A training fold may have nothing to learn from, such as no hazard. A guess stands in there.
        guess = np.tile(_guess(definition, samples.y[train], samples.weight[train]), (len(test), 1))
        for name in outputs:
            usable = name in raw and np.isfinite(raw[name]).all()
            outputs[name].append(raw[name] if usable else guess)
            if not usable and (fits.members or fits.failures):
                fold_failures[name].append(fits.failures.get(name, say("learning_failure.not_finite")))
    failures = {name: reasons[0] for name, reasons in fold_failures.items() if 2 * len(reasons) > len(splits)}
    rows = np.concatenate([test for _, test in splits])
    return Trial(
        samples.ids[rows],
        samples.y[rows],
        samples.weight[rows],
        study.twins[rows],
        study.copies[rows],
        np.repeat(np.arange(len(splits)), [len(test) for _, test in splits]),
        {name: np.concatenate(parts) for name, parts in outputs.items() if name not in failures},
        failures,
    )


def _guess(definition: Definition, y: Floats, weight: Floats) -> Floats:
    if levels := definition.target.levels:
        return np.asarray(np.bincount(y.astype(np.int64), weight, len(levels)) / weight.sum())
    return np.array([np.average(y, weights=weight)])
