import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from app.learning.build import build
from app.learning.contest import Contender, winners
from app.learning.evaluation import evaluate
from app.learning.measures import HeldOutEstimates, losses, measure
from app.learning.trial import Trial
from tests.learning.tables import HAZARD, NUMBER, PLAIN, define, draw, samples


def trial_of(y):
    rows = np.arange(len(y))
    return Trial(rows, y, np.ones(len(y)), rows, rows, rows % 5, {}, {})


def contender(estimate, y, passed=None):
    return Contender((), None, HeldOutEstimates(estimate, passed), losses(estimate, y))


def test_measures_agree_with_scikit_learn_under_weights_and_ties():
    rng = np.random.default_rng(0)
    y, weight = rng.integers(3, size=200).astype(float), rng.integers(1, 5, 200).astype(float)
    p = rng.integers(1, 5, (200, 3)).astype(float)
    p /= p.sum(axis=1, keepdims=True)
    passed, by = p[:, 0] < 0.3, {"sample_weight": weight}
    found = measure(weight[None], HeldOutEstimates(p, passed), y)
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(y > 0, 1 - p[:, 0], **by))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(y, p, **by))
    assert found["missed"] == pytest.approx(1 - metrics.recall_score(y > 0, passed, **by))
    assert found["sauc"] == pytest.approx(metrics.balanced_accuracy_score(y > 0, passed, **by))
    one_against_rest = metrics.roc_auc_score(y, p, multi_class="ovr", **by)
    assert measure(weight[None], HeldOutEstimates(p), y)["auc"] == pytest.approx(one_against_rest)
    found = measure(weight[None], HeldOutEstimates(p[:, :1]), y)
    assert found["r2"] == pytest.approx(metrics.r2_score(y, p[:, 0], **by))
    assert found["mae"] == pytest.approx(metrics.mean_absolute_error(y, p[:, 0], **by))


def test_picking_the_luckiest_of_equal_methods_does_not_flatter_the_figure():
    names = ["random_forest", "extra_trees", "boosting", "linear", "gaussian_process"]
    rng, y, figures = np.random.default_rng(0), np.zeros(30), []
    for seed in range(60):
        field = {name: contender(rng.normal(size=(30, 1)), y) for name in names}
        winner = winners(trial_of(y), field, np.ones((1, 30)))[0]
        figures.append(evaluate(trial_of(y), field, winner, seed)["measures"]["mae"])
    truth = np.sqrt(2 / np.pi)
    assert np.mean([figure["uncorrected"] for figure in figures]) < truth - 0.1
    assert np.mean([figure["value"] for figure in figures]) == pytest.approx(truth, abs=0.04)


def test_missing_no_hazard_still_has_the_exact_binomial_interval():
    y = np.repeat([0.0, 1.0], [30, 12])
    field = {"linear": contender(np.c_[0.9 - 0.8 * y, 0.1 + 0.8 * y], y, y > 0)}
    missed = evaluate(trial_of(y), field, "linear", 0)["measures"]["missed"]
    assert (missed["value"], missed["low"]) == (0, 0)
    assert missed["high"] == pytest.approx(stats.binomtest(0, 12).proportion_ci().high)


@pytest.mark.parametrize(
    ("errors", "winner"),
    [
        ({"linear": 1.0, "model_tree": 1.001}, "model_tree"),
        ({"linear": 1.0, "model_tree": 1.05}, "linear"),
        ({"linear": 0.9, "blend": 1.0}, "linear"),
    ],
)
def test_the_best_score_wins_and_the_paper_wins_a_tie(errors, winner):
    y = np.zeros(40)
    field = {name: contender(np.full((40, 1), error), y) for name, error in errors.items()}
    assert winners(trial_of(y), field, np.ones((1, 40))) == [winner]


def test_a_lead_within_the_noise_does_not_displace_the_blend():
    y, uneven = np.zeros(40), np.tile([0.0, 1.9], 20)[:, None]
    field = {"linear": contender(uneven, y), "blend": contender(np.ones((40, 1)), y)}
    assert winners(trial_of(y), field, np.ones((1, 40))) == ["blend"]


@pytest.mark.parametrize("target", [HAZARD, PLAIN, NUMBER], ids=["hazard", "plain", "number"])
def test_shuffled_labels_show_no_skill_even_when_every_sample_has_copies(target):
    X, y = draw(target, 80)
    definition = define(target, methods=["extra_trees", "linear", "blend"])
    assert build(definition, samples(X, y), 0).report["evaluation"]["skill"]
    y = np.random.default_rng(1).permutation(y)
    copied = samples(np.vstack([X, X, X * 1.001]), np.tile(y, 3))
    evaluation = build(definition, copied, 0).report["evaluation"]
    figure = evaluation["measures"]["r2" if target is NUMBER else "auc"]
    assert not evaluation["skill"]
    assert figure["low"] <= figure["baseline"]


def test_dated_samples_are_tested_forward_so_a_changing_mine_is_not_flattered():
    rng = np.random.default_rng(0)
    day = np.arange(300.0)
    X, y = np.c_[day, rng.normal(size=(300, 3))], day // 25 % 2
    definition = define(
        methods=[{"name": "extra_trees", "params": {"n_estimators": 20, "max_features": 1.0}}]
    )
    shuffled, forward = (
        build(definition, samples(X, y, observed_at=t), 0).report["evaluation"] for t in (None, day)
    )
    assert (shuffled["scheme"], shuffled["skill"]) == ("shuffled", True)
    assert (forward["scheme"], forward["skill"], forward["cases"]) == ("forward", False, 200)


def test_the_confusion_matrix_counts_the_labels_that_would_be_given():
    X, y = draw(HAZARD, 200)
    report = build(define(), samples(X, y), 0).report
    (safe, false_alarms), (missed, caught) = report["evaluation"]["confusion"]["counts"]
    assert missed + caught == y.sum() == report["alarm"]["hazards"]
    assert report["alarm"]["missed"] == pytest.approx(missed / y.sum())
    assert report["alarm"]["false_alarms"] == pytest.approx(false_alarms / (safe + false_alarms))
    curve = report["alarm"]["curve"]
    assert all(point["missed"] <= point["miss_rate"] or point["threshold"] == 0.5 for point in curve)
    assert curve[0]["false_alarms"] > curve[-1]["false_alarms"]
