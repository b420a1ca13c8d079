"""Trends, past moments and old exceedances."""

from dataclasses import replace
from math import inf

import numpy as np
import pytest

from app.access.callers import DEMO_CALLER
from app.access.scope import WHOLE_GROUP
from app.monitoring.faces import explaining, history, past, service, trends
from app.monitoring.history import backfill, sealing
from app.monitoring.history.series import CODES, readings_of, series_of
from app.monitoring.tables import assessments
from app.platform.paging import Paging, Span
from app.rules.emission import DERIVED_FACTORS
from app.rules.replay import episodes
from app.terms.errors import Problem
from app.terms.times import DAY, HOUR
from tests.monitoring.faces.bench import BenchFace
from tests.monitoring.faces.mine import Face, moment, reading
from tests.monitoring.history.test_store import key_of
from tests.service import ok

T1 = {"T1": {"factor": "methane", "position": "face"}}


def test_a_trend_from_rollups_loses_no_peak(bench, monkeypatch):
    face, rng = BenchFace(bench, sensors=T1), np.random.default_rng(0)
    times = bench.now // DAY * DAY - 60.0 * np.arange(10 * 1440, 0, -1)
    values, codes = rng.integers(10, 40, len(times)) / 100, np.zeros(len(times))
    values[::500], values[250::500] = 2 + np.arange(29) / 100, 0.01
    odd = {
        3001: (9999, "over_range"),
        3002: (40, "over_range"),
        5003: (90, "calibrating"),
        7001: (np.nan, "fault"),
    }
    for at, (value, status) in odd.items():
        values[at], codes[at] = value, CODES[status]
    series = series_of(times, values, codes)
    backfill.add(
        bench.runtime.database, key_of(face), {("methane", "T1"): series, ("methane", "T2"): series[1:99]}
    )
    face.send((times[9000] + 1, "methane", "T1", 7.0, "ok"))
    span = Span(times[1] + 1, times[-400])  # the first and the last peak lie outside it

    def curves(**asked):
        return trends.trend(face.watch, WHOLE_GROUP, face.id, span, trends.Curves(points=97, **asked))

    exact = curves(by="sensor")
    monkeypatch.setattr(trends, "EXACT_READINGS", 0)
    (rolled,) = curves(by="sensor", sensor="T1")["sensors"]
    assert ([one["sensor"] for one in exact["sensors"]], exact["factors"]) == (["T1", "T2"], {})
    assert [(one["limit"], one["colour"]) for one in rolled["limits"]] == [(1.0, "orange"), (1.5, "red")]

    def notable(points):
        highs = [(one["time"], one["high"], one["over_range"]) for one in points if one["high"] > 1]
        return highs, [one["time"] for one in points if one["low"] < 0.1], len(points)

    assert notable(rolled["points"]) == notable(exact["sensors"][0]["points"])
    assert notable(rolled["points"]) == notable(curves()["factors"]["methane"]["points"])
    highs = notable(rolled["points"])[0]
    assert (len(highs), [high for _, high, over in highs if over], max(one[1] for one in highs)) == (
        27,
        [40],
        40,
    )
    assert 7.0 in [one[1] for one in highs]


def test_a_past_moment_is_explained_as_the_face_showed_it(bench):
    rate = {"factor": "water_inflow", "limits": {"rate": {"change": 10, "within_s": 120}}}
    face, shown = BenchFace(bench, sensors=T1 | {"W": rate}), {}
    bench.now = bench.now // DAY * DAY + DAY - 200  # a block ends on the way
    steps = [
        (0.3, 20),
        (1.6, 20),
        (1.2, 25),
        (None, 31),
        (1.1, 31),
        (0.9, 45),
        (0.4, 45),
        (0.4, 45),
        (0.4, 45),
    ]
    for step, (methane, water) in enumerate(steps):
        bench.now += 60
        if step == 3:
            face.edit(sensors=T1 | {"W": rate}, limits={"gas_pressure": 0.5})
        if step == 5:
            face.retire("P")
        pressure = [(bench.now, "gas_pressure", "P", 0.6, "ok")] * (step < 5)
        status = "fault" if methane is None else "ok"
        face.send(
            (bench.now, "methane", "T1", methane, status),
            (bench.now, "water_inflow", "W", float(water), "ok"),
            *pressure,
        )
        shown[bench.now + 1] = face.get()
    last = bench.now
    bench.now += 2 * HOUR
    for sealed in (False, True):
        if sealed:
            sealing.seal_due(bench.runtime.database)
        for at, then in shown.items():
            found = explaining.explain(face.watch, WHOLE_GROUP, face.id, at)
            for part in ("warning", "current"):
                assert found[part] == then[part]
            assert sorted(map(str, found["checks"])) == sorted(map(str, then["checks"]))
            assert found["change"]["revision"] == then["revision"]
    assert {one["warning"] for one in shown.values()} == {"none", "orange", "red"}

    silent = explaining.explain(face.watch, WHOLE_GROUP, face.id, last + HOUR)
    assert (silent["warning"], silent["assessment"], silent["lapsed"]["warning"]) == (
        "unassessed",
        None,
        "none",
    )
    assert [(one["state"], one["reading"]["value"]) for one in silent["sensors"]] == [
        ("stale", 0.4),
        ("stale", 45),
    ]
    early = explaining.explain(face.watch, WHOLE_GROUP, face.id, last - 9 * DAY)
    assert (early["warning"], early["change"], early["checks"]) == ("unassessed", None, [])
    with pytest.raises(Problem):
        explaining.explain(face.watch, WHOLE_GROUP, face.id, bench.now + HOUR)


