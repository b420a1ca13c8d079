"""What the five estimators share: validation of parameters and input, scaling, and running `program_`."""

from collections.abc import Collection, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier
from sklearn.utils import check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from app.methods.arrays import Bools, Floats, Ints
from app.methods.compiled import Program, Scale

Report = dict[str, Any]
Seed = int | np.random.RandomState | None

# Scaled values are held within this, so that no square of one overflows.
FARTHEST = 1e6


def is_number(value: object, low: float, high: float, kind: type = Real) -> bool:
    number: Any = value
    return isinstance(value, kind) and not isinstance(value, bool) and bool(low <= number <= high)


class PaperEstimator(BaseEstimator):
    program_: Program

    def check_params(self) -> None:
        """Raise ValueError for a bad parameter, without fitting."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """X is finite. Rows of weight 0 are left out."""
        self.check_params()
        rows, outcomes = validate_data(self, X, y, dtype=np.float64, y_numeric=not is_classifier(self))
        weight = np.ones(len(rows))
        if sample_weight is not None:
            weight = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
            check_consistent_length(rows, weight)
            if weight.ndim != 1 or weight.min() < 0 or not weight.any():
                raise ValueError("sample_weight needs one weight a row, none negative and not all zero")
        counted = weight > 0
        self.program_ = self._fit(rows[counted], self._encode(outcomes[counted]), weight[counted])
        return self

    def report(self, feature_names: Sequence[str]) -> Report:
        """The paper's tables and pictures as plain JSON. docs/methods.md lists the keys."""
        check_is_fitted(self)
        if len(feature_names) != self.n_features_in_:
            raise ValueError(f"there are {self.n_features_in_} features, but {len(feature_names)} names")
        return self._report([str(name) for name in feature_names])

    def _encode(self, y: NDArray[Any]) -> NDArray[Any]:
        return y.astype(np.float64)

    def _fit(self, X: Floats, y: NDArray[Any], weight: Floats) -> Program:
        raise NotImplementedError

    def _report(self, names: list[str]) -> Report:
        raise NotImplementedError

    def _run(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.program_(validate_data(self, X, dtype=np.float64, reset=False))

    def _check_number(
        self, name: str, low: float, high: float, *, whole: bool = False, optional: bool = False
    ) -> None:
        value = getattr(self, name)
        if not (optional and value is None) and not is_number(value, low, high, Integral if whole else Real):
            kind = "a whole number" if whole else "a number"
            raise ValueError(f"{name} must be {kind} from {low:,} to {high:,}, not {value!r:.60}")

    def _check_choice(self, name: str, choices: Collection[str]) -> None:
        value = getattr(self, name)
        if not isinstance(value, str) or value not in choices:
            raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r:.60}")

    def _check_seed(self) -> None:
        if not isinstance(self.random_state, np.random.RandomState):
            self._check_number("random_state", 0, 2**32 - 1, whole=True, optional=True)

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))


class PaperClassifier(ClassifierMixin, PaperEstimator):
    def _encode(self, y: NDArray[Any]) -> Ints:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("the samples have only one class, and at least two are needed to learn from")
        return codes

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self._run(X)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])


def varying(X: Floats) -> Bools:
    varies = np.ptp(X, axis=0) > 0
    if not varies.any():
        raise ValueError("no feature varies, so nothing tells the classes apart")
    return np.asarray(varies)


def z_scores(X: Floats, weight: Floats) -> Scale:
    """The weighted z-score. A constant column becomes 0, whatever it later holds."""
    mean = np.average(X, axis=0, weights=weight)
    reach = np.where(np.ptp(X, axis=0) > 0, np.abs(X - mean).max(axis=0), np.inf)
    spread = np.sqrt(np.average(((X - mean) / reach) ** 2, axis=0, weights=weight))  # tiny squares survive
    spread = np.where(spread > 0, spread, 1.0) * reach
    return Scale(mean, np.maximum(spread, np.finfo(np.float64).smallest_subnormal), FARTHEST)


def thin_out(y: Ints, weight: Floats, limit: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Subsample to about `limit` rows. Rare classes are kept whole, and weights keep each class's total."""
    if len(y) <= limit:
        return np.arange(len(y)), weight
    counts = np.bincount(y)
    kept: list[Ints] = []
    for done, level in enumerate(np.argsort(counts, kind="stable")):
        room = (limit - sum(map(len, kept))) // (len(counts) - done)
        kept.append(rng.permutation(np.flatnonzero(y == level))[: max(room, 2)])
    rows = np.sort(np.concatenate(kept))
    return rows, weight[rows] * (np.bincount(y, weight) / np.bincount(y[rows], weight[rows]))[y[rows]]


def balanced(y: Ints, weight: Floats) -> Floats:
    """Weights that sum to 1 and give each class the same share."""
    totals = np.bincount(y, weight)
    return np.asarray(weight / totals[y] / np.count_nonzero(totals))


def deal_folds(y: NDArray[Any], folds: int, rng: np.random.Generator) -> Ints:
    """Each row's fold. Rows are dealt in order of outcome, so that every fold has all outcomes."""
    fold = np.empty(len(y), np.intp)
    fold[np.lexsort([rng.random(len(y)), y])] = np.arange(len(y)) % folds
    return fold
