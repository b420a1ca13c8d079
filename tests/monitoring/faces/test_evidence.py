"""Danger that must not read as safe, whenever and however its readings come."""

import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from app.doors.web.bodies import batch_of_readings
from tests.monitoring.faces.bench import BenchFace
from tests.monitoring.faces.mine import APPROVAL

AIR = {"kind": "coal_face", "factors": {"emission_unevenness": 1.5}}


def pressure(time, value, sensor="P1", status="ok"):
    return time, "gas_pressure", sensor, float(value), status


def gas(time, emission=None, air=None, status="ok"):
    values = {("absolute_emission", "E"): emission, ("air_supply", "V"): air}
    return [(time, *sensor, float(value), status) for sensor, value in values.items() if value is not None]


def spans(face):
    names = ("cause", "began_at", "ended_at", "first_value", "worst_value")
    return [tuple(alert[name] for name in names) for alert in face.alerts()]


def steps(face):
    return [step["event"] for alert in face.alerts() for step in alert["steps"]]


def test_a_hold_outlasts_its_siblings_own_exceedance(bench):
    face, t = BenchFace(bench), bench.now - 10
    for reading in (pressure(t, 1.5), pressure(t + 1, 0, status="fault"), pressure(t + 2, 0.8, "P2")):
        face.send(reading)
    assert face.send(pressure(t + 3, 0.3, "P2"))["warning"] == "orange"
    assert [(one["value"], one["held"]) for one in face.get()["reasons"]] == [(1.5, True)]


def test_a_hold_outlasts_a_change_of_the_other_factor_and_of_the_limit(bench):
    face, t = BenchFace(bench, **AIR), bench.now - 10
    face.send(*gas(t, 4, 500), pressure(t, 0.8))
    face.send(*gas(t + 1, 0, status="fault"), *gas(t + 1, air=1000), pressure(t + 1, 0, status="fault"))
    face.edit(**AIR, limits={"gas_pressure": 0.9}, approval=APPROVAL)
    assert face.get()["hazards"] == {"outburst": "orange", "gas": "orange"}
    face.send(*gas(t + 2, 4))
    face.retire("P1")
    assert face.get()["warning"] == "none"


def test_a_late_reading_beside_a_calm_sensor_warns(bench):
    face, t = BenchFace(bench), bench.now
    face.send(pressure(t, 0.3))
    assert face.send(pressure(t - 400, 1.9, "P2"))["warning"] == "orange"
    assert spans(face) == [("check:gas_pressure", t - 400, None, 1.9, 1.9)]


@pytest.mark.parametrize(
    "order", [[[0, 1, 2, 3, 4]], [[0], [1], [2], [3], [4]], [[4], [0, 1, 2, 3]], [[3, 4], [2], [1], [0]]]
)
def test_a_peak_is_dated_by_its_readings_in_whatever_order_they_come(bench, order):
    face, t = BenchFace(bench), bench.now - 3600
    readings = [pressure(t + 30 * at, value) for at, value in enumerate([0.4, 0.8, 1.1, 0.4, 0.3])]
    for _ in range(2):
        for batch in order:
            face.send(*(readings[at] for at in batch))
    assert spans(face) == [("check:gas_pressure", t + 30, t + 90, 0.8, 1.1)]
    assert steps(face)[:2] == ["raised", "cleared"]


def test_two_factors_are_judged_as_they_stood_together(bench):
    t = bench.now - 100
    together, late_emission = BenchFace(bench, **AIR), BenchFace(bench, **AIR)
    together.send(*gas(t, 4, 500), *gas(t + 30, 2, 1000))
    late_emission.send(*gas(t, air=500), *gas(t + 30, air=1000))
    late_emission.send(*gas(t, 4), *gas(t + 30, 2))
    assert spans(together) == spans(late_emission) == [("check:required_air", t, t + 30, 600, 600)]
    never = BenchFace(bench, **AIR)
    never.send(*gas(t, 4, 1000), *gas(t + 30, 2, 500))
    assert spans(never) == []


def test_a_sensors_emission_counts_beside_a_lower_survey(bench):
    face = BenchFace(bench, factors={"gas_emission": 1, "emission_unevenness": 1.5, "air_supply": 1000})
    assert face.send(*gas(bench.now, 30))["warning"] == "orange"


@pytest.mark.parametrize("ago", [0, 7200])
def test_polls_around_a_limit_are_announced_twice(bench, ago):
    face, start = BenchFace(bench), bench.now - ago
    for poll in range(60):
        bench.now += 30
        face.send(pressure(start + 30 * poll, (0.75, 0.73)[poll % 2]))
    assert steps(face) == ["raised", "cleared", "returned"]
    bench.now += 601
    assert steps(face)[3:] == ["cleared"]


@pytest.mark.parametrize("behind", [0, 7.5], ids=["on times that are taken", "between them"])
def test_clocks_that_ran_fast_and_are_set_right_hide_nothing(bench, behind):
    face, true = BenchFace(bench), bench.now
    face.send(pressure(true - behind, 0.3), pressure(true - behind, 0.3, "P2"))
    bench.now += 3 * 3600
    face.send(pressure(bench.now, 0.3), pressure(bench.now, 0.3, "P2"))
    bench.now = true + 1
    assert face.get()["warning"] == "unassessed"
    assert face.send(pressure(true, 2.5))["warning"] == "orange"
    assert face.get()["last_reading_at"] <= bench.now


@pytest.mark.parametrize("utc_hour", [0, 1])
def test_a_time_in_the_repeated_autumn_hour_is_the_one_that_has_just_been(utc_hour):
    now = datetime(2026, 10, 25, utc_hour, 30, tzinfo=UTC).timestamp()
    sent = {
        "sensor": "P",
        "factor": "gas_pressure",
        "value": 2.5,
        "time": "2026-10-25 02:29:50",
        "status": "ok",
    }
    batch = batch_of_readings(json.dumps({"readings": [sent]}).encode(), ZoneInfo("Europe/Warsaw"), now)
    assert batch.readings[0].time == now - 10


def test_a_refused_reading_is_still_checked_and_leaves_a_notice_for_an_hour(bench):
    face, t = BenchFace(bench, stale_after_s=9000), bench.now
    face.send(pressure(t - 30, 0.3), pressure(t, 0.3))
    for _ in range(2):
        assert face.send(pressure(t - 30, 1.5))["refused"]
    assert steps(face) == ["raised", "cleared"]
    assert "P1, gas_pressure" in face.get()["notices"][0]["message"]
    bench.now += 3601
    assert face.get()["notices"] == []
