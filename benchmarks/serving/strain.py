"""Seamwatch against itself: other models, busy neighbours, overload and a soak."""

import json
import threading
import time
from collections.abc import Callable
from itertools import count

import psutil

from app.modelling.catalog.built_ins import built_ins
from benchmarks.serving.load import Pass, alternate, report, wrk
from benchmarks.serving.rivals import BATCHES, FOREST, SINGLES
from benchmarks.serving.stage import ROWS, definition, generated, nine_numbers
from benchmarks.serving.store import as_csv
from tests.service import Service, ok


def _forest(service: Service, seconds: int) -> Pass:
    return wrk(f"{service.url}/api/v1{FOREST}/predict", SINGLES, 32, seconds)


def built_in_models(service: Service, passes: int, seconds: int) -> None:
    models = [one.id for one in built_ins()]
    for model in models:
        service.add(f"/models/{model}", generated(model, 400, seed=3))
    for model in models:
        service.settled(f"/models/{model}")

    def side(model: str) -> Callable[[], float]:
        bodies = [{"features": sample["features"]} for sample in generated(model, 2000, seed=4)]
        return lambda: wrk(f"{service.url}/api/v1/models/{model}/predict", bodies, 32, seconds).rate

    forest, *rates = alternate(passes, lambda: _forest(service, seconds).rate, *map(side, models))
    for model, rate in zip(models, rates, strict=True):
        method = service.predict(f"/models/{model}", generated(model, 1, seed=4)[0]["features"])["method"]
        report(f"`{model}` (served by `{method}`), against forest", rate, forest, "requests/s", "≥ 0.5")
    print(f"| The API process with six models | {_megabytes(service):.0f} MB | | ≤ 300 MB |")


def busy_neighbours(service: Service, passes: int, seconds: int) -> None:
    other = service.client(
        ok(service.api.post("/keys", json={"name": "neighbour", "role": "admin"}), 201)["key"]
    )
    relearning = service.trained(nine_numbers(2000, seed=5), **definition("factor_forest"))
    largest, ledger = json.dumps({"rows": ROWS}), as_csv(nine_numbers(200_000, seed=6))

    def rebuild() -> None:
        ok(other.post(f"{relearning}/rebuild"), 202)
        while ok(other.get(relearning))["rebuild_pending"]:
            time.sleep(0.5)

    def batch() -> None:
        other.post(f"{FOREST}/predict/batch", content=largest).raise_for_status()

    def upload() -> None:
        model = service.define(**definition("weighted_bayes"), min_samples=1_000_000)
        other.post(f"{model}/samples/import", files={"file": ledger}, timeout=600).raise_for_status()

    def beside(work: Callable[[], None]) -> float:
        done = threading.Event()

        def keep_busy() -> None:
            while not done.is_set():
                work()

        neighbour = threading.Thread(target=keep_busy)
        neighbour.start()
        result = _forest(service, 2 * seconds)
        if not neighbour.is_alive():
            raise SystemExit("The neighbour's own work failed.")
        done.set()
        neighbour.join()
        return result.p99

    neighbours = {"rebuilds": rebuild, "batches of 10,000": batch, "imports of 200,000 rows": upload}
    sides = [lambda work=work: beside(work) for work in neighbours.values()]
    quiet, *disturbed = alternate(passes, lambda: _forest(service, seconds).p99, *sides)
    for name, p99 in zip(neighbours, disturbed, strict=True):
        report(f"p99 beside {name}, against undisturbed", p99, quiet, "ms", "≤ 5")


def _megabytes(service: Service) -> float:
    return float(psutil.Process(service.process.pid).memory_info().rss / 2**20)


def overload(service: Service, _: int, seconds: int) -> None:
    result = wrk(f"{service.url}/api/v1{FOREST}/predict/batch", BATCHES, 200, 2 * seconds, may_refuse=True)
    refused = f"{result.refused:,} of {result.requests:,} refused"
    figures = f"{refused}, p99 {result.p99:,.0f} ms, {_megabytes(service):.0f} MB"
    print(f"| Overload: 200 connections of batches of 1,000 | {figures} | | prompt 503s |")


def soak(service: Service, minutes: int) -> None:
    answered, memory = 0, []
    for minute in count(1):
        answered += _forest(service, 55).requests
        answered += 1000 * wrk(f"{service.url}/api/v1{FOREST}/predict/batch", BATCHES, 4, 5).requests
        ok(service.api.post(f"{FOREST}/rebuild"), 202)
        memory.append(f"{_megabytes(service):.0f}")
        if minute == minutes:
            break
    print(
        f"| Soak: {answered:,} rows and a new version a minute | MB by minute: {', '.join(memory)} | | flat |"
    )
