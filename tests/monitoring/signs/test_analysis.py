"""Signs from stored history, and their alerts, under a clock that the test sets."""

from datetime import date
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from app.access.callers import DEMO_CALLER
from app.access.scope import WHOLE_GROUP
from app.monitoring.faces import service
from app.monitoring.history import sealing
from app.monitoring.history.series import CODES, FAULT, OK, OVER_RANGE
from app.monitoring.signs.advising import advise
from app.monitoring.signs.analysis import analyse
from app.terms.times import HOUR
from tests.monitoring.signs.past import SITE, START, PastFace, nth
from tests.rules.made_curves import DAY, heading, inflow, methane, times_of, water_level

TIMES, TODAY = times_of(13), 10 * DAY
T1 = {"T1": {"factor": "methane", "position": "face"}}
CALM = methane(np.random.default_rng(0), TIMES)
RISEN = CALM + 0.35 * ((TODAY + 10 * HOUR <= TIMES) & (TODAY + 16 * HOUR > TIMES))
ONE_DATABASE = pytest.mark.parametrize("database_kind", ["sqlite"], indirect=True)


def face_with(bench, values, until=np.inf, **setup):
    bench.now = START + TODAY
    face = PastFace(bench, **{"kind": "coal_face", "sensors": T1} | setup)
    face.store("methane", "T1", TIMES[until > TIMES], values[until > TIMES])
    return face


def advised(face, hour):
    face.bench.now = START + TODAY + hour * HOUR + 180
    advise(face.watch, face.id, SITE)
    return [reason for reason in face.get()["reasons"] if reason["code"] == "sign"]


def analysed(face, day=10, zone=SITE):
    face.bench.now = max(face.bench.now, START + 13 * DAY)
    found = analyse(face.watch, WHOLE_GROUP, face.id, zone, nth(day))
    return found, {(one.sensor, one.kind): one for one in found.findings}


def test_a_rise_gives_one_alert_in_its_own_time_which_clears_after_six_quiet_hours(bench):
    face = face_with(bench, RISEN)
    standing = [hour for hour in range(1, 27) for _ in range(2) if advised(face, hour)]
    assert sorted(set(standing)) == list(range(12, 23))
    (alert,) = face.sign_alerts()
    assert (alert["cause"], alert["peak"]) == ("sign:rising", "yellow")
    assert [step["event"] for step in alert["steps"]] == ["raised", "cleared"]
    assert (alert["began_at"], alert["ended_at"]) == (START + TODAY + 12 * HOUR, START + TODAY + 23 * HOUR)

    found, findings = analysed(face)
    sign = findings["T1", "rising"]
    assert (found.status, found.findings[0], found.hours) == ("sign", sign, 24)
    assert sign.began_at == alert["began_at"] and sign.figure > sign.limit > sign.usual
    assert sign.figure == max(hour.figure for hour in sign.curve) == alert["worst_value"]
    assert max(hour.high for hour in sign.curve) == RISEN.round(2).max() and len(sign.curve) == 72
    assert [one.day for one in sign.baseline] == [nth(day) for day in range(10)]
    assert [analysed(face, day)[0].status for day in (9, 11)] == ["no_sign", "no_sign"]


@ONE_DATABASE
def test_an_imported_sign_that_is_over_wakes_nobody_and_is_in_its_days_analysis(bench):
    for until in (np.inf, TODAY + 15 * HOUR):
        face = face_with(bench, RISEN, until)
        assert (advised(face, 19), face.sign_alerts()) == ([], [])
        assert analysed(face)[0].status == "sign"


@ONE_DATABASE
def test_silence_holds_a_sign_for_a_day_and_retiring_the_sensor_ends_it(bench):
    face, retired, deleted = (face_with(bench, RISEN, TODAY + 14 * HOUR) for _ in range(3))
    assert [advised(one, 14)[0]["held"] for one in (face, retired, deleted)] == [False] * 3
    retired.retire("T1")
    service.delete(deleted.watch, DEMO_CALLER, deleted.id)
    deleted.edit(sensors=T1)
    assert (deleted.get()["warning"], advised(retired, 15)) == ("unassessed", [])
    assert [[one["held"] for one in advised(face, hour)] for hour in (15, 37, 38)] == [[True], [True], []]


@ONE_DATABASE
def test_what_cannot_be_judged_is_never_no_sign(bench):
    face = face_with(bench, CALM, TODAY + 8 * HOUR)
    for day, state in {3: "too_little_history", 10: "too_few_readings", 12: "too_few_readings"}.items():
        found, _ = analysed(face, day)
        assert (found.status, {one.state for one in found.findings}) == ("not_judged", {state})
    face.edit(kind="coal_face", sensors=T1 | {"T2": {"factor": "methane", "position": "return"}})
    found, findings = analysed(face, 9)
    assert (found.status, findings["T1", "rising"].state) == ("not_judged", "no_sign")
    face.edit(kind="place", sensors=T1)
    assert (analysed(face, 9)[0].status, analysed(face, 9)[1]) == ("not_judged", {})


