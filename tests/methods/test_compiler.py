import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, Matern, WhiteKernel
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier

from app.methods.compiled import Forest, Tree
from app.methods.compiler import compile_estimator, compile_trees

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def process(kernel, **options):
    return GaussianProcessRegressor(kernel, optimizer=None, alpha=1e-3, **options)


TREES = [
    ensemble.RandomForestClassifier(7),
    ensemble.RandomForestClassifier(7, min_samples_leaf=4, class_weight="balanced"),
    ensemble.RandomForestRegressor(7),
    ensemble.RandomForestRegressor(3, min_samples_split=1000),
    ensemble.ExtraTreesClassifier(7),
    ensemble.ExtraTreesRegressor(7),
    ensemble.GradientBoostingClassifier(n_estimators=5),
    ensemble.GradientBoostingRegressor(n_estimators=5, loss="huber"),
    ensemble.HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=3),
    ensemble.HistGradientBoostingRegressor(max_iter=5, min_samples_leaf=3, loss="absolute_error"),
]
OTHERS = [
    LogisticRegression(),
    LinearDiscriminantAnalysis(),
    LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"),
    Ridge(),
    RidgeCV(fit_intercept=False),
    process(None),
    process(ConstantKernel(2) * RBF([1, 2, 3, 4]) + WhiteKernel(0.1), normalize_y=True),
    *(process(WhiteKernel(0.1) + Matern(2, nu=nu) * 3, normalize_y=True) for nu in (0.5, 1.5, 2.5, np.inf)),
    process(Matern([1, 2, 3, 4])),
    SVR(),
    SVR(kernel="linear"),
    SVR(epsilon=1000),
    *(MLPClassifier((5, 3), a, max_iter=5) for a in ("relu", "tanh", "logistic", "identity")),
    make_pipeline(StandardScaler(), "passthrough", LogisticRegression()),
    make_pipeline(StandardScaler(with_mean=False), StandardScaler(with_std=False), SVR()),
    make_pipeline(StandardScaler(), ensemble.ExtraTreesClassifier(5)),
]


def fit(estimator, seed):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(80, 4)) * [1, 3, 0.2, 1]).round(seed + 1)
    y = X[:, 0] + np.sin(X[:, 1]) + rng.normal(size=80)
    if is_classifier(estimator):
        y = np.digitize(y, np.linspace(-1, 1, seed + 1))
    estimator = clone(estimator)
    estimator.set_params(**{name: seed for name in estimator.get_params() if name.endswith("random_state")})
    return estimator.fit(X, y), np.vstack([X, rng.normal(size=(500, 4)) * 3])


def expected(fitted, X):
    return fitted.predict_proba(X) if is_classifier(fitted) else fitted.predict(X)[:, None]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("estimator", TREES + OTHERS, ids=lambda e: type(e).__name__)
def test_a_program_equals_scikit_learn_whatever_rows_come_together(estimator, seed):
    fitted, X = fit(estimator, seed)
    program = pickle.loads(pickle.dumps(compile_estimator(fitted)))
    together = program(X)
    np.testing.assert_allclose(together, expected(fitted, X), rtol=1e-9, atol=1e-10)
    for size in (1, 7):
        apart = np.vstack([program(X[at : at + size]) for at in range(0, len(X), size)])
        np.testing.assert_array_equal(apart, together)
    assert program(X[:0]).shape == (0, together.shape[1])


def splits(fitted):
    if hasattr(fitted, "estimators_"):
        trees = [tree.tree_ for tree in np.ravel(np.array(fitted.estimators_, dtype=object))]
        return [(max(f, 0), t) for tree in trees for f, t in zip(tree.feature, tree.threshold, strict=True)]
    return [(n["feature_idx"], n["num_threshold"]) for ps in fitted._predictors for p in ps for n in p.nodes]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("estimator", TREES, ids=lambda e: type(e).__name__)
