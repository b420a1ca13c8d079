"""How the sample store's costs grow, and the time of every other door."""

import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import numpy as np

from app.sheets.writer import write_table
from benchmarks.serving.load import alternate, report
from benchmarks.serving.rivals import FOREST
from benchmarks.serving.stage import NAMES, ROWS, definition, nine_numbers, tensor
from tests.service import Service, ok


def as_csv(samples: list[dict[str, Any]], kind: Any = "csv") -> bytes:
    rows = ([*sample["features"].values(), sample["outcome"]] for sample in samples)
    return write_table([*samples[0]["features"], "outburst_level"], rows, kind)


def timed(call: Callable[[], Any]) -> float:
    started = time.perf_counter()
    call().raise_for_status()
    return time.perf_counter() - started


def noise(size: int, seed: int) -> list[dict[str, Any]]:
    """The search's worst case: 22 independent features, so that no row resembles another."""
    rows = np.random.default_rng(seed).normal(size=(size, 22)).round(3).tolist()
    return [
        {"features": {f"f{i}": x for i, x in enumerate(row)}, "outcome": "small" if row[0] > 0 else "none"}
        for row in rows
    ]


def growth(service: Service, passes: int, _: int) -> None:
    """With no worker, so that no rebuild shares the core."""
    for kind, make in (("9 mine factors", nine_numbers), ("22 columns of noise", noise)):
        _growth(service, passes, kind, make)


def _growth(
    service: Service, passes: int, kind: str, make: Callable[[int, int], list[dict[str, Any]]]
) -> None:
    first, later, fresh = make(1000, 7), make(100_000, 8), iter(make(100 * passes, 9))
    own = definition("weighted_bayes") | {"features": [{"name": name} for name in first[0]["features"]]}
    files, filled = {size: as_csv(later[:size]) for size in (100_000, 10_000, 0) if size}, {}

    def upload(size: int) -> float:
        filled[size] = model = service.define(**own)
        service.add(model, first)
        return (
            timed(partial(service.api.post, f"{model}/samples/import", files={"file": files[size]}))
            if size
            else 0
        )

    def admit(size: int) -> float:
        post = partial(service.api.post, f"{filled[size]}/samples")
        return 1000 * median(timed(partial(post, json={"samples": [next(fresh)]})) for _ in range(40))

    upload(0)
    sides = alternate(passes, partial(upload, 100_000), partial(upload, 10_000))
    report(f"Importing 100,000 rows against 10,000, {kind}", *sides, "s", "≤ 15")
    sides = alternate(passes, partial(admit, 100_000), partial(admit, 0))
    report(f"Admitting one into 100,000 against 1,000, {kind}", *sides, "ms", "≤ 3")


def doors(service: Service, passes: int, _: int) -> None:
    api, large = service.api, nine_numbers(100_000, seed=10)
    model = service.define(**definition("weighted_bayes"), min_samples=1_000_000)
    ok(api.post(f"{model}/samples/import", files={"file": as_csv(large)}))
    calls: dict[str, Callable[[], Any]] = {}
    for kind in ("csv", "xlsx"):
        for size in (20, 100_000):
            sent = {"file": (f"rows.{kind}", as_csv(large[:size], kind))}
            calls[f"Predict a file of {size:,} rows, {kind}"] = partial(
                api.post, f"{FOREST}/predict/file", files=sent
            )
        calls[f"Upload 100,000 known rows again, {kind}"] = partial(
            api.post, f"{model}/samples/import", files=sent
        )
        calls[f"Export 100,000 samples, {kind}"] = partial(api.get, f"{model}/samples/export?format={kind}")
    for size in (1, 10_000):
        calls[f"`/v2`, {size:,} rows"] = partial(
            api.post, f"{service.url}/v2{FOREST}/infer", json=tensor(ROWS[:size])
        )
    calls["Explain"] = partial(api.post, f"{FOREST}/explain", json={"features": ROWS[0]})
    calls["Checks"] = partial(
        api.post, "/checks", json={"features": {name: ROWS[0][name] for name in NAMES[:3]}}
    )
    calls["The last 1,000 of 100,000 samples"] = partial(api.get, f"{model}/samples?limit=1000&cursor=99000")
    calls["1,000 predictions"] = partial(api.get, "/predictions?limit=1000")
    calls["A model, with drift"] = partial(api.get, FOREST)
    calls["A version, with its report"] = partial(api.get, f"{FOREST}/versions/1")
    for page in ("/", "/openapi.json", "/metrics"):
        calls[f"`{page}`"] = partial(api.get, service.url + page, follow_redirects=True)
    for name, call in calls.items():
        print(f"| {name} | {1000 * median(timed(call) for _ in range(passes)):,.0f} ms | | |", flush=True)
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "app", "--help"], check=True, capture_output=True)
    print(f"| `seamwatch --help` | {1000 * (time.perf_counter() - started):,.0f} ms | | |")
