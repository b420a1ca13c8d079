"""What history costs in disk and time: python -m benchmarks.history [PART ...]

On SQLite, and on PostgreSQL if SEAMWATCH_TEST_POSTGRES names a server. The readings are generated: two
decimals with noise in the last, every 30 s, each at a millisecond of its own.
"""

import argparse
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import sqlalchemy as sa

from app.access.callers import DEMO_CALLER
from app.access.scope import WHOLE_GROUP
from app.doors.runtime import Runtime
from app.doors.startup import prepare
from app.modelling.predictions.record import Entry, id_at
from app.modelling.predictions.tables import predictions
from app.monitoring.faces import pruning, readings, service
from app.monitoring.faces.batches import Batch, SentReading
from app.monitoring.faces.schemas import Setup
from app.monitoring.history import backfill, sealing, store
from app.monitoring.history.series import series_of
from app.monitoring.tables import assessments
from app.platform.database import in_parts
from app.platform.settings import Settings
from app.terms.times import DAY, HOUR
from tests.conftest import empty_database
from tests.service import Service, ok

POLLS = DAY // 30
GROUP_READINGS = 100 * 600 * POLLS
"""A day of 100 mines."""


def generate(rng, start, polls):
    """Methane, with a burst past its limits about every third day."""
    turns = np.arange(polls)
    bursts = np.convolve(rng.random(polls) < 1 / (3 * POLLS), 1.4 * np.hanning(20), "same")
    values = 0.3 + 0.1 * np.sin(turns / 100 + rng.uniform(0, 6)) + rng.normal(0, 0.01, polls) + bursts
    return series_of((1000 * (start + 30 * turns) + rng.integers(0, 1000, polls)) / 1000, values.round(2), 0)


def new_face(runtime, name, sensors):
    setup = Setup(sensors={f"T{n}": {"factor": "methane", "position": "face"} for n in range(sensors)})
    service.put(runtime.watch, DEMO_CALLER, name, setup)
    return runtime.watch.read_setup(WHOLE_GROUP, name)[0].key


def fill(runtime, name, sensors, days):
    key, rng, start = (
        new_face(runtime, name, sensors),
        np.random.default_rng(0),
        int(time.time()) - days * DAY - HOUR,
    )
    for n in range(sensors):
        backfill.add(runtime.database, key, {("methane", f"T{n}"): generate(rng, start, days * POLLS)})
    return key


def vacuum(database):
    """As PostgreSQL does by itself each minute."""
    if not database.is_sqlite:
        with database.record_engine.connect() as connection:
            connection.exec_driver_sql("VACUUM (TRUNCATE false) reading_batches, reading_blocks, faces")


def disk(database):
    """Every table, with its indexes and its free space."""
    vacuum(database)
    with database.read() as connection:
        if database.is_sqlite:
            query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        else:
            query = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
        return int(connection.scalar(sa.text(query)))


@contextmanager
def in_process(kind):
    with TemporaryDirectory() as folder, empty_database(kind) as url:
        prepare(settings := Settings(data_dir=folder, database_url=url))
        with closing(Runtime(settings)) as runtime:
            yield runtime


@contextmanager
def served(kind):
    with TemporaryDirectory() as folder, empty_database(kind) as url:
        own = Service(folder, url)
        try:
            own.start()
            with closing(Runtime(Settings(data_dir=own.data_dir, database_url=url))) as runtime:
                yield own.api, runtime
        finally:
            own.kill()


def day(kind, faces=20, sensors=6):
    """A whole day through live intake and sealing, on a clock that is turned by hand."""
    rng, start, cpu = np.random.default_rng(0), time.time() // DAY * DAY, {"add": 0.0, "seal": 0.0}
    clock, add = [start], store.add

    def timed(name, work, *arguments):
        before = time.process_time()
        work(*arguments)
        cpu[name] += time.process_time() - before

    with (
        in_process(kind) as runtime,
        patch("time.time", lambda: clock[0]),
        patch.object(store, "add", lambda *arguments: timed("add", add, *arguments)),
    ):
        for face in range(faces):
            new_face(runtime, str(face), sensors)
        series = [[generate(rng, start, POLLS).tolist() for _ in range(sensors)] for _ in range(faces)]
        empty = disk(runtime.database)
        for poll in range(POLLS):
            clock[0] = start + 30 * poll + 1
            batches = {
                str(face): Batch(
                    {
                        n: SentReading(one[poll][0], "methane", f"T{n}", one[poll][1], "ok")
                        for n, one in enumerate(own)
                    },
                    [],
                )
                for face, own in enumerate(series)
            }
            readings.receive_many(runtime.watch, DEMO_CALLER, batches)
            timed("seal", sealing.seal_due, runtime.database)
            if poll % 2:
                vacuum(runtime.database)
        count = faces * sensors * POLLS
        gigabytes = (disk(runtime.database) - empty) / count * GROUP_READINGS / 1e9
    print(f"A first day of 100 mines, scaled from {faces * sensors} points: {gigabytes:.2f} GB in all")
    for name, seconds in cpu.items():
        print(f"This process's CPU to {name} a reading: {seconds / count * 1e6:.1f} µs")
    return [("a day of 100 mines in 1 GB", gigabytes <= 1)]