def test_values_on_and_around_a_threshold_go_the_same_way(estimator, seed):
    fitted, X = fit(estimator, seed)
    rows = []
    for index, (feature, threshold) in enumerate(splits(fitted)):
        single = np.float32(threshold)
        step = float(np.spacing(single))
        for centre in (threshold, *(float(single) + step * half / 2 for half in range(-2, 3))):
            for value in (np.nextafter(centre, -np.inf), centre, np.nextafter(centre, np.inf)):
                rows.append(X[index % 80].copy())
                rows[-1][feature] = value
    rows = np.array(rows)
    np.testing.assert_allclose(compile_estimator(fitted)(rows), expected(fitted, rows), atol=1e-10)


@pytest.mark.parametrize("count", [7, 10, 49, 200, 500])
def test_a_unanimous_forest_says_exactly_1(count):
    tree = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    assert compile_trees([tree] * count)([[0], [1]]).tolist() == [[1, 0], [0, 1]]


def test_zero_has_no_sign_at_a_threshold():
    tree = Tree(*np.array([[1, -1, -1], [2, -1, -1], [0, 0, 0]]), np.array([-0.0, 0, 0]), np.eye(3))
    assert Forest([tree], 1)([[-0.0], [0.0], [5e-324]]).argmax(axis=1).tolist() == [1, 1, 2]


def test_exponential_loss():
    fitted, X = fit(ensemble.GradientBoostingClassifier(loss="exponential", n_estimators=5), 0)
    np.testing.assert_allclose(compile_estimator(fitted)(X), fitted.predict_proba(X))


def test_a_list_of_trees_is_averaged():
    X = np.random.default_rng(0).normal(size=(60, 3))
    y = (X[:, 0] > X[:, 1]).astype(int)
    trees = [DecisionTreeClassifier(max_depth=2).fit(X[part::3], y[part::3]) for part in range(3)] * 701
    np.testing.assert_allclose(
        compile_trees(trees)(X), np.mean([t.predict_proba(X) for t in trees[:3]], axis=0)
    )
    with pytest.raises(ValueError, match="same classes"):
        compile_trees([trees[0], DecisionTreeClassifier().fit(X, y + 1)])


@pytest.mark.parametrize(
    "estimator",
    [
        KNeighborsRegressor(),
        SVR(kernel="poly"),
        process(DotProduct()),
        process(RBF() + RBF(2)),
        process(RBF() + ConstantKernel()),
        ensemble.GradientBoostingRegressor(init=Ridge(), n_estimators=2),
    ],
)
def test_what_has_no_compiled_form_is_refused(estimator):
    with pytest.raises(TypeError, match="no compiled form"):
        compile_estimator(fit(estimator, 0)[0])


@pytest.mark.parametrize("estimator", [TREES[0], Ridge(), SVR(), OTHERS[-1]])
def test_any_layout_is_taken_and_a_wrong_width_is_not(estimator):
    fitted, X = fit(estimator, 0)
    program = compile_estimator(fitted)
    frozen = X.copy()
    frozen.flags.writeable = False
    buffers = []
    stream = pickle.dumps(program, protocol=5, buffer_callback=buffers.append)
    read_only = pickle.loads(stream, buffers=[bytes(buffer) for buffer in buffers])
    for rows in (frozen, np.asfortranarray(X), X.repeat(2, axis=1)[:, ::2], X.tolist()):
        np.testing.assert_array_equal(read_only(rows), program(X))
    with pytest.raises(ValueError, match="number of columns"):
        program(X[:, :3])


def test_a_program_runs_without_scikit_learn():
    programs = [compile_estimator(fit(estimator, 0)[0]) for estimator in (TREES[0], SVR(), OTHERS[-3])]
    script = (
        "import pickle, sys\n"
        "for program in pickle.load(sys.stdin.buffer): program([[1, 2, 3, 4]])\n"
        "print({'sklearn', 'scipy.stats'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], input=pickle.dumps(programs), capture_output=True)
    assert done.stdout.strip() == b"set()", done.stderr
