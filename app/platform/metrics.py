"""What each process counts as it works. Under `serve` the counts of all its processes are added up."""

from functools import lru_cache

from prometheus_client import Counter, Histogram

_REQUESTS = Counter("seamwatch_requests", "HTTP requests answered.", ["route", "method", "status"])
_SECONDS = Histogram(
    "seamwatch_request_seconds",
    "Time from a request's headers to its answer.",
    ["route", "method"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60),
)
_WARNINGS = Counter(
    "seamwatch_warnings", "Predictions by their warning colour.", ["model", "mine", "warning"]
)


# `labels` takes a lock and checks its arguments, which would be a large part of a prediction.
@lru_cache(maxsize=4096)
def _request_series(route: str, method: str, status: int) -> tuple[Counter, Histogram]:
    return _REQUESTS.labels(route, method, status), _SECONDS.labels(route, method)


_warning_series = lru_cache(maxsize=4096)(_WARNINGS.labels)


def count_request(route: str, method: str, status: int, seconds: float) -> None:
    requests, latency = _request_series(route, method, status)
    requests.inc()
    latency.observe(seconds)


def count_warnings(model: str, mine: str, warnings: list[str]) -> None:
    for warning in set(warnings):
        _warning_series(model, mine, warning).inc(warnings.count(warning))
