"""Finds a sample's most similar neighbour without visiting the whole store.

Samples lie in blocks of near neighbours, each with a bounding box. A box bounds the similarity of
everything in it, so most blocks are passed over. Whether any sample reaches the threshold is decided
exactly; below the threshold, a large store reports the best of the most promising blocks.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from app.methods.arrays import Bools, Floats, Ints

Points = NDArray[np.float32]

BLOCK = 64
SPARE_VISITS = 32
"""Blocks that are searched for the nearest sample. The rest are searched only for one past the threshold."""
_ROUNDING = 1e-6


class Blocks:
    def __init__(self, weights: Floats, discrete: Bools, tolerance: float, capacity: int) -> None:
        count, width = capacity // BLOCK + 1, len(weights)
        self._weights, self._discrete, self._tolerance = weights.astype(np.float32), discrete, tolerance
        self._points = np.ones((count, width, BLOCK), dtype=np.float32)
        self._outcomes = np.zeros(count * BLOCK)
        self._positions = np.zeros(count * BLOCK, dtype=np.int64)
        self._boxes = np.ones((2, width, count), dtype=np.float32)
        self._outcome_boxes = np.zeros((2, count))
        self._size = 0

    def add(self, points: Points, outcomes: Floats, positions: Ints) -> None:
        order = self._neighbourly_order(points, outcomes)
        self._take(points[order], outcomes[order], positions[order], np.inf)

    def admit(
        self, points: Points, outcomes: Floats, first: int, threshold: float
    ) -> tuple[Bools, Ints, Floats]:
        """Add each point that is unlike all earlier ones.

        Returns, for each point, whether it was added, its nearest neighbour, and their similarity.
        """
        return self._take(points, outcomes, np.arange(first, first + len(points)), threshold - _ROUNDING)

    def _take(
        self, points: Points, outcomes: Floats, positions: Ints, threshold: float
    ) -> tuple[Bools, Ints, Floats]:
        nearest, similarity = np.full(len(points), -1), np.zeros(len(points))
        self._size = _take(
            (np.array(points, order="C"), np.array(outcomes, dtype=np.float64), positions),
            (self._points, self._outcomes, self._positions, self._boxes, self._outcome_boxes),
            (self._weights, self._discrete, float(self._tolerance), float(threshold)),
            self._size,
            nearest,
            similarity,
        )
        return (nearest < 0) | (similarity < threshold), nearest, similarity.clip(max=1)

    def _neighbourly_order(self, points: Points, outcomes: Floats) -> Ints:
        """The leaves of a k-d tree from left to right, after a first cut by outcome."""
        order = np.argsort(outcomes, kind="stable")
        if len(order) <= BLOCK:
            return order
        apart = (
            np.where(self._discrete, 4 * points, np.log(points.clip(min=1e-30)).clip(-4, 4)) * self._weights
        )
        band = outcomes[order] // (4 * self._tolerance) if self._tolerance else outcomes[order]
        if np.isinf(self._tolerance):
            band[:] = 0
        for part in np.split(order, np.flatnonzero(np.diff(band)) + 1):
            _sort_into_leaves(apart, part)
        return order


@njit(cache=True, nogil=True)
def _sort_into_leaves(apart: Points, order: Ints) -> None:
    spans = [(0, len(order))]
    while spans:
        start, stop = spans.pop()
        if stop - start <= BLOCK:
            continue
        axis, widest, step = 0, -1.0, (stop - start) // 32
        for i in range(apart.shape[1]):
            total, squares = 0.0, 0.0
            for j in range(32):
                value = apart[order[start + j * step], i]
                total += value
                squares += value * value
            spread = squares - total * total / 32
            if spread > widest:
                axis, widest = i, spread
        middle = start + ((stop - start + BLOCK - 1) // BLOCK // 2) * BLOCK
        low, high = start, stop - 1
        while low < high:  # Hoare's selection
            pivot, left, right = apart[order[middle], axis], low, high
            while left <= right:
                while apart[order[left], axis] < pivot:
                    left += 1
                while apart[order[right], axis] > pivot:
                    right -= 1
                if left <= right:
                    order[left], order[right] = order[right], order[left]
                    left, right = left + 1, right - 1
            low, high = (left if right < middle else low), (right if middle < left else high)
        spans.append((start, middle))
        spans.append((middle, stop))


@njit(cache=True, nogil=True, fastmath={"nnan", "nsz"}, error_model="numpy")
def _likeness(
    point: Points, weights: Points, discrete: Bools, low: Points, high: Points, totals: Points, needed: float
) -> bool:
    """Write to `totals` the highest similarity that each box could hold. A sample is a box of no width.

    Returns False, leaving `totals` unfinished, as soon as no box can reach `needed`.
    """
    totals[:] = 0
    left = 1.0 + _ROUNDING
    for i in range(len(point)):
        value, weight = point[i], weights[i]
        if discrete[i]:
            for j in range(len(totals)):
                totals[j] += weight * np.float32((low[i, j] <= value) & (value <= high[i, j]))
        else:
            for j in range(len(totals)):
                closest = min(max(value, low[i, j]), high[i, j])
                totals[j] += weight * (min(value, closest) / max(value, closest))
        left -= weight
        if left < needed and i % 2:
            least, hopeful = np.float32(needed - left), 0
            for j in range(len(totals)):
                hopeful += totals[j] >= least
            if not hopeful:
                return False
    return True


@njit(cache=True, nogil=True)
def _take(
    new: tuple[Points, Floats, Ints],
    stored: tuple[Points, Floats, Ints, Points, Floats],
    rule: tuple[Points, Bools, float, float],
    size: int,
    nearest: Ints,
    similarity: Floats,
) -> int:
    """Search for each new point, and store it if nothing reaches the threshold (infinite: no search)."""
    new_points, new_outcomes, new_positions = new
    points, outcomes, positions, boxes, outcome_boxes = stored
    weights, discrete, tolerance, threshold = rule
    all_bounds, totals = np.empty(len(points), dtype=np.float32), np.empty(BLOCK, dtype=np.float32)
    for row in range(len(new_points)):
        point, outcome, best = new_points[row], new_outcomes[row], -1.0
        if size and threshold < np.inf:
            bounds = all_bounds[: (size + BLOCK - 1) // BLOCK]
            _likeness(point, weights, discrete, boxes[0], boxes[1], bounds, 0.0)
            first, spare = 0, SPARE_VISITS
            for block in range(len(bounds)):
                if not outcome_boxes[0, block] - tolerance <= outcome <= outcome_boxes[1, block] + tolerance:
                    bounds[block] = -1
                if bounds[block] > bounds[first]:
                    first = block
            for turn in range(len(bounds)):  # outwards from the best block, as its neighbours lie beside it
                block = first + (turn + 1) // 2 * (1 if turn % 2 else -1)
                block += len(bounds) * (int(block < 0) - int(block >= len(bounds)))
                if bounds[block] <= best or (bounds[block] < threshold and spare <= 0):
                    continue
                needed, spare = best if spare > 0 else max(best, threshold), spare - 1
                if not _likeness(point, weights, discrete, points[block], points[block], totals, needed):
                    continue
                for j in range(min(BLOCK, size - block * BLOCK)):
                    if totals[j] > best and abs(outcomes[block * BLOCK + j] - outcome) <= tolerance:
                        best, nearest[row] = totals[j], positions[block * BLOCK + j]
            similarity[row] = max(best, 0.0)
        if best < threshold:
            block, slot = divmod(size, BLOCK)
            for i in range(len(point)):
                points[block, i, slot] = point[i]
                boxes[0, i, block] = min(boxes[0, i, block], point[i]) if slot else point[i]
                boxes[1, i, block] = max(boxes[1, i, block], point[i]) if slot else point[i]
            outcome_boxes[0, block] = min(outcome_boxes[0, block], outcome) if slot else outcome
            outcome_boxes[1, block] = max(outcome_boxes[1, block], outcome) if slot else outcome
            outcomes[size], positions[size] = outcome, new_positions[row]
            size += 1
    return size
