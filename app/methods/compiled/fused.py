"""Several programs in one compiled call. On a single row, each call from Python costs more than its work.

numba's cache does not notice a change to a kernel of another file. After changing one, touch this file.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from app.methods.arrays import Floats, Ints
from app.methods.compiled.dense import Affine, Ramps, Scale, Steps, _affine, _ramps, _scale, _steps
from app.methods.compiled.jit import MATRIX, VECTOR, array, kernel
from app.methods.compiled.program import Chain, Program, Stack, Sum
from app.methods.compiled.trees import Forest, _walk

SCALE, AFFINE, RAMPS, STEPS, FOREST, BESIDE, ADD = range(7)
TABLE = array("int64", 2)


@kernel(MATRIX, MATRIX, TABLE, TABLE, VECTOR, array("int64"))
def _run(first: Floats, second: Floats, calls: Ints, places: Ints, numbers: Floats, outputs: Ints) -> Floats:
    def vector(at: int) -> Floats:
        return numbers[places[at, 0] : places[at, 0] + places[at, 1] * places[at, 2]]

    def matrix(at: int) -> Floats:
        return vector(at).reshape(places[at, 1], places[at, 2])

    def number(at: int) -> float:
        return float(numbers[places[at, 0]])

    results = [first.copy(), second.copy()]
    for call in range(len(calls)):
        kind, X, other, at = calls[call, 0], results[calls[call, 1]], calls[call, 2], calls[call, 3]
        if kind == SCALE:
            results.append(_scale(X, vector(at), vector(at + 1), number(at + 2)))
        elif kind == AFFINE:
            results.append(_affine(X, matrix(at), vector(at + 1)))
        elif kind == RAMPS:
            results.append(_ramps(X, matrix(at), vector(at + 1), matrix(at + 2), vector(at + 3)))
        elif kind == STEPS:
            results.append(_steps(X, int(number(at))))
        elif kind == FOREST:
            roots, nodes = matrix(at + 1).view(np.uint64), vector(at + 2).view(np.uint64)
            results.append(_walk(X, int(number(at)), roots, nodes, matrix(at + 3), number(at + 4)))
        elif kind == BESIDE:
            results.append(np.concatenate((X, results[other]), axis=1))
        else:
            results.append(X * number(at) + results[other] * number(at + 1))
    out = np.empty((len(outputs), len(first), results[outputs[0]].shape[1]))
    for program in range(len(outputs)):
        result = results[outputs[program]]
        for row in range(len(first)):
            for column in range(out.shape[2]):
                out[program, row, column] = result[row, column]
    return out


class NotFusable(Exception):
    """The program has a part that only runs on its own."""


class Fused:
    """Programs of one output width. Each reads the first (0) or the second (1) of two inputs."""

    def __init__(self, programs: Sequence[tuple[Program, int]]) -> None:
        script = _Script()
        self.outputs = np.array([script.write(program, int(source)) for program, source in programs])
        self.calls = np.array(script.calls)
        starts = np.cumsum([0, *(part.size for part in script.arrays)])[:-1]
        self.places = np.column_stack([starts, [part.shape for part in script.arrays]])
        self.numbers = np.concatenate([part.ravel() for part in script.arrays])

    def run(self, first: Floats, second: Floats) -> Floats:
        """[program, row, column]"""
        return _run(first, second, self.calls, self.places, self.numbers, self.outputs)


class _Script:
    """Calls of kernels, with their arrays. Results are numbered in order, after the two inputs."""

    def __init__(self) -> None:
        self.calls: list[tuple[int, int, int, int]] = []
        self.arrays: list[Floats] = []

    def write(self, program: Program, source: int) -> int:
        """Add the calls that run the program on the result `source`, and give the number of its own."""
        match program:
            case Scale():
                return self._call(SCALE, source, program.shift, program.scale, program.limit)
            case Affine():
                return self._call(AFFINE, source, program.weights, program.bias)
            case Ramps():
                return self._call(
                    RAMPS, source, program.slopes, program.offsets, program.weights, program.bias
                )
            case Steps():
                return self._call(STEPS, source, program.log_odds)
            case Forest():
                roots, nodes = program.roots.view(np.float64), program.nodes.view(np.float64)
                return self._call(
                    FOREST, source, program.width, roots, nodes, program.values, program.divisor
                )
            case Chain():
                for step in program.steps:
                    source = self.write(step, source)
                return source
            case Stack():
                whole, *others = [self.write(part, source) for part in program.programs]
                for other in others:
                    whole = self._call(BESIDE, whole, other=other)
                return whole
            case Sum(terms=[(one, weight), (another, its_weight)]):
                whole, other = self.write(one, source), self.write(another, source)
                return self._call(ADD, whole, weight, its_weight, other=other)
        raise NotFusable

    def _call(self, kind: int, source: int, *arrays: ArrayLike, other: int = 0) -> int:
        self.calls.append((kind, source, other, len(self.arrays)))
        self.arrays += [np.atleast_2d(np.asarray(part, dtype=np.float64)) for part in arrays]
        return len(self.calls) + 1
