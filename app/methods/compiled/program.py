"""What a program is, and the ways to put programs together."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from app.methods.arrays import Floats

# A chain takes this many rows at a time, which bounds the memory of its widest step.
BLOCK_ROWS = 256


def floats(values: ArrayLike) -> Floats:
    """A copy in the layout that the kernels take."""
    return np.array(values, dtype=np.float64, order="C")


class Program(ABC):
    """A picklable map from finite rows [n, d] to a new array [n, k]. No row affects another's result."""

    def __call__(self, X: ArrayLike) -> Floats:
        return self.run(np.ascontiguousarray(X, dtype=np.float64))

    @abstractmethod
    def run(self, X: Floats) -> Floats:
        """The same for rows that are already C-contiguous float64."""


class Chain(Program):
    """Each step takes the result of the one before."""

    def __init__(self, *steps: Program) -> None:
        self.steps: list[Program] = [
            part for step in steps for part in (step.steps if isinstance(step, Chain) else [step])
        ]

    def run(self, X: Floats) -> Floats:
        if len(X) > BLOCK_ROWS:
            return np.concatenate([self.run(X[at : at + BLOCK_ROWS]) for at in range(0, len(X), BLOCK_ROWS)])
        for step in self.steps:
            X = step.run(X)
        return X


class Sum(Program):
    """The weighted sum of several programs' results."""

    def __init__(self, programs: Sequence[Program], weights: Sequence[float]) -> None:
        self.terms = [(program, float(weight)) for program, weight in zip(programs, weights, strict=True)]

    def run(self, X: Floats) -> Floats:
        (first, weight), *others = self.terms
        total = first.run(X) * weight
        for program, weight in others:
            total += program.run(X) * weight
        return total


class Stack(Program):
    """Several programs' results side by side."""

    def __init__(self, programs: Sequence[Program]) -> None:
        self.programs = list(programs)

    def run(self, X: Floats) -> Floats:
        results = [program.run(X) for program in self.programs]
        return results[0] if len(results) == 1 else np.concatenate(results, axis=1)


class Switch(Program):
    """Each row goes to the branch whose index `router` gives it."""

    def __init__(self, router: Program, branches: Sequence[Program]) -> None:
        self.router, self.branches = router, list(branches)

    def run(self, X: Floats) -> Floats:
        route = self.router.run(X)[:, 0]
        taken = set(route.tolist())
        if len(taken) <= 1:
            return self.branches[int(taken.pop()) if taken else 0].run(X)
        groups = {int(branch): np.flatnonzero(route == branch) for branch in taken}
        results = np.concatenate([self.branches[branch].run(X[rows]) for branch, rows in groups.items()])
        in_order = np.empty_like(results)
        in_order[np.concatenate(list(groups.values()))] = results
        return in_order
