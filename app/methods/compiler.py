"""Fitted estimators to compiled programs that give the same results."""

from collections.abc import Sequence
from functools import singledispatch
from typing import Any

import numpy as np
from sklearn import ensemble, gaussian_process, linear_model, svm
from sklearn.base import is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.gaussian_process import kernels
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from app.methods.compiled import Affine, Chain, Distances, Forest, Link, Program, Scale, Softmax, Stack, Tree


@singledispatch
def compile_estimator(fitted: Any) -> Program:
    """A classifier's `predict_proba`, a regressor's `predict` as one column, or a scaler's `transform`."""
    program = getattr(fitted, "program_", None)
    if not isinstance(program, Program):
        raise TypeError(f"{type(fitted).__name__} is not fitted, or has no compiled form")
    return program


def compile_trees(trees: Sequence[Any]) -> Program:
    """The mean of fitted scikit-learn trees. Classifiers must all have the same `classes_`."""
    if is_classifier(trees[0]) and any(not np.array_equal(t.classes_, trees[0].classes_) for t in trees):
        raise ValueError("the trees of a forest must have the same classes")
    return _sum_of_trees(trees, len(trees))


def probabilities(scores: Program, columns: int) -> Program:
    """Softmax of the scores. A single column is the log odds of the second of two classes."""
    return Chain(scores, Affine([[0.0, 1.0]]), Softmax()) if columns == 1 else Chain(scores, Softmax())


def tree_of(fitted: Any) -> Tree:
    t = fitted.tree_
    return Tree(t.children_left, t.children_right, t.feature, t.threshold, t.value.reshape(t.node_count, -1))


def _sum_of_trees(trees: Sequence[Any], divisor: float) -> Program:
    return Forest([tree_of(tree) for tree in trees], trees[0].n_features_in_, divisor, float32=True)


@compile_estimator.register(ensemble.RandomForestClassifier)
@compile_estimator.register(ensemble.RandomForestRegressor)
@compile_estimator.register(ensemble.ExtraTreesClassifier)
@compile_estimator.register(ensemble.ExtraTreesRegressor)
def _forest(fitted: Any) -> Program:
    return compile_trees(fitted.estimators_)


def _boosted(fitted: Any, forests: Sequence[Program], sharpness: float = 1.0) -> Program:
    """One forest for each score, plus the starting score. That is found by comparing outputs at 0."""
    scores = forests[0] if len(forests) == 1 else Stack(forests)
    origin = np.zeros((1, fitted.n_features_in_))
    own = fitted.decision_function(origin) if is_classifier(fitted) else fitted.predict(origin)
    scores = Chain(scores, Scale(scores(origin)[0] - own.ravel(), 1 / sharpness))
    return probabilities(scores, len(forests)) if is_classifier(fitted) else scores


@compile_estimator.register(ensemble.GradientBoostingClassifier)
@compile_estimator.register(ensemble.GradientBoostingRegressor)
def _gradient_boosting(fitted: Any) -> Program:
    if fitted.init not in (None, "zero"):
        raise TypeError("boosting that starts from another estimator has no compiled form")
    divisor = 1 / fitted.learning_rate if fitted.learning_rate else np.inf
    forests = [_sum_of_trees(trees, divisor) for trees in fitted.estimators_.T]
    return _boosted(fitted, forests, sharpness=2.0 if fitted.loss == "exponential" else 1.0)


@compile_estimator.register(ensemble.HistGradientBoostingClassifier)
@compile_estimator.register(ensemble.HistGradientBoostingRegressor)
def _histogram_boosting(fitted: Any) -> Program:
    if fitted.is_categorical_ is not None or fitted.loss in ("poisson", "gamma"):
        raise TypeError("boosting with categorical splits or a log link has no compiled form")
    # scikit-learn has no public way to these trees.
    by_score = zip(*fitted._predictors, strict=True)
    width = fitted.n_features_in_
    return _boosted(
        fitted, [Forest([_histogram_tree(one.nodes) for one in trees], width) for trees in by_score]
    )


