"""The benchmark's parts. Each prints its figures and yields (claim, whether it holds)."""

import pickle
import time
import warnings
from collections import defaultdict

import numpy as np
from sklearn import datasets, metrics

from app.learning.build import build
from app.terms.definition import Definition, Feature, Target
from benchmarks.accuracy.runs import OURS, SMALL, as_samples, run, shuffled_runs, table

RARE_EVENTS = "seismic_bumps"


def _auc(y, estimate, safe):
    if safe:
        return metrics.roc_auc_score(y > 0, 1 - estimate[:, 0])
    return np.mean([metrics.roc_auc_score(y == level, estimate[:, int(level)]) for level in np.unique(y)])


def _log_loss(y, estimate, _safe):
    """A floor spares the peers an infinite loss where they say 0."""
    return -np.log(estimate[np.arange(len(y)), y.astype(np.int64)].clip(min=1e-3)).mean()


def _mae(y, estimate, _safe):
    return metrics.mean_absolute_error(y, estimate[:, 0])


def _figures(measure, runs, safe):
    return {who: np.mean([measure(r.y, r.estimates[who], safe) for r in runs]) for who in runs[0].estimates}


def _standard_error(measure, runs, who, safe):
    rng = np.random.default_rng(0)
    draws = [(r, rng.integers(len(r.y), size=len(r.y))) for r in runs for _ in range(100)]
    with warnings.catch_warnings(action="ignore"):  # a draw without a safe sample has no AUC
        return np.nanstd([measure(r.y[rows], r.estimates[who][rows], safe) for r, rows in draws])


def _line(figures):
    return ", ".join(f"{who} {value:.4g}" for who, value in figures.items())


def peers(names, seed):
    leads = defaultdict(list)
    for name in names:
        definition, _, y = table(name)
        runs, safe = shuffled_runs(name, seed), definition.target.safe
        measures = {"AUC": _auc, "log loss": _log_loss} if definition.target.levels else {"MAE": _mae}
        for title, measure in measures.items():
            figures, sign = _figures(measure, runs, safe), 1 if title == "AUC" else -1
            print(f"{name}, {title}: {_line(figures)}")
            ours = figures.pop(OURS)
            best = max(figures, key=lambda who: sign * figures[who])
            slack = _standard_error(measure, runs, best, safe) if len(y) < SMALL else 0.03 * figures[best]
            claim = (
                f"{name}: {title} {ours:.4g} is within {slack:.2g} of {best}'s {figures[best]:.4g}, or better"
            )
            yield claim, sign * (figures[best] - ours) <= slack
            for who, value in figures.items():
                leads[who].append(sign * (ours - value) / max(ours, value))
        if runs[0].covered is not None:
            coverage = np.mean([r.covered for r in runs])
            print(f"{name}, coverage: {coverage:.3f}")
            if len(y) > SMALL:
                yield (
                    f"{name}: 90% intervals cover {coverage:.1%}, within 86 to 95%",
                    0.86 <= coverage <= 0.95,
                )
    for who, lead in leads.items():
        yield f"ahead of {who} on average: by {np.mean(lead):.1%}", np.mean(lead) > 0


def _alarms(runs):
    """Our recall, and everyone's false alarms at it. A peer's threshold is set in hindsight."""
    recalls = [r.passed[r.y > 0].mean() for r in runs]
    costs = {OURS: np.mean([r.passed[r.y == 0].mean() for r in runs])}
    for who in [who for who in runs[0].estimates if who != OURS]:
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
    later = [run(RARE_EVENTS, [np.split(rows, [2 * len(rows) // 3])], seed, dated=True)]
    recall, costs = _alarms(later)
    print(f"{RARE_EVENTS}, last third: recall {recall:.3f}; false alarms: {_line(costs)}")
    print(f"{RARE_EVENTS}, last third, AUC: {_line(_figures(_auc, later, True))}")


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
    target = Target(name="y", type="levels", levels=["no", "yes"], safe="no")
    definition = Definition(id="timed", features=[Feature(name=f"x{j}") for j in range(22)], target=target)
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


PARTS = {part.__name__: part for part in (peers, alarms, streaming, shuffled_labels, rebuild_time)}
