"""Signs in the gas and the water: an hourly figure, against the worst that it reaches on an ordinary day.

OUT 50 names emission that keeps rising, or swings, and gives no figure. docs/signs.md explains these.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.methods.arrays import Floats
from app.rules.curves import Extremes, earlier, median_of_most, trailing_median

SignKind = Literal["rising", "swinging", "blast_peaks", "water_level", "inflow_rising", "inflow_falling"]

BASELINE_DAYS, LEAST_DAYS = 28, 7
LEAST_HOURS = 12
"""With a figure, for a day to count toward the baseline."""
LEVEL_HOURS, SWING_HOURS, LEVEL_DAYS = 3, 5, 3
LEAD_HOURS = 24 * (BASELINE_DAYS + LEVEL_DAYS)
"""How much of a curve before a day bears on that day."""
SPREADS = 3
QUIET_HOURS = 6
"""A sign has ended once its figure has been within the limit for this long."""


def background(hours: Extremes) -> Floats:
    """What the methane falls back to between cuts and blasts."""
    return trailing_median(hours.low, LEVEL_HOURS)


def swing(hours: Extremes) -> Floats:
    """A sensor that is read hourly swings only from one hour to the next."""
    within, between = hours.high - hours.low, np.abs(hours.low - earlier(hours.low, 1))
    return trailing_median(np.fmax(within, between), SWING_HOURS)


def level(hours: Extremes) -> Floats:
    return trailing_median(hours.middle, LEVEL_HOURS)


def departure(hours: Extremes) -> Floats:
    """From the same hour of the last days, so that daily pumping is no departure."""
    now = level(hours)
    before = np.column_stack([earlier(now, 24 * days) for days in range(1, LEVEL_DAYS + 1)])
    moved: Floats = np.abs(now - median_of_most(before))
    return moved


class Margin(NamedTuple):
    """However steady a sensor has been, its limit is this far from the usual figure."""

    share: float
    least: float
    """In the sensor's unit."""
    side: Literal[1, -1] = 1


MARGINS: dict[SignKind, Margin] = {
    "rising": Margin(0.25, 0.05),
    "swinging": Margin(0.5, 0.1),
    "blast_peaks": Margin(0.3, 0.1),
    "water_level": Margin(0.5, 0.05),
    "inflow_rising": Margin(0.3, 1.0),
    "inflow_falling": Margin(0.3, 1.0, side=-1),
}
FIGURES: dict[str, dict[SignKind, Callable[[Extremes], Floats]]] = {
    "methane": {"rising": background, "swinging": swing},
    "water_level": {"water_level": departure},
    "water_inflow": {"inflow_rising": level, "inflow_falling": level},
}
"""By factor. Blasts are found in the readings themselves, not in the hours."""


class Baseline(NamedTuple):
    days: Floats
    """Each day's worst figure, oldest first."""
    side: int
    usual: float | None = None
    limit: float | None = None
    """None while there are too few days."""

    @property
    def known_days(self) -> int:
        return int(np.isfinite(self.days).sum())

    def exceeded_by(self, figures: Floats) -> NDArray[np.bool_]:
        beyond = self.side * (figures - (np.nan if self.limit is None else self.limit))
        return beyond > 1e-9


def baseline(figures: Floats, margin: Margin) -> Baseline:
    """`figures` are hourly, and end where the day to be judged begins.

    Only the worse half of the days sets the spread, so that idle days do not widen it.
    """
    side = margin.side
    hours = side * figures[-24 * BASELINE_DAYS :].reshape(BASELINE_DAYS, 24)
    days = np.where(np.isfinite(hours).sum(axis=1) >= LEAST_HOURS, np.fmax.reduce(hours, axis=1), np.nan)
    if len(known := days[np.isfinite(days)]) < LEAST_DAYS:
        return Baseline(side * days, side)
    usual, quartile = np.quantile(known, [0.5, 0.75]).tolist()
    room = max(SPREADS * (quartile - usual), margin.share * abs(usual), margin.least)
    return Baseline(side * days, side, side * usual, side * (usual + room))
