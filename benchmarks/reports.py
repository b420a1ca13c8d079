"""The CPU time of a mine's daily report, on generated readings: `python -m benchmarks.reports`."""

import time
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from app.access.callers import DEMO_CALLER
from app.access.scope import DEFAULT_MINE, WHOLE_GROUP
from app.doors.runtime import Runtime
from app.doors.startup import prepare
from app.monitoring.faces import service
from app.monitoring.faces.schemas import Setup
from app.monitoring.faces.watch import find
from app.monitoring.history import backfill
from app.monitoring.history.series import OK, series_of
from app.monitoring.reports.service import mine_report
from app.monitoring.reports.workbook import write_report
from app.platform.settings import Settings
from app.terms.days import day_at, day_span
from app.terms.times import DAY

POINTS, EVERY = 600, 30


def fill(runtime: Runtime, places: int, since: float) -> None:
    """One point in a hundred hovers at its limit all day, and another stays above it."""
    rng, times = np.random.default_rng(0), np.arange(since - DAY, since + DAY, EVERY)
    for place in range(places):
        points = range(place, POINTS, places)
        sensors = {f"T{point}": {"factor": "methane", "position": "face"} for point in points}
        setup = Setup.model_validate({"kind": "place", "sensors": sensors})
        service.put(runtime.watch, DEMO_CALLER, f"p{place}", setup)
        with runtime.database.read() as connection:
            key = find(connection, WHOLE_GROUP, f"p{place}").key
        levels = {point: {0: 1.0, 1: 1.2}.get(point % 100, 0.3) for point in points}
        readings = {
            ("methane", f"T{point}"): series_of(
                times + rng.integers(EVERY), rng.normal(level, 0.02, len(times)).round(2), OK
            )
            for point, level in levels.items()
        }
        backfill.add(runtime.database, key, readings)


def measure(places: int) -> None:
    with TemporaryDirectory() as folder:
        prepare(settings := Settings(data_dir=Path(folder)))
        runtime = Runtime(settings)
        day = day_at(time.time(), runtime.zone) - timedelta(1)
        fill(runtime, places, day_span(day, runtime.zone)[0])
        memory, started = psutil.Process().memory_info().rss, time.process_time()
        report = mine_report(runtime.watch, WHOLE_GROUP, DEFAULT_MINE, day, runtime.zone)
        made = time.process_time()
        write_report(report, "zh")
        written, grown = time.process_time(), (psutil.Process().memory_info().rss - memory) / 1e6
        print(f"{places} places: {made - started:.1f} s, workbook {written - made:.1f} s, +{grown:.0f} MB")
        runtime.close()


if __name__ == "__main__":
    for count in (100, 600):
        measure(count)