def test_each_assessment_says_until_when_it_stood_even_those_stored_without(bench):
    face, start = BenchFace(bench, factors={"gas_pressure": 0.3}), bench.now

    def spans(span=None):
        listed = history.list_assessments(face.watch, WHOLE_GROUP, face.id, span or Span(), Paging()).items
        return [(round(one["time"] - start), one["until"] and round(one["until"] - start)) for one in listed]

    assert spans() == [(0, None)]
    for at, value in ((1000, 0.3), (1060, 0.9), (5000, 0.3)):
        bench.now = start + at
        face.send((bench.now, "gas_pressure", "P", value, "ok"))
    face.edit(factors={"gas_pressure": 0.3}, name="renamed")
    expected = spans()
    assert (expected[0], expected[2], expected[-1][0]) == ((5000, 5300), (1060, 1360), 0)
    with bench.runtime.database.write() as connection:
        connection.execute(assessments.update().values(until=None))
    assert spans() == expected
    assert spans(Span(start + 1050, start + 2000)) == [(1060, 1360)]
    bench.now += 10
    service.delete(face.watch, DEMO_CALLER, face.id)
    with bench.runtime.database.write() as connection:
        connection.execute(assessments.update().values(until=None))
    assert spans()[0] == (5000, 5010)


@pytest.mark.parametrize("seed", range(4))
def test_passing_over_calm_readings_changes_no_old_exceedance(bench, seed):
    water = {"factor": "water_inflow", "limits": {"high": 2, "rate": {"change": 0.6, "within_s": 200}}}
    face, rng = BenchFace(bench, sensors=T1 | {"W": water}), np.random.default_rng(seed)
    setup = face.watch.read_setup(WHOLE_GROUP, face.id)[1]
    readings = {}
    for sensor in [
        ("methane", "T1"),
        ("methane", "T2"),
        ("water_inflow", "W"),
        ("air_speed", "V"),
        ("gas_pressure", "P"),
    ]:
        bursts = np.convolve(rng.random(1500) < 0.004, np.hanning(9), "same") * rng.uniform(0.5, 2, 1500)
        values = 1.2 - bursts.clip(max=1.2) if sensor[1] == "V" else 0.3 + bursts
        codes = rng.choice(4, 1500, p=[0.988, 0.005, 0.005, 0.002])
        readings[sensor] = series_of(1e9 + 30.0 * np.arange(1500), values.round(2), codes)
    plain = sorted(one for sensor, own in readings.items() for one in readings_of(sensor, own))
    every = episodes({}, replace(setup, blue=False), plain, inf)
    expected = past._joined([one for one in every if one.worst["warning"] in ("orange", "red")])

    def told(found):
        return sorted((one.began, one.ended, one.first["subject"], str(one.worst["value"])) for one in found)

    assert told(past.past_episodes(setup, readings, inf)) == told(expected)
    assert len(expected) > 15


