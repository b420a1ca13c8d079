"""The benchmark's parts. Each prints its figures and yields (claim, whether it holds)."""

import pickle
import time
from collections import defaultdict

import numpy as np
from sklearn import datasets, metrics

from app.learning.build import build
from app.terms.definition import Definition, Feature, Target
from benchmarks.accuracy.generated_tables import GENERATED, ROWS, load_generated
from benchmarks.accuracy.levelling import levelled_errors
from benchmarks.accuracy.peers import held_lightgbm
from benchmarks.accuracy.runs import (
    OURS,
    SMALL,
    as_samples,
    run,
    shuffled_runs,
    stretch_runs,
    table,
    without_directions,
)
from benchmarks.tables import SERIES

RARE_EVENTS = "seismic_bumps"
REBUILD_EVERY = 100
YES_OR_NO = Target(name="y", type="levels", levels=["no", "yes"], safe="no")


def _auc(y, estimate, safe):
    if safe:
        return metrics.roc_auc_score(y > 0, 1 - estimate[:, 0])
    return np.mean([metrics.roc_auc_score(y == level, estimate[:, int(level)]) for level in np.unique(y)])


def _losses(y, estimate):
    """Of each row. A floor spares the peers an infinite log loss where they say 0."""
    if estimate.shape[1] == 1:
        return np.abs(estimate[:, 0] - y)
    return -np.log(estimate[np.arange(len(y)), y.astype(np.int64)].clip(min=1e-3))


def _loss(y, estimate, _safe):
    return _losses(y, estimate).mean()


def _ratio_error(ours, theirs):
    """The standard error of the ratio of two mean losses on the same rows, in the first pass."""
    return (ours - theirs).std(ddof=1) / np.sqrt(len(ours)) / theirs.mean()


def _figures(measure, runs, safe):
    return {who: np.mean([measure(r.y, r.estimates[who], safe) for r in runs]) for who in runs[-1].estimates}


def _title(definition):
    return "log loss" if definition.target.levels else "MAE"


def _line(figures):
    return ", ".join(f"{who} {value:.4g}" for who, value in figures.items())


def peers(names, seed):
    ratios = defaultdict(list)
    for name in names:
        definition, _, y = table(name)
        runs, safe, title = shuffled_runs(name, seed), definition.target.safe, _title(definition)
        figures = _figures(_loss, runs, safe)
        print(f"{name}, {title}, {len(runs)} ×: {_line(figures)}")
        if definition.target.levels:
            print(f"{name}, AUC, {len(runs)} ×: {_line(_figures(_auc, runs, safe))}")
        ratio = {who: figures[OURS] / value for who, value in figures.items() if who != OURS}
        best = max(ratio, key=ratio.get)
        error = _ratio_error(*(_losses(runs[0].y, runs[0].estimates[who]) for who in (OURS, best)))
        claim = f"{name}: {title} is {ratio[best]:.3f} ± {error:.3f} of {best}'s, at most 1.01"
        yield claim, ratio[best] <= 1.01
        for who, value in (ratio | {"the best peer": ratio[best]}).items():
            ratios[who].append(value)
        if name in SERIES:
            later = _figures(_loss, stretch_runs(name, seed), safe)
            print(f"{name}, {title}, in stretches: {_line(later)}")
            share = later.pop(OURS) / min(later.values())
            yield (
                f"{name}, in stretches: {title} is {share:.3f} of the best peer's, at most 1.01",
                share <= 1.01,
            )
        if runs[0].covered is not None:
            coverage = np.mean([r.covered for r in runs])
            print(f"{name}, coverage: {coverage:.3f}")
            if len(y) > SMALL:
                yield (
                    f"{name}: 90% intervals cover {coverage:.1%}, within 86 to 95%",
                    0.86 <= coverage <= 0.95,
                )
    for who, values in ratios.items():
        yield f"on average, the loss is {np.mean(values):.3f} of {who}'s", np.mean(values) < 1


def _lightgbm_loss(name, runs, directed):
    """What the same directions cost another learner shows how much of the cost lies in the table."""
    definition, X, y = table(name, directed=directed)
    sides, numeric = [feature.direction for feature in definition.features], not definition.target.levels
    losses = [
        _losses(y[test], held_lightgbm(X[train], y[train], X[test], sides, numeric))
        for one in runs
        for train, test in one.folds
    ]
    return np.concatenate(losses).mean()


def directions(names, seed):
    for name in [name for name in names if table(name)[0].directed]:
        title = _title(table(name)[0])
        tests = {"shuffled": shuffled_runs} | ({"in stretches": stretch_runs} if name in SERIES else {})
        for folds, runs_of in tests.items():
            passes = runs_of(name, seed), runs_of(name, seed, directed=False)
            held, free = (_figures(_loss, runs, None)[OURS] for runs in passes)
            print(f"{name}, {title}, {folds}: {held:.4g} with directions, {free:.4g} without")
            if len(passes[0][0].y) > SMALL and len(table(name)[0].target.levels) <= 2:
                held_peer, free_peer = (_lightgbm_loss(name, passes[0], side) for side in (True, False))
                print(f"  LightGBM: {held_peer:.4g} and {free_peer:.4g}, {held_peer / free_peer - 1:+.1%}")
            if held > 1.02 * free and not table(name)[0].target.levels:
                print(
                    f"  Without them, but levelled along one factor: {_levelling(name, passes[1][0], seed)}"
                )
            yield f"{name}, {folds}: directions cost {held / free - 1:+.1%}, at most 2%", held <= 1.02 * free


