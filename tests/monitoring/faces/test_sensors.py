"""Sensors as mines have them: each judged by itself, by its position and its own limits."""

from itertools import groupby
from random import Random

import pytest

from app.access.callers import DEMO_CALLER
from app.access.scope import WHOLE_GROUP
from app.monitoring.alerts import service as alerts
from app.monitoring.alerts.outbox import ANNOUNCING
from app.monitoring.alerts.schemas import Remark
from app.monitoring.alerts.steps import WITH_ALERT
from app.monitoring.alerts.tables import alert_steps
from app.monitoring.faces import history
from app.platform.paging import Paging, Span
from app.rules.emission import DERIVED_FACTORS
from app.terms.errors import Problem
from tests.monitoring.faces.bench import BenchFace, summary


def placed(**positions):
    return {name: {"factor": "methane", "position": position} for name, position in positions.items()}


def methane(time, value, sensor="T1", status="ok"):
    return time, "methane", sensor, float(value), status


def colours(bench, face, values, factor="methane", sensor="T1"):
    found = []
    for value in values:
        bench.now += 30
        found.append(face.send((bench.now, factor, sensor, float(value), "ok"))["warning"])
    return found


@pytest.mark.parametrize(
    ("position", "values", "expected"),
    [
        ("face", [0.99, 1.0, 1.5, 1.0, 0.99], ["none", "orange", "red", "red", "none"]),
        ("return", [0.99, 1.0, 0.99], ["none", "red", "none"]),
        ("intake", [0.49, 0.5], ["none", "red"]),
        ("drilling", [1.4, 1.5, 1.1, 0.9], ["none", "red", "red", "none"]),
        ("main_return", [0.74, 0.75, 3], ["none", "orange", "orange"]),
        (None, [0.49, 0.5, 1.0, 1.5], ["none", "blue", "orange", "red"]),
    ],
)
def test_methane_has_the_limits_of_its_position(bench, position, values, expected):
    face = BenchFace(bench, sensors=placed(T1=position) if position else {})
    assert colours(bench, face, values) == expected


@pytest.mark.parametrize(
    ("kind", "factor", "values", "expected"),
    [
        ("coal_face", "air_speed", [0.24, 0.25, 4, 4.1], ["orange", "none", "none", "orange"]),
        ("rock_heading", "air_speed", [0.14, 0.15], ["orange", "none"]),
        ("place", "air_speed", [0.14, 7], ["orange", "none"]),
        (None, "carbon_monoxide", [23, 24], ["none", "orange"]),
        (None, "air_reversed", [0, 1], ["none", "orange"]),
        ("place", "pipe_methane", [35], ["none"]),
        ("coal_face", "temperature", [22], ["unassessed"]),
    ],
)
def test_the_other_sensors(bench, kind, factor, values, expected):
    assert colours(bench, BenchFace(bench, kind=kind), values, factor) == expected


def test_a_calm_sensor_never_stands_in_for_a_dead_or_awaited_one(bench):
    face, t = BenchFace(bench, sensors=placed(T1="face", T2="return")), bench.now - 10
    assert face.send(methane(t, 0.2, "T2"))["warning"] == "unassessed"
    assert face.send(methane(t, 0.2))["warning"] == "none"
    face.send(methane(t + 1, 0, status="fault"), methane(t + 1, 0.2, "T2"))
    assert (face.get()["hazards"], [one["sensor"] for one in face.get()["reasons"]]) == (
        {"gas": "unassessed"},
        ["T1"],
    )
    face.send(methane(t + 2, 1.6))
    bench.now += 400
    assert face.send(methane(bench.now, 0.2, "T2"))["warning"] == "red"


def test_a_late_peak_holds_the_cut_off_until_the_restore_figure(bench):
    face, t = BenchFace(bench, sensors=placed(T1="face")), bench.now
    face.send(methane(t - 60, 0.4), methane(t, 1.2))
    assert face.send(methane(t - 30, 1.8))["warning"] == "red"
    assert colours(bench, face, [1.1, 0.9]) == ["red", "none"]