def _histogram_tree(nodes: Any) -> Tree:
    left = np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int64))
    return Tree(left, nodes["right"], nodes["feature_idx"], nodes["num_threshold"], nodes["value"][:, None])


@compile_estimator.register(linear_model.LogisticRegression)
@compile_estimator.register(LinearDiscriminantAnalysis)
def _linear_classifier(fitted: Any) -> Program:
    return probabilities(Affine(fitted.coef_.T, fitted.intercept_), len(fitted.coef_))


@compile_estimator.register(linear_model.Ridge)
@compile_estimator.register(linear_model.RidgeCV)
def _linear_regressor(fitted: Any) -> Program:
    return Affine(np.atleast_2d(fitted.coef_).T, fitted.intercept_)


def _covariance(kernel: Any) -> tuple[float, list[Any]]:
    """A kernel between new and training rows, as a constant times other kernels. White noise is 0 there."""
    if isinstance(kernel, kernels.WhiteKernel):
        return 0.0, []
    if isinstance(kernel, kernels.ConstantKernel):
        return kernel.constant_value, []
    if isinstance(kernel, kernels.KernelOperator):
        (a, first), (b, second) = _covariance(kernel.k1), _covariance(kernel.k2)
        if isinstance(kernel, kernels.Product):
            return a * b, first + second
        if a == 0 or b == 0:
            return (a, first) if a else (b, second)
    return 1.0, [kernel]


@compile_estimator.register(gaussian_process.GaussianProcessRegressor)
def _gaussian_process(fitted: Any) -> Program:
    constant, shapes = _covariance(fitted.kernel_)
    if len(shapes) != 1 or not isinstance(shapes[0], kernels.RBF):  # Matern is a kind of RBF
        raise TypeError(f"the kernel {fitted.kernel_} has no compiled form")
    weights, nu = np.squeeze(shapes[0].length_scale) ** -2.0, getattr(shapes[0], "nu", np.inf)
    if nu == np.inf:
        similarity = Chain(Distances(fitted.X_train_, -weights / 2), Link("exp"))
    else:
        similarity = Chain(Distances(fitted.X_train_, weights), Link(f"matern {nu}"))
    # scikit-learn has no public way to the target's scaling.
    coefficients = constant * fitted.alpha_.reshape(len(fitted.X_train_), -1) * fitted._y_train_std
    return Chain(similarity, Affine(coefficients, fitted._y_train_mean))


@compile_estimator.register(svm.SVR)
def _support_vectors(fitted: Any) -> Program:
    if fitted.kernel == "linear":
        return Affine(fitted.coef_.T, fitted.intercept_)
    if fitted.kernel != "rbf":
        raise TypeError(f"the kernel {fitted.kernel!r} has no compiled form")
    # scikit-learn has no public way to the number that gamma="scale" came to.
    distances = Distances(fitted.support_vectors_, -fitted._gamma)
    return Chain(distances, Link("exp"), Affine(fitted.dual_coef_.T, fitted.intercept_))


@compile_estimator.register(MLPClassifier)
def _network(fitted: Any) -> Program:
    steps: list[Program] = []
    for weights, bias in zip(fitted.coefs_, fitted.intercepts_, strict=True):
        if steps and fitted.activation != "identity":
            steps.append(Link(fitted.activation))
        steps.append(Affine(weights, bias))
    return probabilities(Chain(*steps), fitted.n_outputs_)


@compile_estimator.register(StandardScaler)
def _scaler(fitted: Any) -> Program:
    shift = fitted.mean_ if fitted.with_mean else np.zeros(fitted.n_features_in_)
    return Scale(shift, fitted.scale_ if fitted.with_std else 1.0)


@compile_estimator.register(Pipeline)
def _pipeline(fitted: Any) -> Program:
    return Chain(*(compile_estimator(step) for _, step in fitted.steps if step not in (None, "passthrough")))
