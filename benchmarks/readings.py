"""Readings a second, the cost of small batches, and reading to webhook.

python -m benchmarks.readings. It needs a quiet Linux machine. The whole service, its worker too, runs on one
core. With --against, another checkout takes the small batches in turn with this one.
"""

import argparse
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import orjson
import psutil

from app.doors.demo.cases import generate
from tests.conftest import empty_database
from tests.monitoring.alerts.receiver import Receiver
from tests.service import ROOT, Service, ok

FACES, BATCH = [f"face-{n}" for n in range(100)], 600
CORES = os.sched_getaffinity(0)
CALM = {"gas_pressure": 0.3, "diffusion_velocity": 5.0, "gas_content": 1.5}
SURVEY = {"structure": 1, "firmness": 0.85, "depth": 480, "seam_thickness": 2.3, "seam_spacing": 18}
SURVEY |= {"daily_advance": 4.2, "daily_output": 1200}
SETUP = {
    "models": ["outburst-risk", "gas-emission"],
    "factors": SURVEY | {name: 0.8 * calm for name, calm in CALM.items()},
}


def batch(random, size=BATCH):
    """One poll of sensors that the models read, each with a time of its own: the dearest form."""
    start, factors = time.time() - size * 1e-6, list(CALM)
    readings = [
        {
            "sensor": f"S{n}",
            "factor": (factor := factors[n % 3]),
            "value": round(CALM[factor] * random.uniform(0.8, 1.2), 3),
            "time": datetime.fromtimestamp(start + n * 1e-6, UTC).isoformat(),
            "status": "ok",
        }
        for n in range(size)
    ]
    return orjson.dumps({"readings": readings})


def post(service, face, body):
    return ok(service.api.post(f"/faces/{face}/readings", content=body))


def cpu_seconds(service):
    """With those of a PostgreSQL server on this machine."""
    root = psutil.Process(service.process.pid)
    own = {one.pid for one in [root, *root.children(recursive=True)]}
    return sum(
        sum(one.info["cpu_times"][:4])
        for one in psutil.process_iter(["name", "cpu_times"])
        if one.pid in own or (service.database_url and one.info["name"] == "postgres")
    )


def one_pass(service, random, size, rounds):
    """Readings a second, and for each CPU-second."""
    bodies = [(face, batch(random, size)) for _ in range(rounds) for face in FACES]
    cpu, started = cpu_seconds(service), time.perf_counter()
    with ThreadPoolExecutor(4) as senders:
        count = sum(receipt["stored"] for receipt in senders.map(lambda one: post(service, *one), bodies))
    assert count == len(bodies) * size
    return count / (time.perf_counter() - started), count / (cpu_seconds(service) - cpu)


def throughput(service, rounds):
    random = Random(0)
    rates = [one_pass(service, random, BATCH, rounds)[0] for _ in range(3)]
    print(f"Readings a second: {median(rates):,.0f} ({min(rates):,.0f} to {max(rates):,.0f} in 3 passes)")
    return median(rates)


def small_batches(services, rounds):
    """In turn, as the machine's speed drifts."""
    random = Random(2)
    passes = np.array([[one_pass(one, random, 6, rounds)[1] for one in services] for _ in range(6)][1:])
    print(f"Readings in batches of 6, for each CPU-second: {np.median(passes[:, 0]):,.0f}")
    if len(services) > 1:
        ratios = passes[:, 0] / passes[:, 1]
        print(
            f"The other checkout: {np.median(passes[:, 1]):,.0f}; this one takes "
            f"{np.median(ratios):.2f} times as many ({ratios.min():.2f} to {ratios.max():.2f} in 5 passes)"
        )


def latency(service):
    """Beside a full batch every 100 ms or so, and a receiver that never answers."""
    random = Random(1)

    def send(face, value):
        now = datetime.now(UTC).isoformat()
        reading = {"sensor": "A", "factor": "gas_content", "value": value, "time": now, "status": "ok"}
        post(service, face, orjson.dumps({"readings": [reading]}))

    with Receiver(service) as receiver, Receiver(service) as dead:
        dead.awake.clear()
        sent = []
        for face in FACES * 2:  # a cause that has returned stays for ten minutes, so it has no third turn
            post(service, random.choice(FACES), batch(random))
            sent.append((face, time.time()))
            send(face, 9.0)
            send(face, 2.0)
            time.sleep(random.uniform(0, 0.1))
        arrived = [one for one in receiver.drained().messages if one.data["cause"] == "check:gas_content"]
        assert [one.data["face"] for one in arrived] == [face for face, _ in sent]
        delays = [one.arrived - started for one, (_, started) in zip(arrived, sent, strict=True)]
    p50, p99 = np.percentile(delays, [50, 99])
    print(f"Reading to webhook, {len(sent)} alerts: p50 {p50 * 1000:.0f} ms, p99 {p99 * 1000:.0f} ms")
    return p99


@contextmanager
def running(kind, root=ROOT):
    with empty_database(kind) as url, TemporaryDirectory() as folder:
        service = Service(folder, url)
        service.root = root
        try:
            os.sched_setaffinity(0, {max(CORES)})
            service.start()
            os.sched_setaffinity(0, CORES - {max(CORES)} or CORES)
            for model in SETUP["models"]:
                samples = [{"features": row, "outcome": outcome} for row, outcome in generate(model, 1)]
                service.add(f"/models/{model}", samples)
                assert service.settled(f"/models/{model}")["status"] == "ready"
            for face in FACES:
                assert len(ok(service.api.put(f"/faces/{face}", json=SETUP))["assessments"]) == 2
            yield service
        finally:
            service.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="use the server in SEAMWATCH_TEST_POSTGRES")
    parser.add_argument("--quick", action="store_true", help="smaller sizes, to see that it runs")
    parser.add_argument("--against", type=Path, help="another checkout; only the small batches are timed")
    options = parser.parse_args()
    kind = "postgres" if options.postgres else "sqlite"
    with ExitStack() as stack:
        services = [stack.enter_context(running(kind, root)) for root in (ROOT, options.against) if root]
        small_batches(services, 2 if options.quick else 6)
        if options.against:
            return
        rate, p99 = throughput(services[0], 1 if options.quick else 3), latency(services[0])
    targets = {
        "20,000 readings a second": rate >= 20_000,
        "a webhook within 1 s at the 99th percentile": p99 < 1,
    }
    short = [target for target, met in targets.items() if not met]
    sys.exit(f"Short of: {'; '.join(short)}" if short else 0)


if __name__ == "__main__":
    main()
