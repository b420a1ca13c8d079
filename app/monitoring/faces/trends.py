"""A face's readings as curves, thinned so that no peak is lost."""

import time
from datetime import UTC
from math import inf
from typing import Any, Literal, NamedTuple

import numpy as np

from app.access.scope import Scope
from app.monitoring.faces import history
from app.monitoring.faces.views import limit_lines
from app.monitoring.faces.vocabulary import described
from app.monitoring.faces.watch import Watch
from app.monitoring.history import queries, rows
from app.monitoring.history.series import OVER_RANGE, Series, is_valid
from app.platform.paging import Span
from app.terms.definition import Feature
from app.terms.errors import invalid_field
from app.terms.messages import say
from app.terms.times import DAY, HOUR, moment_at

MAX_TREND_DAYS = 92
EXACT_READINGS = 250_000
"""Up to this many are all read, however long the steps."""
ROLLED_UP_STEP = 2 * HOUR
"""A step this long has a whole hour in it, so roll-ups leave none empty."""
Grouping = Literal["factor", "sensor"]


class Curves(NamedTuple):
    """Which curves are wanted, and in how many steps."""

    factor: str | None = None
    sensor: str | None = None
    by: Grouping = "factor"
    points: int = 288


class _Curve:
    def __init__(self, feature: Feature, since: float, step: float, points: int) -> None:
        self._feature, self._since, self._step = feature, since, step
        self._low, self._high = np.full(points, np.nan), np.full(points, np.nan)
        self._heard, self._over_range = np.zeros(points, bool), np.zeros(points, bool)

    def take(self, series: Series) -> None:
        valid = is_valid(series)
        values, over = series["value"][valid], series["status"][valid] == OVER_RANGE
        steps = ((series["time"][valid] - self._since) / self._step).astype(int).clip(0, len(self._low) - 1)
        self._heard[steps], self._over_range[steps[over]] = True, True
        low, high = self._feature.bounds
        possible = (
            (values == 0) | (values == 1)
            if self._feature.type == "flag"
            else (low <= values) & (values <= high)
        )
        np.fmin.at(self._low, steps[possible], values[possible])
        np.fmax.at(self._high, steps[possible], values[possible])

    def points(self, times: list[str]) -> list[dict[str, Any]]:
        steps, falls = np.flatnonzero(self._heard), self._feature.danger == "low"
        lows, highs = (
            np.where(np.isnan(one), np.array(None), one)[steps].tolist() for one in (self._low, self._high)
        )
        return [
            {
                "time": times[step],
                "low": low,
                "high": high,
                "value": low if falls else high,
                "over_range": over,
            }
            for step, low, high, over in zip(
                steps.tolist(), lows, highs, self._over_range[steps].tolist(), strict=True
            )
        ]


def _written(stamp: float) -> str:
    return moment_at(stamp, UTC).isoformat().replace("+00:00", "Z")


def trend(watch: Watch, scope: Scope, face_id: str, span: Span, asked: Curves) -> dict[str, Any]:
    """Ready for JSON: a response model would take longer over the points than all the rest."""
    until = time.time() if span.until is None else span.until
    since = until - DAY if span.since is None else span.since
    if not 0 < until - since <= MAX_TREND_DAYS * DAY:
        raise invalid_field("since", say("invalid.trend_span", days=MAX_TREND_DAYS))
    step = (until - since) / asked.points
    face, setup = watch.read_setup(scope, face_id)
    wanted = history.excerpt(face.key, Span(since, until), asked.factor, asked.sensor)
    curves: dict[tuple[str, str], _Curve] = {}
    with rows.snapshot(watch.database) as connection:
        exact_up_to = EXACT_READINGS if step >= ROLLED_UP_STEP else inf
        for (factor, name), series in queries.peaks(connection, wanted, exact_up_to):
            if factor in setup.features:
                if (key := (factor, name if asked.by == "sensor" else "")) not in curves:
                    curves[key] = _Curve(setup.features[factor], since, step, asked.points)
                curves[key].take(series)
        last = history.in_force(connection, face.key, until - 1e-6)
    times = [_written(since + at * step) for at in range(asked.points)]
    order = {factor: place for place, factor in enumerate(setup.features)}
    factors, sensors = {}, []
    for factor, name in sorted(curves, key=lambda key: (order[key[0]], key[1])):
        if points := curves[factor, name].points(times):
            curve = {**described(setup.features[factor]), "points": points}
            if asked.by == "sensor":
                limits = limit_lines(setup, factor, name)
                sensors.append({"sensor": name, "factor": factor, "limits": limits, **curve})
            else:
                factors[factor] = {"limit": last.limits.get(factor) if last else None, **curve}
    return {
        "since": _written(since),
        "until": _written(until),
        "step_s": step,
        "factors": factors,
        "sensors": sensors,
    }
