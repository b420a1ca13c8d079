"""Held-out estimates of the product and of the peers, on the same folds."""

import warnings
from dataclasses import dataclass
from functools import cache

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from app.learning.build import build
from app.learning.encoding import TrainingSet
from benchmarks.accuracy.directed_tables import DIRECTED, load_directed
from benchmarks.accuracy.generated_tables import GENERATED, load_generated
from benchmarks.accuracy.other_tables import SOURCES, load_other
from benchmarks.accuracy.peers import peer_estimates
from benchmarks.streaming import twins_in_order
from benchmarks.tables import DIRECTIONS, load, with_directions

OURS = "Seamwatch"
SMALL = 100


@dataclass
class Run:
    """One pass over a table's held-out rows."""

    folds: list
    y: np.ndarray
    estimates: dict[str, np.ndarray]
    passed: np.ndarray | None
    covered: np.ndarray | None


def without_directions(definition):
    features = [feature.model_copy(update={"danger": None}) for feature in definition.features]
    return definition.model_copy(update={"features": features})


@cache
def table(name, directed=True):
    """With its factors' directions where they are known, as a user would define it."""
    if not directed:
        definition, X, y = table(name)
        return without_directions(definition), X, y
    if name in SOURCES:
        return load_other(name)
    if name in DIRECTED:
        return load_directed(name)
    if name in GENERATED:
        return load_generated(name)
    real = load(name)
    return with_directions(real.definition) if name in DIRECTIONS else real.definition, real.X, real.y


def as_samples(X, y, weight=None, dated=False):
    rows = np.arange(len(y))
    time = rows.astype(np.float64) if dated else np.full(len(y), np.nan)
    return TrainingSet(rows, X, y, np.ones(len(y)) if weight is None else weight, time)


def streamed_samples(definition, X, y):
    twin = twins_in_order(definition, X, y)
    weight = 1.0 + np.bincount(twin[twin >= 0], minlength=len(y))
    return as_samples(X[twin < 0], y[twin < 0], weight[twin < 0])


def shuffled_folds(name, seed):
    definition, X, y = table(name)
    kind = StratifiedKFold if definition.target.levels else KFold
    with warnings.catch_warnings(action="ignore"):  # a level may have fewer samples than there are folds
        return list(kind(5, shuffle=True, random_state=seed).split(X, y))


def run(name, folds, seed, *, streamed=False, dated=False, directed=True, autogluon=False):
    definition, X, y = table(name, directed)
    levels, ours_by_fold, estimates = len(definition.target.levels), [], []
    compared = directed and not streamed
    for train, test in folds:
        rows = X[train], y[train]
        samples = streamed_samples(definition, *rows) if streamed else as_samples(*rows, dated=dated)
        own = build(definition, samples, seed).predictor.predict(X[test])
        ours_by_fold.append(own)
        ours = {OURS: own.probabilities if levels else own.value[:, None]}
        estimates.append(ours | peer_estimates(*rows, X[test], levels, seed, autogluon) if compared else ours)
    actual = np.concatenate([y[test] for _, test in folds])
    passed = np.concatenate([own.passed for own in ours_by_fold]) if definition.target.safe else None
    covered = None
    if not levels:
        low, high = np.concatenate([own.interval for own in ours_by_fold]).T
        covered = (low <= actual) & (actual <= high)
    joined = {who: np.concatenate([e[who] for e in estimates]) for who in estimates[0]}
    return Run(folds, actual, joined, passed, covered)


@cache
def stretch_runs(name, seed, **options):
    """Five unbroken stretches of a series, each held out whole."""
    folds = list(KFold(5).split(table(name)[1]))
    return [run(name, folds, seed, dated=True, autogluon=True, **options)]


@cache
def shuffled_runs(name, seed, **options):
    """Repeated where few rows, or few hazards, make one pass noisy."""
    definition, _, y = table(name)
    rare = definition.target.safe and np.mean(y > 0) < 0.1 and name not in SOURCES
    seeds = range(seed, seed + (3 if len(y) < SMALL or rare else 1))
    return [run(name, shuffled_folds(name, s), s, autogluon=True, **options) for s in seeds]
