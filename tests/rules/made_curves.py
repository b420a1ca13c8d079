"""Generated sensors, read every 30 s from time 0, and the signs in them with no database between."""

import numpy as np
from scipy.signal import lfilter

from app.rules import signs
from app.rules.blasts import find_blasts, latest_jump
from app.rules.curves import extremes
from app.terms.times import HOUR

DAY, STEP = 86400, 30
FIGURES = {kind: figure for own in signs.FIGURES.values() for kind, figure in own.items()}


def times_of(days):
    return np.arange(0, days * DAY, STEP, dtype=float)


def wander(rng, times, spread, seconds):
    keep = np.exp(-STEP / seconds)
    return lfilter([spread * np.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=len(times)))


def ramp(times, start, seconds):
    return np.clip((times - start) / seconds, 0, 1)


def methane(rng, times):
    """A coal face at 0.3%, which cuts for 40 minutes of each hour on two shifts of three."""
    cutting = (times % DAY >= 8 * HOUR) & (times % HOUR < 2400)
    released = lfilter([0.1], [1, -0.9], 0.15 * cutting)
    return 0.3 + released + wander(rng, times, 0.015, DAY) + wander(rng, times, 0.01, 120)


def heading(rng, times, growth=1.0):
    """At 0.2%, with a blast of about 0.35% on each shift. Also the blasts' times."""
    blasts = np.arange(4 * HOUR, times[-1] - HOUR, 8 * HOUR)
    blasts = (blasts + rng.uniform(-HOUR, HOUR, len(blasts))) // STEP * STEP
    kicks = np.zeros(len(times))
    kicks[times.searchsorted(blasts)] = rng.lognormal(np.log(0.45), 0.15, len(blasts))
    gas = lfilter([0.4], [1, -0.6], lfilter([1], [1, -np.exp(-STEP / 600)], kicks * growth))
    return 0.2 + gas + wander(rng, times, 0.01, DAY) + wander(rng, times, 0.007, 120), blasts


def water_level(rng, times):
    """An aquifer at 42 m, which a pump draws down by 0.3 m each day."""
    pumped = 0.15 * np.sin(2 * np.pi * times / DAY)
    return 42 + pumped + wander(rng, times, 0.01, DAY) + wander(rng, times, 0.005, 120)


def inflow(rng, times):
    return 35 + 3 * np.sin(2 * np.pi * times / DAY) + wander(rng, times, 1, DAY) + wander(rng, times, 1, 300)


def sign_hours(kind, times, values, days):
    """The ends of the hours of these days that are past the limit. None if a day has no baseline."""
    starts = np.arange(-signs.LEAD_HOURS, 24 * (max(days) + 1), dtype=float) * HOUR
    values = values.round(2)
    if kind == "blast_peaks":
        figures = latest_jump(find_blasts(times, values, 0, starts[-1] + HOUR, 300), starts + HOUR)
    else:
        figures = FIGURES[kind](extremes(times, values, starts, HOUR, 300))
    found = []
    for day in days:
        first = signs.LEAD_HOURS + 24 * day
        baseline = signs.baseline(figures[:first], signs.MARGINS[kind])
        if baseline.limit is None:
            return None
        found += (starts[first : first + 24] + HOUR)[
            baseline.exceeded_by(figures[first : first + 24])
        ].tolist()
    return found