def _levelling(name, free, seed):
    """If even that costs much, the rows go against the direction."""
    plain, by_factor = levelled_errors(name, free.folds, seed)
    return ", ".join(
        f"{factor} {errors.mean() / plain.mean() - 1:+.1%} ± {_ratio_error(errors, plain):.1%}"
        for factor, errors in by_factor.items()
    )


def generated_hazards(names, seed):
    """The worst fifth of a generated outcome is a hazard. Three draws, each tested on 3,000 more rows."""
    for name in [name for name in names if name in GENERATED]:
        losses = np.zeros(2)
        for draw in range(seed, seed + 3):
            definition, X, y = load_generated(name, ROWS + 3000, draw)
            held, y = definition.model_copy(update={"target": YES_OR_NO}), 1.0 * (y > np.quantile(y, 0.8))
            for side, own in enumerate([held, without_directions(held)]):
                predictor = build(own, as_samples(X[:ROWS], y[:ROWS]), draw).predictor
                losses[side] += _losses(y[ROWS:], predictor.predict(X[ROWS:]).probabilities).mean()
        cost = losses[0] / losses[1] - 1
        yield f"{name}, as a hazard: directions cost {cost:+.1%}, at most 2%", cost <= 0.02


def _alarms(runs):
    """Our recall, and everyone's false alarms at it. A peer's threshold is set in hindsight."""
    recalls = [r.passed[r.y > 0].mean() for r in runs]
    costs = {OURS: np.mean([r.passed[r.y == 0].mean() for r in runs])}
    for who in [who for who in runs[-1].estimates if who != OURS]:
        at_recall = []
        for one, recall in zip(runs, recalls, strict=True):
            false, true, _ = metrics.roc_curve(one.y > 0, 1 - one.estimates[who][:, 0])
            reached = np.searchsorted(true, recall - 1e-12)
            at_recall.append(
                np.interp(recall, true[reached - 1 : reached + 1], false[reached - 1 : reached + 1])
            )
        costs[who] = np.mean(at_recall)
    return np.mean(recalls), costs


def alarms(_names, seed):
    recall, costs = _alarms(shuffled_runs(RARE_EVENTS, seed))
    print(f"{RARE_EVENTS}, shuffled: recall {recall:.3f}; false alarms: {_line(costs)}")
    yield f"{RARE_EVENTS}: recall {recall:.3f} is at least 0.93", recall >= 0.93
    ours, best = costs.pop(OURS), min(costs.values())
    yield f"{RARE_EVENTS}: false alarms {ours:.3f} are no more than the best peer's {best:.3f}", ours <= best
    rows = np.arange(len(table(RARE_EVENTS)[2]))
    start = 2 * len(rows) // 3
    rolling = [
        (rows[:now], rows[now : now + REBUILD_EVERY]) for now in range(start, len(rows), REBUILD_EVERY)
    ]
    for title, folds in {"last third": [np.split(rows, [start])], "rolling forward": rolling}.items():
        later = [run(RARE_EVENTS, folds, seed, dated=True)]
        recall, costs = _alarms(later)
        print(f"{RARE_EVENTS}, {title}: recall {recall:.3f}; false alarms: {_line(costs)}")
        print(f"{RARE_EVENTS}, {title}, AUC: {_line(_figures(_auc, later, True))}")
    yield f"{RARE_EVENTS}: rolling forward, recall {recall:.3f} is at least 0.93", recall >= 0.93


def streaming(_names, seed):
    passes = shuffled_runs(RARE_EVENTS, seed), shuffled_runs(RARE_EVENTS, seed, streamed=True)
    whole, streamed = (_figures(_auc, runs, True)[OURS] for runs in passes)
    recall, costs = _alarms(passes[1])
    print(f"{RARE_EVENTS}, streamed: recall {recall:.3f}, false alarms {costs[OURS]:.3f}")
    yield (
        f"{RARE_EVENTS}: AUC {streamed:.3f} streamed is within 0.02 of {whole:.3f}",
        whole - streamed <= 0.02,
    )


def shuffled_labels(names, seed):
    rng = np.random.default_rng(seed)
    for name in names:
        definition, X, y = table(name)
        rows = rng.permutation(len(y))[:1000]
        shuffled = as_samples(X[rows], rng.permutation(y[rows]))
        evaluation = build(definition, shuffled, seed).report["evaluation"]
        title = "auc" if definition.target.levels else "r2"
        figure = evaluation["measures"][title]
        claim = (
            f"{name}: shuffled labels show no skill ({title} {figure['value']:.2f}, from {figure['low']:.2f})"
        )
        yield claim, not evaluation["skill"] and figure["low"] <= figure["baseline"]


def rebuild_time(_names, seed):
    """Two levels, so that every classifier takes part, the genetic search included."""
    definition = Definition(id="timed", features=[Feature(name=f"x{j}") for j in range(22)], target=YES_OR_NO)
    seconds = {}
    for rows in (200, 2500, 25_000):
        X, y = datasets.make_classification(
            rows, 22, n_informative=6, weights=[0.9], flip_y=0.05, random_state=seed
        )
        start = time.process_time()
        predictor = build(definition, as_samples(X, y.astype(np.float64)), seed).predictor
        seconds[rows] = time.process_time() - start
        print(f"{rows} × 22, generated: {seconds[rows]:.1f} s, {len(pickle.dumps(predictor)) / 1e6:.1f} MB")
    for rows, limit in {200: 10, 2500: 60, 25_000: 10 * seconds[2500]}.items():
        yield f"{rows} samples rebuild in {seconds[rows]:.1f} s, at most {limit:.0f}", seconds[rows] <= limit


PARTS = {
    part.__name__: part
    for part in (peers, directions, generated_hazards, alarms, streaming, shuffled_labels, rebuild_time)
}