def test_a_gauge_has_its_own_limits_and_its_own_staleness(bench):
    limits = {"high": 60, "high_cutoff": 90, "rate": {"change": 20, "within_s": 3600}}
    gauge = {"factor": "water_inflow", "limits": limits, "stale_after_s": 7200}
    face = BenchFace(bench, sensors=placed(T1="face") | {"W1": gauge})

    def after(seconds, *inflow):
        bench.now += seconds
        face.send(
            methane(bench.now, 0.2), *((bench.now, "water_inflow", "W1", float(one), "ok") for one in inflow)
        )
        return face.get()["hazards"]["water"]

    assert [after(0, 10), after(7000), after(300)] == ["none", "none", "unassessed"]
    assert [after(0, 30), after(1800, 49), after(600, 51), after(4000, 55)] == [
        "none",
        "none",
        "orange",
        "none",
    ]
    assert [after(4000, 60), after(4000, 90)] == ["orange", "red"]


def test_a_sensors_own_limit_never_loosens_the_statute(bench):
    face = BenchFace(bench, sensors={"T1": {"factor": "methane", "position": "face", "limits": {"high": 2}}})
    assert colours(bench, face, [1.0]) == ["orange"]
    face.edit(sensors={"T1": {"factor": "methane", "position": "face", "limits": {"high": 0.8}}})
    assert colours(bench, face, [0.7, 0.8]) == ["none", "orange"]
    with pytest.raises(Problem):
        face.edit(sensors={"T1": {"factor": "methane", "limits": {"high": 101}}})


def airway(bench):
    sensors = placed(T2="return", T3="intake") | {"V": {"factor": "air_speed"}}
    return BenchFace(bench, kind="heading", section_m2=10, sensors=sensors)


def poll(time, gas, speed=1.0):
    return methane(time, gas, "T2"), methane(time, 0.1, "T3"), (time, "air_speed", "V", speed, "ok")


def test_emission_comes_from_the_sensors_and_a_blast_does_not_flood_it(bench):
    face, start = airway(bench), bench.now - 6 * 3600
    face.send(*(one for at in range(720) for one in poll(start + 30 * at, 0.95 if 700 <= at < 710 else 0.5)))
    shown = face.get()
    values = {name: one["value"] for name, one in shown["current"].items()}
    assert values["air_supply"] == 600
    assert values["airborne_emission"] == pytest.approx(600 * (0.4 + 0.45 * 10 / 720) / 100, abs=0.001)
    assert 1.05 < values["emission_unevenness"] < 1.1
    assert (shown["warning"], face.alerts()) == ("none", [])
    assert face.send(*poll(bench.now, 0.5, speed=0.3))["warning"] == "orange"
    assert [one["cause"] for one in face.alerts()] == ["check:required_air"]


def test_an_assessment_is_stored_only_when_the_verdict_changes(bench):
    face = BenchFace(bench, sensors=placed(T1="face"))
    colours(bench, face, [0.2, 0.3, 0.4, 1.1, 1.2, 0.3, 0.2])
    stored = history.list_assessments(face.watch, WHOLE_GROUP, face.id, Span(), Paging(100)).items
    assert [one["warning"] for one in reversed(stored)] == ["unassessed", "none", "orange", "none"]
    assert face.get()["current"]["methane"]["value"] == 0.2


def test_a_face_takes_a_places_point_with_its_history_and_its_hold(bench):
    place, t = BenchFace(bench, kind="place", sensors={"p": {"factor": "methane", "point": "A01"}}), bench.now
    place.send(methane(t - 20, 1.7, "p"), methane(t - 10, 0, "p", "fault"))
    face = BenchFace(bench, sensors={"T1": {"factor": "methane", "position": "face", "point": "A01"}})
    assert face.get()["warning"] == "red"
    assert face.send(methane(t - 20, 1.7))["duplicates"] == 1
    with pytest.raises(Problem):
        place.get()
    with pytest.raises(Problem):
        BenchFace(bench, sensors={"T9": {"factor": "carbon_monoxide", "point": "A01"}})