def trend(kind, sensors=38, days=92):
    with served(kind) as (api, runtime):
        empty, count = disk(runtime.database), sensors * days * POLLS
        fill(runtime, "long", sensors, days)
        size = (disk(runtime.database) - empty) / count
        print(f"Sealed: {size:.2f} bytes a reading, of {count:,}")
        until, slowest = int(time.time()), 0
        span = {
            name: datetime.fromtimestamp(at, UTC).isoformat()
            for name, at in (("since", until - days * DAY), ("until", until))
        }
        for by in ("factor", "sensor"):
            taken = []
            for _ in range(9):
                started = time.perf_counter()
                answer = api.get("/faces/long/trend", params=span | {"by": by})
                taken.append(time.perf_counter() - started)
            assert ok(answer)[f"{by}s"]
            slowest = max(slowest, median(taken))
            print(f"A trend of {days} days by {by}: {median(taken) * 1000:.0f} ms")
    return [("3 bytes a reading", size <= 3), ("a trend in 100 ms", slowest < 0.1)]


def _tables(sensors, polls):
    rng = np.random.default_rng(0)
    columns = [generate(rng, 0, polls)["value"].tolist() for _ in range(sensors)]
    times = [f"{datetime.fromtimestamp(1.7e9 + 30 * n, UTC):%Y-%m-%d %H:%M:%S}" for n in range(polls)]
    rows = list(zip(times, *columns, strict=True))
    wide = [
        ",".join(["time", *(f"T{n}" for n in range(sensors))]),
        *(",".join(map(str, row)) for row in rows),
    ]
    long = [
        "time,sensor,value,status",
        *(f"{at},T{n},{one},ok" for at, *own in rows for n, one in enumerate(own)),
    ]
    return {"wide": "\n".join(wide).encode(), "long": "\n".join(long).encode()}


def imports(kind, sensors=8, polls=125_000):
    """With a live reading every 50 ms on the same face."""
    slowest = 0
    with served(kind) as (api, runtime), ThreadPoolExecutor(1) as sender:
        for layout, table in _tables(sensors, polls).items():
            new_face(runtime, layout, sensors)
            started, waits = time.perf_counter(), []
            sent = sender.submit(
                api.post, f"/faces/{layout}/readings/import", files={"file": ("x.csv", table)}
            )
            while not sent.done():
                live = {"sensor": "T0", "factor": "methane", "value": 0.3, "status": "ok"}
                live["time"] = datetime.now(UTC).isoformat()
                answer = api.post(f"/faces/{layout}/readings", json={"readings": [live]})
                waits.append(answer.raise_for_status().elapsed.total_seconds())
                time.sleep(0.05)
            taken, report = time.perf_counter() - started, ok(sent.result())
            assert report["stored"] == sensors * polls
            slowest = max(slowest, taken)
            print(
                f"Importing {report['stored']:,} readings, {layout}: {taken:.1f} s. "
                f"A live reading waited {max(waits) * 1000:.0f} ms at most"
            )
    return [("a million readings import in 10 s", slowest <= 10)]


def prune(kind):
    taken = []
    for days in (20, 200):
        with in_process(kind) as runtime:
            key, database, numbers = (
                fill(runtime, "old", 10, days),
                runtime.database,
                range(1, 200 * days + 1),
            )
            assessment = {"face_key": key, "trigger": "readings", "warning": "none"}
            assessment |= {"factors": {}, "limits": {}, "answers": {}, "reasons": []}
            entries = [
                Entry(id_at(n), n, "model", 1, 1, "caller", "default", "old", 1, 0, b"[]", bytes(1000))
                for n in numbers
            ]
            with database.write() as connection:
                connection.execute(assessments.insert(), [assessment | {"id": n} for n in numbers])
            with database.record_engine.connect() as connection:
                for part in in_parts(entries, 2000):
                    connection.execute(predictions.insert().values([one._asdict() for one in part]))
            started, kinds = (
                time.perf_counter(),
                (
                    pruning.prune_readings,
                    pruning.prune_assessments,
                    partial(pruning.prune_predictions, of_faces=True),
                ),
            )
            counts = [sum(one(database, time.time())) for one in kinds]
            taken.append(time.perf_counter() - started)
            print(
                "Pruning {:,} readings, {:,} assessments and {:,} predictions: {:.2f} s".format(
                    *counts, taken[-1]
                )
            )
    return [("pruning is linear", taken[1] < 15 * taken[0])]


def main():
    parts = {"day": day, "trend": trend, "import": imports, "prune": prune}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default, all")
    chosen, missed = parser.parse_args().parts or parts, []
    for kind in ["sqlite", "postgres"] if os.environ.get("SEAMWATCH_TEST_POSTGRES") else ["sqlite"]:
        print(f"== {kind}")
        missed += [f"{kind}: {goal}" for name in chosen for goal, met in parts[name](kind) if not met]
    if missed:
        raise SystemExit(f"Missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
