"""A face whose days a test lives through, under the bench's clock."""

from datetime import date

from app.access.callers import DEMO_CALLER
from app.access.scope import WHOLE_GROUP
from app.monitoring.alerts import service as alerts
from app.monitoring.alerts.schemas import Remark
from app.monitoring.reports.service import face_report
from app.terms.days import day_span
from tests.monitoring.faces.bench import BenchFace

FIRST, SECOND, THIRD = (date(2027, 3, day) for day in (1, 2, 3))
HOUR, DAY = 3600, 86_400
P1, T1 = ("gas_pressure", "P1"), ("methane", "T1")
AT_THE_FACE = {"T1": {"factor": "methane", "position": "face"}}


class Lived(BenchFace):
    """Times are in hours since the first day's midnight. It is set up an hour before that."""

    def __init__(self, bench, created=-1, zone=None, first=FIRST, **setup):
        self.bench, self.zone = bench, zone or bench.runtime.zone
        self.midnight = day_span(first, self.zone)[0]
        self.wait_until(created)
        super().__init__(bench, **setup)

    def at(self, hours):
        return round(self.midnight + hours * HOUR, 3)

    def wait_until(self, hours):
        self.bench.now = self.at(hours)

    def readings(self, sensor, value, since, until, every=240, status="ok"):
        times = range(round(self.at(since)), round(self.at(until)), every)
        return [(float(time), *sensor, value, status) for time in times]

    def live(self, *readings):
        """Each arrives at its own time."""
        for reading in sorted(readings, key=lambda one: one[0]):
            self.bench.now = reading[0]
            assert not self.send(reading)["refused"]

    def backlog(self, hours, *readings):
        self.wait_until(hours)
        assert not self.send(*readings)["refused"]

    def handle(self, alert, event, **remark):
        alerts.act(self.watch.database, DEMO_CALLER, alert["id"], event, Remark(**remark))

    def report(self, day=FIRST):
        return face_report(self.watch, WHOLE_GROUP, self.id, day, self.zone)


def spent(report):
    return {colour: seconds for colour, seconds in report.seconds.items() if seconds}


def checks(report):
    return [one for one in report.alerts if one.cause.startswith("check:")]


def spells(own):
    return own.count, own.seconds
