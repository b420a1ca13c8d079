import random
from contextlib import closing

import pytest

from app.platform.database import Database
from tests.doors.backup.formats.databases import settings_of
from tests.monitoring.faces.mine import Face, reading
from tests.service import cases, ok, wait_for

SURVEYED = {"span": 5.0, "fault": False}
SAFE, DEEP = 300, 850


@pytest.fixture
def face(service, trained_model):
    return Face(service, trained_model, factors=SURVEYED)


def depth(value, sensor="D1", **options):
    return reading(value, "depth", sensor, **options)


def test_a_face_answers_as_its_model_does_and_the_answer_is_recorded(service, trained_model, face):
    assert (face.get()["warning"], face.codes()) == ("unassessed", [("factor_missing", "depth")])
    assert face.post(depth(SAFE))["warning"] == "none"
    assert face.post(depth(DEEP))["warning"] == "yellow"
    answer = face.get()["assessments"][face.model]
    assert answer | {"id": ""} == service.predict(trained_model, SURVEYED | {"depth": DEEP}) | {"id": ""}
    assert ok(service.api.get(f"/predictions/{answer['id']}"))["face"] == face.id
    assert face.warning_after(0.9) == "red" == face.get()["assessments"][face.model]["warning"]


def test_what_is_missing_or_untrained_never_hides_a_check(service):
    face = Face(service, "/models/outburst-risk", factors={"structure": 1, "firmness": 0.9, "depth": 400})
    assert face.warning_after(0.3) == "unassessed"
    assert face.warning_after(0.9) == "orange"
    assert face.codes() == [
        ("check_exceeded", "gas_pressure"),
        ("factor_missing", "diffusion_velocity"),
        ("model_untrained", "outburst-risk"),
    ]
    assert {alert["warning"] for alert in face.alerts(state="open")} == {"orange", "unassessed"}


def test_a_face_with_no_model_is_safe_only_if_a_check_applies(service):
    face = Face(service, factors={"depth": 400})
    assert face.codes() == [("nothing_to_assess", None)]
    assert face.change(factors={"gas_content": 3})["warning"] == "none"


def test_a_dead_sensor_keeps_its_colour_until_it_reports_again(face):
    assert face.post(depth(DEEP), reading(0.9))["warning"] == "red"
    assert face.post(depth(0, status="fault"), reading(0, status="fault"))["warning"] == "red"
    assert [(one["warning"], one["held"]) for one in face.get()["reasons"]] == [
        ("red", True),
        ("orange", True),
        ("unassessed", False),
        ("unassessed", False),
    ]
    assert face.get()["assessments"] == {}
    assert face.post(depth(SAFE))["warning"] == "orange"
    assert face.warning_after(0.3) == "none"


def test_a_calm_sibling_does_not_clear_what_a_dead_sensor_showed(service):
    face = Face(service)
    face.post(reading(0.9, sensor="T/1"), reading(0.3, sensor="P2"))
    assert face.warning_after(0, sensor="T/1", status="fault") == "orange"
    assert face.warning_after(0.3, sensor="P2") == "orange"
    ok(face.api.delete(f"{face.path}/sensors", params={"sensor": "T/1"}), 204)
    assert (face.get()["warning"], face.get()["notices"]) == ("none", [])
    assert face.get("/changes")["items"][0]["action"] == "sensor_retired"
    ok(face.api.delete(f"{face.path}/sensors", params={"sensor": "T/1"}), 404)


def test_a_dead_sensors_last_value_can_still_prove_a_check(service):
    face = Face(service)
    face.post(reading(2.0, "aquifer_pressure"), reading(50, "aquiclude_thickness"))
    assert face.warning_after(0, "aquifer_pressure", status="fault") == "unassessed"
    assert face.warning_after(20, "aquiclude_thickness") == "orange"
    assert face.get()["current"]["aquifer_pressure"]["limit"] == 1.2


def test_a_survey_counts_beside_the_sensors_but_never_for_a_dead_one(service):
    face = Face(service, factors={"gas_pressure": 0.9})
    assert face.warning_after(0.3) == "orange"
    assert face.change(factors={"gas_pressure": 0.2})["current"]["gas_pressure"]["sensor"] == "P1"
    assert face.warning_after(0, status="fault") == "unassessed"


def test_factors_with_no_known_direction_optional_ones_and_a_models_life(service):
    rng = random.Random(0)
    spans = [rng.uniform(3, 9) for _ in range(60)]
    samples = [
        {"features": {"span": span, "dip": rng.uniform(0, 30)}, "outcome": "yes" if span < 6 else "no"}
        for span in spans
    ]
    model = service.define(features=[{"name": "span"}, {"name": "dip", "optional": True}])
    face = Face(service, model)
    face.post(reading(3.5, "span", "S1", ago=2), reading(8.5, "span", "S2"))
    assert face.codes() == [("model_untrained", face.model)]

    service.add(model, samples)
    service.settled(model)
    assert face.get()["warning"] == "yellow"  # by the older and lower value, which the model finds worse
    assert face.get("/assessments")["items"][0]["trigger"] == "model"
    assert face.warning_after(0, "span", "S1", status="fault") == "yellow"

    assert (
        face.post(reading(8.4, "span", "S1"), reading(15, "dip", status="fault"))["warning"] == "unassessed"
    )
    assert "imputed" in face.get()["assessments"][face.model]["flags"]

    ok(service.api.post(f"{model}/rebuild"), 202)
    assert service.settled(model)["active_version"] == face.get()["assessments"][face.model]["version"] == 2

    assert face.warning_after(15, "dip") == "none"
    ok(service.api.delete(model), 204)
    assert face.codes() == [("model_missing", face.model)]