@ONE_DATABASE
def test_marked_calibrations_and_faults_are_not_read(bench):
    face = face_with(bench, CALM)
    for status in (1, 2):
        face.store("methane", "T1", TIMES[TIMES > TODAY][::20] + status, 2.0, status)
    assert analysed(face)[0].status == "no_sign"


@ONE_DATABASE
def test_a_rise_that_the_mines_own_system_marks_as_an_alarm_is_a_sign(bench):
    face, today = face_with(bench, CALM, TODAY), TIMES >= TODAY
    face.store(
        "methane", "T1", TIMES[today], RISEN[today], np.where(RISEN > CALM, CODES["system_alarm"], OK)[today]
    )
    assert [one["subject"] for one in advised(face, 14)] == ["rising"]


@ONE_DATABASE
def test_a_day_with_a_sensor_over_range_is_not_free_of_signs(bench):
    face = face_with(bench, CALM)
    face.store("methane", "T1", TODAY + HOUR + 1, np.nan, OVER_RANGE)
    found, findings = analysed(face)
    assert (found.status, findings["T1", "rising"].state) == ("not_judged", "over_range")
    assert [analysed(face, day)[0].status for day in (9, 11)] == ["no_sign", "no_sign"]


@ONE_DATABASE
def test_a_sensor_that_sends_only_changes_keeps_its_last_value_until_a_fault(bench):
    face = face_with(bench, CALM, 0, stale_after_s=DAY)
    face.store("methane", "T1", np.arange(0, TODAY + 1, DAY / 2), 0.3)
    face.store("methane", "T1", TODAY + np.array([600, 900, DAY - 1]), [0.9, 0.31, 0.3])
    face.store("methane", "T1", TODAY + DAY + 60, np.nan, FAULT)
    assert [analysed(face, day)[0].status for day in (10, 11)] == ["no_sign", "not_judged"]


def test_sealing_and_late_readings_give_the_same_analysis_as_an_import(bench):
    face, imported = face_with(bench, RISEN, TODAY), face_with(bench, RISEN, TODAY + DAY)
    bench.now = START + TODAY + DAY
    today = TIMES // DAY == 10
    sent = zip(TIMES[today].tolist(), RISEN[today].round(2).tolist(), strict=True)
    face.send(*((START + time, "methane", "T1", value, "ok") for time, value in sent))
    assert analysed(face)[1] == analysed(imported)[1]
    sealing.seal(face.watch.database, face.key, bench.now)
    assert analysed(face)[1] == analysed(imported)[1]


@ONE_DATABASE
def test_more_air_does_not_hide_a_rise_in_emission(bench):
    sensors = {"T1": {"factor": "methane", "position": "return"}, "V1": {"factor": "air_speed"}}
    face = face_with(bench, CALM, sensors=sensors, section_m2=12.0)
    face.store("air_speed", "V1", TIMES, 1.5 + (TODAY + 10 * HOUR < TIMES))
    (reason,) = advised(face, 14)
    assert (reason["subject"], reason["sensor"]) == ("rising", "(derived)")
    assert reason["value"] == pytest.approx(0.32 / 100 * 2.5 * 12 * 60, rel=0.15)


@ONE_DATABASE
def test_a_headings_growing_peaks_and_a_boreholes_water_alert(bench):
    rng = np.random.default_rng(0)
    face = face_with(bench, heading(rng, TIMES, 1 + (TODAY < TIMES))[0], kind="heading")
    assert [one["subject"] for one in advised(face, 23)] == ["blast_peaks"]
    assert len(analysed(face)[1]["T1", "blast_peaks"].blasts) == 9
    unblasted, findings = analysed(face_with(bench, np.full(len(TIMES), 0.2), kind="heading"))
    assert (unblasted.status, findings["T1", "blast_peaks"].state) == ("no_sign", "no_blasts")

    hole = PastFace(
        bench, kind="place", sensors={"L": {"factor": "water_level"}, "Q": {"factor": "water_inflow"}}
    )
    hole.store("water_level", "L", TIMES, water_level(rng, TIMES) - 0.3 * (TODAY < TIMES))
    hole.store("water_inflow", "Q", TIMES, inflow(rng, TIMES) + 25 * (TODAY < TIMES))
    assert {one["subject"] for one in advised(hole, 5)} == {"water_level", "inflow_rising"}


@ONE_DATABASE
@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [("Europe/Warsaw", date(2027, 3, 28), 23), ("Asia/Kolkata", date(2027, 3, 28), 24)],
)
def test_a_day_is_the_sites(bench, zone, day, hours):
    face = face_with(bench, CALM, DAY)
    face.store("methane", "T1", TIMES + 76 * DAY, CALM)
    bench.now = START + 90 * DAY
    found = analyse(face.watch, WHOLE_GROUP, face.id, ZoneInfo(zone), day)
    assert (found.status, found.hours, found.findings[0].hours_judged) == ("no_sign", hours, hours)
