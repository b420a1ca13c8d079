"""Faces with weeks behind them."""

from datetime import date, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from app.access.scope import WHOLE_GROUP
from app.monitoring.alerts import service as alerts
from app.monitoring.history import backfill
from app.monitoring.history.series import series_of
from app.platform.paging import Paging, Span
from app.terms.days import day_span
from tests.monitoring.faces.bench import BenchFace

SITE = ZoneInfo("Asia/Shanghai")
FIRST = date(2027, 1, 1)
START = day_span(FIRST, SITE)[0]


def nth(day):
    return FIRST + timedelta(day)


class PastFace(BenchFace):
    """Its times count from `START`."""

    @property
    def key(self):
        return self.watch.read_setup(WHOLE_GROUP, self.id)[0].key

    def store(self, factor, sensor, times, values, status=0):
        """As an import does."""
        series = series_of(START + np.atleast_1d(times), np.round(values, 2), status)
        backfill.add(self.watch.database, self.key, {(factor, sensor): series})

    def sign_alerts(self):
        self.watch.catch_up(WHOLE_GROUP, self.id)
        wanted = alerts.AlertFilter(WHOLE_GROUP, None, self.id, Span())
        listed = alerts.list_alerts(self.watch.database, wanted, Paging(1000)).items
        return [one for one in reversed(listed) if one["cause"].startswith("sign:")]


def history_file(times, columns):
    """A wide table, for the import route. `times` are seconds since 1970."""
    stamps = np.datetime_as_string(times.astype("datetime64[s]"), timezone="UTC")
    cells = zip(stamps, *(np.round(one, 2) for one in columns.values()), strict=True)
    lines = [",".join(["time", *columns]), *(",".join(map(str, row)) for row in cells)]
    return {"file": ("generated.csv", "\n".join(lines).encode())}
