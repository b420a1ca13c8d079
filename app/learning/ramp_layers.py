"""A layer of lines and ramps that keeps to its inputs' directions, in the form in which it is tuned.

Rows are columns here, since numpy is quick only along a long axis.
"""

from typing import NamedTuple

import numpy as np

from app.methods.arrays import Floats
from app.methods.compiled import Ramps


class Layer(NamedTuple):
    """No amount is negative, and the other weights have the sign of their input's direction.

    A ramp may lean against a direction. Its slope is at most 1, so a line makes up for all that it can fall.
    The last input is always 1, and its weights are the biases and offsets.
    """

    lines: Floats
    """[input, output]"""
    amounts: Floats
    """[ramp, output]"""
    slopes: Floats
    """[input, ramp]"""
    against: Floats
    """[input, ramp]: what is taken off `slopes`, and made up for."""

    def in_effect(self) -> tuple[Floats, Floats]:
        """The lines and the slopes."""
        return self.lines + self.against @ self.amounts, self.slopes - self.against

    def bounds(self, directions: Floats) -> tuple["Layer", "Layer"]:
        """Each weight's lowest and highest value."""
        sides = np.r_[directions, 0][:, None]
        low, high = np.where(sides > 0, 0, -np.inf), np.where(sides < 0, 0, np.inf)
        return (
            self.filled(low, 0, low, np.where(sides < 0, -np.inf, 0)),
            self.filled(high, np.inf, high, np.where(sides > 0, np.inf, 0)),
        )

    def filled(self, *values: Floats | float) -> "Layer":
        """A layer of the same shapes."""
        return Layer(*(np.full(own.shape, value) for own, value in zip(self, values, strict=True)))

    def compiled(self) -> Ramps:
        lines, slopes = self.in_effect()
        return Ramps(slopes[:-1], slopes[-1], np.r_[lines[:-1], self.amounts], lines[-1])


class Pass:
    """What a layer makes of [input, row]."""

    def __init__(self, layer: Layer, inputs: Floats) -> None:
        self.layer, self.inputs = layer, inputs
        self.lines, self.slopes = layer.in_effect()
        self.height, self.steepness = ramp(self.slopes.T @ inputs)
        self.outputs = self.lines.T @ inputs + layer.amounts.T @ self.height

    def gradients(self, pull: Floats) -> tuple[Layer, Floats]:
        """Those of the weights and of the inputs, from that of the outputs."""
        amounts, against = self.layer.amounts, self.layer.against
        on_ramps = np.dot(amounts, pull) * self.steepness
        lines, slopes = self.inputs @ pull.T, self.inputs @ on_ramps.T
        weights = Layer(lines, self.height @ pull.T + against.T @ lines, slopes, lines @ amounts.T - slopes)
        return weights, np.dot(self.lines, pull) + self.slopes @ on_ramps


def ramp(t: Floats) -> tuple[Floats, Floats]:
    """The curve of `Ramps`, and its slope."""
    shrink = 1 / np.sqrt(1 + t * t)
    return t * shrink, shrink * shrink * shrink


def with_ones(inputs: Floats) -> Floats:
    return np.concatenate([inputs, np.ones((1, inputs.shape[1]), inputs.dtype)])