def test_a_survey_does_not_explain_away_too_little_air(bench):
    sensors = {"T2": {"factor": "methane", "position": "return"}, "V": {"factor": "air_speed"}}
    survey = {"air_supply": 900, "airborne_emission": 1, "emission_unevenness": 1.2}
    face = BenchFace(bench, kind="heading", section_m2=10, factors=survey, sensors=sensors)
    face.send((bench.now, "methane", "T2", 0.9, "ok"), (bench.now, "air_speed", "V", 0.3, "ok"))
    shown, found = face.get(), explaining.explain(face.watch, WHOLE_GROUP, face.id, bench.now)
    then, again = ([one for one in own["checks"] if one["rule"] == "required_air"] for own in (shown, found))
    assert again == then and then[0]["exceeded"]


@pytest.mark.parametrize("seed", range(3))
def test_a_past_moments_derived_emission_is_as_the_face_had_it(bench, seed):
    positions = {"T2": "return", "T5": "return", "T3": "intake"}
    sensors = {name: {"factor": "methane", "position": one} for name, one in positions.items()}
    sensors |= {"V": {"factor": "air_speed"}, "Q": {"factor": "air_supply"}}
    survey = {"air_supply": 700} if seed == 0 else {}
    face = BenchFace(bench, kind="heading", section_m2=10, factors=survey, sensors=sensors)
    rng, shown = np.random.default_rng(seed), {}
    usual = {"T2": 0.5, "T5": 0.4, "T3": 0.1, "V": 1.0, "Q": 600}
    for _ in range(14):
        batch, level = [], rng.uniform(0.5, 1.5)
        bench.now += rng.choice([0, 500, 30_000])
        for _ in range(60):
            bench.now += rng.choice([30, 100, 280])
            for at, (name, own) in enumerate(sensors.items()):
                status = str(rng.choice(["ok", "fault", "calibrating", ""], p=[0.55, 0.15, 0.1, 0.2]))
                value = round(usual[name] * level * rng.uniform(0.8, 1.2), 2)
                batch += [(float(bench.now) - at % 2, own["factor"], name, value, status)] * bool(status)
        bench.now = float(bench.now)
        face.send(*batch)
        shown[bench.now] = face.get()["current"]
    sealing.seal_due(bench.runtime.database)
    for at, then in shown.items():
        found = explaining.explain(face.watch, WHOLE_GROUP, face.id, at)["current"]
        for factor in DERIVED_FACTORS:
            again, own = found[factor], then[factor]
            assert (again["state"], again["time"]) == (own["state"], own["time"])
            assert again["value"] == pytest.approx(own["value"], abs=2e-4)
    assert then["emission_unevenness"]["value"] > 1.05


def test_a_past_moments_predicted_emission_is_that_of_the_version_that_served(service):
    def samples(slope):
        return [
            {"features": {"depth": float(n)}, "outcome": n * slope + n % 7 / 50} for n in range(100, 900, 20)
        ]

    target = {"name": "gas_emission", "type": "number"}
    model = service.trained(
        samples(0.02), features=[{"name": "depth"}], target=target, methods=[{"name": "linear"}]
    )
    face = Face(service, model, kind="coal_face", factors={"air_supply": 1200, "emission_unevenness": 1.5})
    face.post(reading(120, "depth"))
    face.post(reading(150, "depth"))
    then, at = face.get()["checks"], moment()
    service.add(model, samples(0.03))
    service.settled(model)
    ok(service.api.post(f"{model}/versions/2/activate"))
    assert face.get()["checks"] != then
    assert face.get("/explain", at=at)["checks"] == then
    assert [(one["rule"], one["exceeded"]) for one in then] == [
        ("face_emission", False),
        ("required_air", False),
    ]


@pytest.mark.parametrize("names", [("T1", "T9"), ("T2", "T1")], ids=["renamed", "swapped"])
def test_a_past_moment_keeps_each_points_limits_when_its_sensor_has_changed(bench, names):
    def listed(*names):
        places = zip(names, ("P1", "P2"), ("face", "return"), strict=True)
        return {name: {"factor": "methane", "point": point, "position": at} for name, point, at in places}

    face = BenchFace(bench, sensors=listed("T1", "T2"))
    face.send((bench.now, "methane", "T1", 0.2, "ok"), (bench.now, "methane", "T2", 1.2, "ok"))
    bench.now += 60
    face.edit(sensors=listed(*names))
    past = explaining.explain(face.watch, WHOLE_GROUP, face.id, bench.now - 30)
    assert {one["sensor"]: one["value"] for one in past["sensors"]} == {names[0]: 0.2, names[1]: 1.2}
    assert [one["sensor"] for one in past["checks"] if one["warning"] == "red"] == [names[1]]
