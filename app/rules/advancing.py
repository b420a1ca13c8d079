"""How far a face has gone in a day, from the chainages of its rounds and advance reports."""

from collections.abc import Sequence

import numpy as np

from app.rules.standing import DAY, FaceStanding, LogEntry, LogStep


def advanced(entries: Sequence[LogEntry], since: float, until: float) -> float | None:
    """`entries` are in order. Between two, it moves evenly. None if they tell nothing of that time."""
    if all(one.kind != "advance" for one in entries):
        return None
    if max(since, entries[0].time) >= min(until, entries[-1].time):
        return None
    start, end = np.interp([since, until], [one.time for one in entries], [one.chainage for one in entries])
    return round(float(end - start), 3)


def last_standing(taken: Sequence[LogStep]) -> FaceStanding | None:
    """With the advance of the 24 hours up to the last entry."""
    if not taken:
        return None
    standing, entries = taken[-1].after.copy(), [step.entry for step in taken]
    standing["daily_advance"] = advanced(entries, standing["time"] - DAY, standing["time"])
    return standing
