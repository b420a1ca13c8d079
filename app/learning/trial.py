"""Every method's raw outputs on cases that it was not fitted to."""

from dataclasses import dataclass

import numpy as np

from app.definition import Definition, Method
from app.learning.cases import Cases, Floats, Ints
from app.learning.fitting import fit_methods


@dataclass(frozen=True)
class Trial:
    """Arrays have one entry for each held-out case."""

    ids: Ints
    y: Floats
    weight: Floats
    groups: Ints
    fold: Ints
    raw: dict[str, Floats]
    failures: dict[str, str]


def run_trial(
    definition: Definition,
    methods: list[Method],
    cases: Cases,
    groups: Ints,
    splits: list[tuple[Ints, Ints]],
    seed: int,
) -> Trial:
    outputs: dict[str, list[Floats]] = {method.name: [] for method in methods}
    excuses: dict[str, list[str]] = {method.name: [] for method in methods}
    for train, test in splits:
        fits = fit_methods(definition, methods, cases, groups, train, seed)
        raw = fits.raw(cases.X[test])
        # A fold can lack what the whole table has, such as the only hazard. There a method knows nothing.
        guess = np.tile(_guess(definition, cases.y[train], cases.weight[train]), (len(test), 1))
        for name in outputs:
            answered = name in raw and np.isfinite(raw[name]).all()
            outputs[name].append(raw[name] if answered else guess)
            if not answered and (fits.members or fits.failures):
                excuses[name].append(fits.failures.get(name, "its answers were not all numbers"))
    failures = {name: reasons[0] for name, reasons in excuses.items() if 2 * len(reasons) > len(splits)}
    rows = np.concatenate([test for _, test in splits])
    return Trial(
        cases.ids[rows],
        cases.y[rows],
        cases.weight[rows],
        groups[rows],
        np.repeat(np.arange(len(splits)), [len(test) for _, test in splits]),
        {name: np.concatenate(parts) for name, parts in outputs.items() if name not in failures},
        failures,
    )


def _guess(definition: Definition, y: Floats, weight: Floats) -> Floats:
    if levels := definition.target.levels:
        return np.asarray(np.bincount(y.astype(np.int64), weight, len(levels)) / weight.sum())
    return np.array([np.average(y, weights=weight)])
