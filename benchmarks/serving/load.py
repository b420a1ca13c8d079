"""Load from wrk on one core, against a server on the other, over loopback."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median
from tempfile import NamedTemporaryFile
from typing import Any

from tests.service import ADMIN_KEY

SERVER_CORE, CLIENT_CORE = sorted(os.sched_getaffinity(0))[:2]

_SCRIPT = """
local requests, turn = {}, 0
function init(arguments)
  local headers = {["Content-Type"] = "application/json", ["Authorization"] = "Bearer " .. arguments[2]}
  for body in io.lines(arguments[1]) do requests[#requests + 1] = wrk.format("POST", nil, headers, body) end
end
function request() turn = turn % #requests + 1; return requests[turn] end
function done(summary, latency)
  local errors = summary.errors
  print(string.format("[%d, %d, %d, %f, %f, %f]", summary.requests, errors.status,
    errors.connect + errors.read + errors.write + errors.timeout,
    summary.duration / 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
"""


@dataclass(frozen=True)
class Pass:
    requests: int
    refused: int
    broken: int
    seconds: float
    p50: float
    p99: float
    """Milliseconds."""

    @property
    def rate(self) -> float:
        return self.requests / self.seconds


@contextmanager
def on_server_core() -> Iterator[None]:
    """What is started in here stays on that core, with all of its children."""
    os.sched_setaffinity(0, {SERVER_CORE})
    try:
        yield
    finally:
        os.sched_setaffinity(0, {CLIENT_CORE})


def wrk(url: str, bodies: Sequence[Any], connections: int, seconds: int, may_refuse: bool = False) -> Pass:
    with NamedTemporaryFile("w", suffix=".lua") as script, NamedTemporaryFile("w") as lines:
        print(_SCRIPT, file=script, flush=True)
        print(*map(json.dumps, bodies), sep="\n", file=lines, flush=True)
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "20s", "-s", script.name]
        printed = subprocess.check_output(["wrk", *options, url, "--", lines.name, ADMIN_KEY], text=True)
    result = Pass(*json.loads(printed.splitlines()[-1]))
    if result.broken or (result.refused and not may_refuse):
        raise SystemExit(f"Requests to {url} failed: {result}")
    return result


def alternate(passes: int, *sides: Callable[[], Any]) -> list[list[Any]]:
    """Each side's results. The machine's speed drifts, so only figures of one turn are compared."""
    turns = [[side() for side in sides] for _ in range(passes)]
    return [list(results) for results in zip(*turns, strict=True)]


def report(work: str, ours: Sequence[float], other: Sequence[float], unit: str, target: str = "") -> None:
    ratios = [a / b for a, b in zip(ours, other, strict=True)]
    figures = " against ".join(
        f"{median(side):,.{0 if median(side) >= 100 else 2}f}" for side in (ours, other)
    )
    spread = f"{median(ratios):.2f} × ({min(ratios):.2f} to {max(ratios):.2f})"
    print(f"| {work} | {figures} {unit} | {spread} | {target} |", flush=True)
