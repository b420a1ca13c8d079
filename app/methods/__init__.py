"""The five papers as scikit-learn estimators.

They load on first use, so that running a compiled program does not import scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from app.methods.adaptive_selection import AdaptiveSelection
    from app.methods.boundary_ensemble import BoundaryEnsemble
    from app.methods.factor_forest import FactorForest
    from app.methods.model_tree import ModelTree
    from app.methods.weighted_bayes import WeightedBayes

__all__ = ["AdaptiveSelection", "BoundaryEnsemble", "FactorForest", "ModelTree", "WeightedBayes"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in name).lstrip("_")
    return getattr(import_module(f"{__name__}.{module}"), name)