@pytest.mark.parametrize("seed", range(4))
def test_batching_changes_no_methane_alert(bench, seed):
    random, sensors = Random(seed), placed(T0="corner", T1="face", T2="return")
    values, statuses = [0.2] * 12 + [0.9, 1.0, 1.2, 1.6], ["ok"] * 20 + ["fault", "calibrating"]
    readings = [
        methane(bench.now - 30 * at, random.choice(values), name, random.choice(statuses))
        for at in range(90, 0, -1)
        for name in sensors
    ]
    whole, single = BenchFace(bench, sensors=sensors), BenchFace(bench, sensors=sensors)
    whole.send(*random.sample(readings, len(readings)))
    for _, together in groupby(readings, key=lambda one: one[0]):
        single.send(*together)
    assert summary(whole) == summary(single) != {}
    assert whole.get()["warning"] == single.get()["warning"]


def gauges(bench):
    gauge = {"factor": "water_inflow", "limits": {"high": 60, "high_cutoff": 100}}
    return BenchFace(bench, kind="place", sensors={"W1": gauge, "W2": gauge})


def inflows(bench, face, *values):
    bench.now += 30
    face.send(*((bench.now, "water_inflow", f"W{n}", float(one), "ok") for n, one in enumerate(values, 1)))


def acknowledge(bench, face):
    for alert in face.alerts():
        alerts.act(bench.runtime.watch.database, DEMO_CALLER, alert["id"], "acknowledged", Remark())


def announced(face):
    """After the first: each step, and whether it names the second gauge."""
    with face.watch.database.read() as connection:
        found = connection.execute(WITH_ALERT.order_by(alert_steps.c.id)).all()
    own = [one for one in found if (one.face, one.cause) == (face.id, "check:sensor_limit")]
    return [
        (one.event, any(reason["sensor"] == "W2" for reason in one.reasons))
        for one in own[1:]
        if one.event in ANNOUNCING
    ]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([(110, 70)], (110, 120)),
        ([(110, 10)], (10, 70)),
        ([(110, 10), (10, 10), (110, 10)], (10, 70)),
    ],
    ids=["to its cut-off", "as the first falls", "while the alert waits to fall"],
)
def test_a_second_sensors_rise_is_announced_under_an_acknowledged_alert(bench, before, after):
    face = gauges(bench)
    for values in before:
        inflows(bench, face, *values)
    acknowledge(bench, face)
    for _ in range(3):
        inflows(bench, face, *after)
    (alert,) = face.alerts()
    assert (alert["state"], [one for one in announced(face) if one[1]]) == ("open", [("widened", True)])


def test_a_sensor_that_falls_from_its_cut_off_is_no_news(bench):
    face = gauges(bench)
    inflows(bench, face, 110, 120)
    acknowledge(bench, face)
    for values in [(110, 70), (110, 120), (70, 70)]:
        inflows(bench, face, *values)
    assert summary(face)["check:sensor_limit"][1] == ["raised", "acknowledged", "eased"]


@pytest.mark.parametrize(
    ("now", "late", "event"), [(70, 65, "widened"), (70, 120, "escalated"), (10, 65, "returned")]
)
def test_a_second_sensors_late_exceedance_is_announced(bench, now, late, event):
    face, start = gauges(bench), bench.now
    for first in (10, 80, 80, 80, 80, now):
        inflows(bench, face, first, 10)
    acknowledge(bench, face)
    for delay in (75, 76):
        face.send((start + delay, "water_inflow", "W2", float(late), "ok"))
    (alert,) = face.alerts()
    assert (alert["state"], announced(face)) == ("open", [(event, True)])


