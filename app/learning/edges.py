"""Keeps a forecast rising past the samples' dangerous edge, where trees and ramps level off."""

import numpy as np

from app.methods.arrays import Floats
from app.methods.compiled import Affine, Chain, Link, Program, Sum


def steeper_past_the_edge(
    program: Program, X: Floats, directions: Floats, slopes: Floats, margin: float = 0.0
) -> Program:
    """Adds each of `slopes` that points toward danger, from its column's most dangerous value in `X` on.

    With a `margin`, it starts that share of the column's range farther out.
    """
    columns = np.flatnonzero(slopes * directions > 0)
    if not len(columns):
        return program
    toward_danger = np.diag(directions)[:, columns]
    reached = X @ toward_danger
    edges = reached.max(axis=0) + margin * np.ptp(reached, axis=0)
    excess = Chain(Affine(toward_danger, -edges), Link("relu"))
    return Sum([program, Chain(excess, Affine(np.abs(slopes[columns])[:, None]))], [1.0, 1.0])
