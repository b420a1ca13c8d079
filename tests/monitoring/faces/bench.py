"""Faces on a real database, in this process, under a clock that the test sets."""

import secrets

from app.access.callers import DEMO_CALLER
from app.access.scope import WHOLE_GROUP
from app.monitoring.alerts import service as alerts
from app.monitoring.alerts.schemas import Remark
from app.monitoring.faces import readings, service, views
from app.monitoring.faces.batches import Batch, SentReading
from app.monitoring.faces.schemas import Setup
from app.platform.paging import Paging, Span
from app.rules.reasons import is_statutory
from app.terms.errors import Problem


class BenchFace:
    def __init__(self, bench, **setup):
        self.bench, self.id = bench, secrets.token_hex(6)
        self.edit(**setup)

    @property
    def watch(self):
        return self.bench.runtime.watch

    def edit(self, **setup):
        service.put(self.watch, DEMO_CALLER, self.id, Setup(**setup))

    def send(self, *sent):
        """Each is (time, factor, sensor, value, status)."""
        batch = Batch(dict(enumerate(SentReading(*one) for one in sent)), [])
        try:
            return readings.receive(self.watch, DEMO_CALLER, self.id, batch)
        except Problem as refusal:
            return {"refused": refusal.extra["errors"], "warning": self.get()["warning"]}

    def retire(self, sensor):
        service.retire_sensor(self.watch, DEMO_CALLER, self.id, sensor)

    def get(self):
        return views.get(self.watch, WHOLE_GROUP, self.id)

    def alerts(self):
        """The statutory ones, oldest first."""
        self.watch.catch_up(WHOLE_GROUP, self.id)
        wanted = alerts.AlertFilter(WHOLE_GROUP, None, self.id, Span())
        listed = alerts.list_alerts(self.watch.database, wanted, Paging(1000)).items
        return [one for one in reversed(listed) if is_statutory(one["cause"])]

    def close_what_has_cleared(self):
        for alert in self.alerts():
            if alert["cleared_at"]:
                alerts.act(self.watch.database, DEMO_CALLER, alert["id"], "closed", Remark())
