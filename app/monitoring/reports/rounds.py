"""What a face's test rounds and advance reports say of a day, whenever they were entered."""

from collections.abc import Iterator, Sequence
from math import inf

from app.monitoring.reports.replaying import Standing
from app.monitoring.reports.stints import Stint
from app.rules.standing import LogEntry, steps
from app.rules.standing_reasons import round_gaps, round_warnings


def logged_reasons(day: Sequence[Stint], entries: Sequence[LogEntry]) -> Iterator[Standing]:
    """They only add to what the face showed: no late entry or correction makes a past hour calm."""
    ends = [one.time for one in entries[1:]] + [inf]
    for step, end in zip(steps(entries), ends, strict=False):
        for stint in day:
            since, until = max(step.entry.time, stint.since), min(end, stint.until)
            if stint.watched and since < until:
                bound = stint.setup.test_rounds
                found = round_warnings(step.after, bound) + round_gaps(step.after, bound)
                yield from (Standing(since, until, one) for one in found)
