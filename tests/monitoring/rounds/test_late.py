"""Entries that are made late, in the alerts and in the daily report."""

from datetime import datetime

from app.access.callers import DEMO_CALLER
from app.monitoring.rounds.schemas import SentRound
from app.monitoring.rounds.service import enter
from tests.monitoring.reports.days import HOUR, SECOND, Lived, checks, spent
from tests.monitoring.rounds.heading import Heading
from tests.rules.rounds import a_round, with_index


def test_a_sign_that_is_added_to_a_danger_that_is_over_is_announced(service):
    face = Heading(service)
    sent, number = face.free(holes=with_index(k1=0.6))
    face.enter(a_round(ago=1, measures=12))
    face.enter(sent | {"signs": True, "supersedes": number})
    assert face.alerts("check:test_round")[0]["peak"] == "red"


def test_a_round_that_is_entered_after_midnight_counts_on_its_own_day(bench):
    face = Lived(bench, kind="heading", test_rounds=True)

    def drill(hours, entered, chainage, **more):
        face.wait_until(entered)
        sent = a_round(chainage, **more) | {
            "time": datetime.fromtimestamp(face.at(hours), face.zone).isoformat()
        }
        enter(face.watch, DEMO_CALLER, face.id, SentRound(**sent), face.zone)

    drill(-8, -0.5, 112)
    drill(1, 2, 120)
    drill(23, 25, 128, holes=with_index(k1=0.6))
    drill(27, 27, 128, measures=12)
    face.wait_until(49)
    first, second = face.report(), face.report(SECOND)
    assert spent(first) == {"unassessed": 2 * HOUR, "none": 21 * HOUR, "orange": HOUR}
    assert spent(second) == {"orange": 3 * HOUR, "none": 21 * HOUR}
    assert [(one.seconds, one.late) for one in checks(first)] == [(HOUR, True)]
