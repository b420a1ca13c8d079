"""What each process counts as it works. Under `serve` the counts of all its processes are added up."""

import asyncio
from bisect import bisect_left
from collections import defaultdict
from functools import lru_cache

from prometheus_client import Counter, Histogram

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60)
_REQUESTS = Counter("seamwatch_requests", "HTTP requests answered.", ["route", "method", "status"])
_SECONDS = Histogram(
    "seamwatch_request_seconds",
    "Time from a request's headers to its answer.",
    ["route", "method"],
    buckets=_BUCKETS,
)
_WARNINGS = Counter(
    "seamwatch_warnings", "Predictions by their warning colour.", ["model", "mine", "warning"]
)
_uncounted = defaultdict[tuple[str, str, int], list[float]](list)


# `labels` takes a lock and checks its arguments, which would be a large part of a prediction.
@lru_cache(maxsize=4096)
def _request_series(route: str, method: str, status: int) -> tuple[Counter, Histogram]:
    return _REQUESTS.labels(route, method, status), _SECONDS.labels(route, method)


_warning_series = lru_cache(maxsize=4096)(_WARNINGS.labels)


def count_request(route: str, method: str, status: int, seconds: float) -> None:
    """On the event loop. Those of one turn are added together, as each addition writes to a shared file."""
    if not _uncounted:
        asyncio.get_running_loop().call_soon(_count_requests)
    _uncounted[route, method, status].append(seconds)


def _count_requests() -> None:
    while _uncounted:
        series, durations = _uncounted.popitem()
        requests, latency = _request_series(*series)
        requests.inc(len(durations))
        # `observe` takes only one at a time.
        latency._sum.inc(sum(durations))
        buckets = [bisect_left(_BUCKETS, seconds) for seconds in durations]
        for bucket in set(buckets):
            latency._buckets[bucket].inc(buckets.count(bucket))


def count_warnings(model: str, mine: str, warnings: list[str]) -> None:
    for warning in set(warnings):
        _warning_series(model, mine, warning).inc(warnings.count(warning))