def test_a_peak_that_is_very_late_still_holds_the_cut_off(bench):
    face, start = BenchFace(bench, sensors=placed(T1="face")), bench.now
    colours(bench, face, [0.3, *[1.2] * 40])
    assert face.send(methane(start + 20, 1.6))["warning"] == "orange"
    assert face.send(methane(start + 70, 1.6))["warning"] == "red"


def level_gauge(bench):
    limits = {"rate": {"change": 0.05, "within_s": 6 * 3600}}
    gauge = {"factor": "water_level", "stale_after_s": 86400, "limits": limits}
    return BenchFace(bench, kind="place", sensors={"L": gauge})


def test_a_late_reading_counts_toward_a_rate(bench):
    face = level_gauge(bench)
    face.send((bench.now, "water_level", "L", 10.1, "ok"))
    assert face.send((bench.now - 5 * 3600, "water_level", "L", 10.0, "ok"))["warning"] == "orange"


def figures(face):
    return {name: one["value"] for name, one in face.get()["current"].items()}


def passed(face):
    return {one["rule"] for one in face.get()["checks"] if not one["exceeded"]}


def test_a_corrected_section_corrects_the_emission_at_once(bench):
    face, start = airway(bench), bench.now - 3600
    face.send(*(one for at in range(120) for one in poll(start + 30 * at, 0.9)))
    sensors = placed(T2="return", T3="intake") | {"V": {"factor": "air_speed"}}
    face.edit(kind="heading", section_m2=100, sensors=sensors)
    face.send(*poll(bench.now, 0.9))
    assert figures(face)["airborne_emission"] == 48


def test_the_air_is_still_judged_when_the_return_has_died(bench):
    face = airway(bench)
    face.send(*poll(bench.now, 0.5))
    bench.now += 600
    assert face.send(*poll(bench.now, 0.5, speed=0.3)[1:])["warning"] == "orange"


@pytest.mark.parametrize("dead", [0, 2], ids=["return", "speed"])
@pytest.mark.parametrize("faulty", [True, False])
def test_a_derived_value_passes_no_check_once_its_sensor_is_down(bench, dead, faulty):
    face = airway(bench)
    face.send(*poll(bench.now, 0.5))
    assert "required_air" in passed(face)
    for _ in range(1 if faulty else 11):
        bench.now += 30
        sent = list(poll(bench.now, 0.5))
        sent[dead : dead + 1] = [(*sent[dead][:3], None, "fault")] if faulty else []
        face.send(*sent)
    assert not {"required_air", "face_emission"} & passed(face)
    bench.now += 30
    assert face.send(*poll(bench.now, 0.5))["warning"] == "none"


def test_emission_from_a_hand_read_return_is_fresh_as_long_as_that(bench):
    sensors = {"T2": placed(T2="return")["T2"] | {"stale_after_s": 7200}}
    face = BenchFace(bench, kind="heading", factors={"air_supply": 600}, sensors=sensors)
    face.send(methane(bench.now, 0.3, "T2"))
    bench.now += 7000
    assert face.get()["warning"] == "none"


def test_another_returns_backlog_leaves_the_means_alone(bench):
    sensors = placed(T2="return", T3="intake", T5="return") | {"V": {"factor": "air_speed"}}
    face, start = BenchFace(bench, kind="coal_face", section_m2=10, sensors=sensors), bench.now - 6 * 3600
    face.send(*(one for at in range(720) for one in poll(start + 30 * at, 0.9 if at < 700 else 0.2)))
    before = figures(face)["airborne_emission"]
    face.send(*(methane(start + 30 * at, 0.2, "T5") for at in range(720)))
    face.send(*poll(bench.now, 0.2))
    assert figures(face)["airborne_emission"] == pytest.approx(before, abs=0.02)


