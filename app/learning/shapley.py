"""Shapley contributions of any function, by sampled orders of the features."""

from collections.abc import Callable

import numpy as np

from app.methods.arrays import Floats, Ints

EVALUATIONS = 4096


def shapley(
    estimate: Callable[[Floats], Floats], x: Floats, background: Floats, used: Ints
) -> tuple[Floats, float]:
    """Each used feature's contribution, and the background's mean estimate. Together they sum to x's.

    Each walk starts at a background row and switches to x's values one feature at a time.
    """
    rng = np.random.default_rng(0)  # the same question gets the same explanation
    steps = len(used) + 1
    starts = np.repeat(background, max(1, EVALUATIONS // (len(background) * steps)), axis=0)
    turn = rng.permuted(np.tile(np.arange(len(used)), (len(starts), 1)), axis=1)
    turn[1::2] = len(used) - 1 - turn[:-1:2]  # an order and its reverse cancel much of the noise
    taken = np.zeros((len(starts), steps, len(x)), dtype=bool)
    taken[:, :, used] = turn[:, None, :] < np.arange(steps)[None, :, None]
    estimates = estimate(np.where(taken, x, starts[:, None, :]).reshape(-1, len(x))).reshape(
        len(starts), steps
    )
    contributions = np.take_along_axis(np.diff(estimates, axis=1), turn, axis=1).mean(axis=0)
    return contributions, float(estimates[:, 0].mean())