def test_a_model_that_took_anothers_id_and_cannot_read_the_face_leaves_it_unassessed(service):
    model = service.define(features=[{"name": "span", "type": "category", "categories": ["wide"]}])
    face = Face(service, model, factors={"span": "wide", "depth": 300, "fault": False})
    ok(service.api.delete(model), 204)
    service.trained(cases(30), id=face.model)
    assert face.codes() == [("model_failed", face.model)]
    assert face.warning_after(0.9) == "orange"


@pytest.mark.parametrize("name", ["gas_emission", "absolute_emission"])
def test_a_predicted_emission_is_checked_and_held(service, name):
    samples = [{"features": {"depth": float(n)}, "outcome": n / 50 + n % 7 / 50} for n in range(100, 900, 20)]
    target = {"name": name, "type": "number"}
    model = service.trained(
        samples, features=[{"name": "depth"}], target=target, methods=[{"name": "linear"}]
    )
    face = Face(service, model, kind="coal_face", factors={"air_supply": 1200, "emission_unevenness": 1.5})
    assert [face.post(depth(value))["warning"] for value in (150, 300, 800)] == ["none", "blue", "orange"]
    assert face.post(depth(0, status="fault"))["warning"] == "orange"
    assert face.change(models=[])["warning"] == "unassessed"


def test_silence_is_noticed_with_no_request(service):
    face = Face(service, stale_after_s=1)
    face.post(reading(0.3))
    # Looking at one alert assesses nothing, so only the worker can have done it.
    (alert,) = face.alerts("unassessed")
    wait_for(lambda: ok(face.api.get(f"/alerts/{alert['id']}"))["reasons"][0]["code"] == "factor_stale", 30)
    assert (face.get()["warning"], face.get()["stale"]) == ("unassessed", True)


@pytest.mark.parametrize(
    ("factors", "hazards"),
    [
        ({"air_supply": 0}, {"gas": "orange"}),
        ({"aquifer_pressure": 6}, {"water": "unassessed"}),
        ({"aquifer_pressure": 6, "inrush_signs": False}, {"water": "unassessed"}),
        ({"aquifer_pressure": 1, "aquiclude_thickness": 50}, {"water": "none"}),
        ({"aquifer_pressure": 1, "aquiclude_thickness": 50, "fault_water": True}, {"water": "orange"}),
        ({"gas_emission": 2, "air_supply": 250}, {"gas": "unassessed"}),
        ({"gas_emission": 4}, {"gas": "blue"}),
        ({"firmness": 0.9, "fault": True}, {}),
    ],
)
def test_a_passing_gas_pressure_speaks_for_no_other_hazard(service, factors, hazards):
    shown = Face(service, factors=factors | {"gas_pressure": 0.3}).get()
    assert shown["hazards"] == {"outburst": "none"} | hazards
    assert shown["warning"] == next(iter(hazards.values()), "none")


def test_only_a_model_with_a_safe_level_vouches_and_only_for_its_own_hazard(service):
    factors = SURVEYED | {"depth": SAFE}
    no_safe = service.trained(target={"name": "fall", "type": "levels", "levels": ["no", "yes"]})
    assert Face(service, no_safe, factors=factors).codes() == [("nothing_to_assess", None)]
    face = Face(service, model := service.trained(), factors=factors | {"aquifer_pressure": 2})
    assert face.codes() == [("check_skipped", "water")]
    assert "Aquiclude thickness" in face.get()["reason"]
    ok(service.api.patch(model, json={"hazard": "water"}))
    assert (face.get()["warning"], face.get()["hazards"]) == ("none", {"water": "none"})


def test_a_model_is_held_by_a_dead_sensor_whatever_its_sibling_does(face):
    face.post(depth(DEEP), depth(SAFE, "D2"))
    face.post(depth(0, status="fault"))
    assert [face.post(depth(value, "D2"))["warning"] for value in (DEEP + 10, SAFE)] == ["yellow"] * 2
    assert face.get()["reasons"][0]["held"]
    assert face.post(depth(SAFE))["warning"] == "none"


def test_a_record_that_takes_no_write_costs_no_statutory_alert(own_service):
    service = own_service.start()
    face = Face(service, service.trained(), factors=SURVEYED | {"depth": SAFE})
    with closing(Database(settings_of(service))) as database, database.record_engine.connect() as record:
        record.exec_driver_sql("ALTER TABLE predictions RENAME TO away")
        assert face.warning_after(0.9) == "orange"
        assert face.codes() == [("check_exceeded", "gas_pressure"), ("model_unrecorded", face.model)]
        assert face.events("check:gas_pressure") == ["raised"]
        record.exec_driver_sql("ALTER TABLE away RENAME TO predictions")
    wait_for(lambda: face.get()["assessments"])