def test_retiring_the_last_return_sensor_ends_the_derived_values(bench):
    face = airway(bench)
    face.send(*poll(bench.now, 0.3))
    face.retire("T2")
    assert (face.get()["warning"], face.get()["current"].keys()) == ("none", {"methane", "air_speed"})


@pytest.mark.parametrize(("survey", "left"), [({}, set()), ({"air_supply": 600}, set(DERIVED_FACTORS))])
def test_retiring_the_last_air_speed_sensor_ends_what_rested_on_it(bench, survey, left):
    sensors = placed(T2="return", T3="intake") | {"V": {"factor": "air_speed"}}
    face = BenchFace(bench, kind="heading", section_m2=10, factors=survey, sensors=sensors)
    face.send(*poll(bench.now, 0.3))
    face.retire("V")
    bench.now += 400
    assert face.send(*poll(bench.now, 0.3)[:2])["warning"] == "none"
    assert face.get()["current"].keys() == {"methane", *left}


@pytest.mark.parametrize("airflow", [("air_speed", "V", 1.0), ("air_supply", "V", 600.0)])
def test_a_hand_read_return_counts_as_soon_as_it_is_entered(bench, airflow):
    sensors = {"T2": placed(T2="return")["T2"] | {"stale_after_s": 3600}, "V": {"factor": airflow[0]}}
    face = BenchFace(bench, kind="heading", section_m2=10, sensors=sensors)
    for _ in ("the first", "after it has gone stale"):
        face.send((bench.now, *airflow, "ok"))
        assert face.send(methane(bench.now - 900, 0.5, "T2"))["warning"] == "none"
        assert (figures(face)["airborne_emission"], "required_air" in passed(face)) == (3, True)
        bench.now += 2600
        face.send((bench.now, *airflow, "ok"))
        bench.now += 200


def test_a_calibration_raises_nothing_and_does_not_pass_for_a_fresh_reading(bench):
    face = BenchFace(bench, sensors=placed(T1="face", T2="return"))

    def after(status, other):
        bench.now += 110
        face.send(
            methane(bench.now, 0.3 if status == "ok" else 2, status=status), methane(bench.now, other, "T2")
        )
        shown = face.get()
        notices, checked = (
            [one["code"] for one in shown["notices"]],
            {one["sensor"] for one in shown["checks"]},
        )
        return shown["warning"], shown["current"]["methane"]["state"], notices, checked

    assert after("ok", 0.2) == ("none", "ok", [], {"T1", "T2"})
    assert after("calibrating", 0.2) == ("none", "calibrating", ["sensor_calibrating"], {"T2"})
    assert after("calibrating", 0.4) == ("none", "ok", ["sensor_calibrating"], {"T2"})
    assert after("calibrating", 0.2) == ("unassessed", "ok", [], {"T2"})
    assert after("ok", 0.2) == ("none", "ok", [], {"T1", "T2"})


def test_a_sensor_that_stays_blue_after_its_peak_gets_that_alert_too(bench):
    face = BenchFace(bench)
    assert colours(bench, face, [1.2, *[0.7] * 19])[-1] == "blue"
    assert list(summary(face)) == ["check:methane_alarm"]
    colours(bench, face, [0.7] * 3)
    assert list(summary(face)) == ["check:methane_alarm", "check:methane_position"]


def test_a_face_misses_the_point_that_a_host_with_a_faster_clock_took(bench):
    t1, t2 = ({"factor": "methane", "position": "face", "point": point} for point in ("P1", "P2"))
    face = BenchFace(bench, sensors={"T1": t1, "T2": t2})
    for _ in range(30):  # until its first alerts have cleared
        bench.now += 30
        face.send(*((bench.now, "methane", name, 0.2, "ok") for name in ("T1", "T2")))
    bench.now += 10
    BenchFace(bench, sensors={"T1": t1})
    bench.now -= 2
    assert face.send((bench.now, "methane", "T2", 0.2, "ok"))["warning"] == "unassessed"
