"""Readings a second, reading to webhook, and a face's reads as its history grows.

python -m benchmarks.readings. It needs a quiet Linux machine and 1 GB of disk. The whole service, its
worker too, runs on one core.
"""

import argparse
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import orjson
import psutil
import sqlalchemy as sa

from app.doors.demo.cases import generate
from app.monitoring.history import backfill
from app.monitoring.history.series import series_of
from app.monitoring.history.tables import reading_batches, reading_blocks
from app.monitoring.tables import faces
from app.platform.database import Database
from app.platform.settings import Settings
from tests.conftest import empty_database
from tests.monitoring.alerts.receiver import Receiver
from tests.service import Service, ok

FACES, BATCH, MODEL = [f"face-{n}" for n in range(50)], 600, "outburst-risk"
TABLES = reading_batches, reading_blocks
CORES = os.sched_getaffinity(0)
CALM = {"gas_pressure": 0.3, "diffusion_velocity": 5.0}
SETUP = {"models": [MODEL], "factors": {"structure": 1, "firmness": 0.85, "depth": 480} | CALM}


def batch(random):
    """One poll of 600 sensors, each with a time of its own: the dearest form of a batch."""
    start, factors = time.time() - BATCH * 1e-6, list(CALM)
    readings = [
        {
            "sensor": f"S{n}",
            "factor": (factor := factors[n % 2]),
            "value": round(CALM[factor] * random.uniform(0.8, 1.2), 3),
            "time": datetime.fromtimestamp(start + n * 1e-6, UTC).isoformat(),
            "status": "ok",
        }
        for n in range(BATCH)
    ]
    return orjson.dumps({"readings": readings})


def post(service, face, body):
    return ok(service.api.post(f"/faces/{face}/readings", content=body))


def cpu_seconds(service):
    root = psutil.Process(service.process.pid)
    return sum(sum(one.cpu_times()[:2]) for one in [root, *root.children(recursive=True)])


def stored(database):
    with database.read() as connection:
        return sum(connection.scalar(sa.select(sa.func.sum(one.c["count"]))) or 0 for one in TABLES)


def throughput(service, database, rounds):
    random, rates, costs = Random(0), [], []
    for _ in range(3):
        bodies = [(face, batch(random)) for _ in range(rounds) for face in FACES]
        before, cpu, started = stored(database), cpu_seconds(service), time.perf_counter()
        with ThreadPoolExecutor(4) as senders:
            list(senders.map(lambda one: post(service, *one), bodies))
        seconds, count = time.perf_counter() - started, len(bodies) * BATCH
        costs.append((cpu_seconds(service) - cpu) / len(bodies))
        assert stored(database) - before == count
        rates.append(count / seconds)
    print(
        f"Readings a second: {median(rates):,.0f} ({min(rates):,.0f} to {max(rates):,.0f} in 3 passes); "
        f"{median(costs) * 1000:.1f} ms of the service's CPU a batch"
    )
    return median(rates)


def latency(service, alerts):
    """Beside a full batch every 100 ms or so, and a receiver that never answers."""
    random = Random(1)

    def send(face, value):
        now = datetime.now(UTC).isoformat()
        reading = {"sensor": "A", "factor": "gas_content", "value": value, "time": now, "status": "ok"}
        post(service, face, orjson.dumps({"readings": [reading]}))

    with Receiver(service) as receiver, Receiver(service) as dead:
        dead.awake.clear()
        sent = []
        for n in range(alerts):
            face = FACES[n % len(FACES)]
            post(service, random.choice(FACES), batch(random))
            sent.append((face, time.time()))
            send(face, 9.0)
            send(face, 2.0)
            time.sleep(random.uniform(0, 0.1))
        arrived = [one for one in receiver.drained().messages if one.data["cause"] == "check:gas_content"]
        assert [one.data["face"] for one in arrived] == [face for face, _ in sent]
        delays = [one.arrived - started for one, (_, started) in zip(arrived, sent, strict=True)]
    p50, p99 = np.percentile(delays, [50, 99])
    print(f"Reading to webhook, {alerts} alerts: p50 {p50 * 1000:.0f} ms, p99 {p99 * 1000:.0f} ms")
    return p99


def fill(database, newest, polls):
    """Polls of 4 sensors on each face, every 30 s back from `newest`."""
    back = np.arange(polls, 0, -1)
    series = series_of(round(newest) - 30.0 * back, np.round(0.2 + back % 97 / 500, 3), 0)
    with database.read() as connection:
        keys = connection.scalars(sa.select(faces.c.key)).all()
    for key in keys:
        backfill.add(database, key, {("gas_pressure", f"H{n}"): series for n in range(4)})
    if not database.is_sqlite:
        with database.record_engine.connect() as connection:
            connection.exec_driver_sql("VACUUM ANALYZE reading_blocks")


def history(services, sizes):
    """Two services, asked in turn, as the machine's speed drifts."""
    now = time.time()
    for (_, database), size in zip(services, sizes, strict=True):
        fill(database, now, size // (4 * len(FACES)))
        assert stored(database) == size
    since, growths = datetime.fromtimestamp(now - 86400, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"), []
    for name, below in (("state", ""), ("last day's trend", "/trend"), ("last day's readings", "/readings")):
        taken = [[], []]
        for face in FACES * 3:
            for (service, _), own in zip(services, taken, strict=True):
                started = time.perf_counter()
                ok(service.api.get(f"/faces/{face}{below}?since={since}"))
                own.append(time.perf_counter() - started)
        small, large = map(median, taken)
        growths.append(large / small)
        print(
            f"A face's {name}: {small * 1000:.1f} ms with {sizes[0]:,} stored, "
            f"{large * 1000:.1f} ms with {sizes[1]:,} ({large / small:.2f} times)"
        )
    return max(growths)


@contextmanager
def running(url, trained):
    with TemporaryDirectory() as folder:
        service = Service(folder, url)
        database = Database(Settings(data_dir=service.data_dir, database_url=url))
        try:
            os.sched_setaffinity(0, {max(CORES)})
            service.start(*[] if trained else ["--no-worker"])
            os.sched_setaffinity(0, CORES - {max(CORES)} or CORES)
            if trained:
                samples = [{"features": row, "outcome": outcome} for row, outcome in generate(MODEL, 1)]
                service.add(f"/models/{MODEL}", samples)
                assert service.settled(f"/models/{MODEL}")["status"] == "ready"
            for face in FACES:
                ok(service.api.put(f"/faces/{face}", json=SETUP))
            yield service, database
        finally:
            database.close()
            service.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="use the server in SEAMWATCH_TEST_POSTGRES")
    parser.add_argument("--quick", action="store_true", help="smaller sizes, to see that it runs")
    options = parser.parse_args()
    kind = "postgres" if options.postgres else "sqlite"
    with empty_database(kind) as url, running(url, trained=True) as (service, database):
        rate = throughput(service, database, 1 if options.quick else 6)
        p99 = latency(service, 50 if options.quick else 300)
    with (
        empty_database(kind) as small_url,
        empty_database(kind) as large_url,
        running(small_url, trained=False) as small,
        running(large_url, trained=False) as large,
    ):
        growth = history([small, large], (600_000, 1_000_000) if options.quick else (1_000_000, 10_000_000))
    short = [
        target
        for target, met in (
            ("20,000 readings a second", rate >= 20_000),
            ("a webhook within 1 s at the 99th percentile", p99 < 1),
            ("reads within 1.25 times as the history grows", growth <= 1.25),
        )
        if not met
    ]
    sys.exit(f"Short of: {'; '.join(short)}" if short else 0)


if __name__ == "__main__":
    main()
