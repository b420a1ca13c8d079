from random import Random

import pytest

from tests.rules.test_split_source import COAL_FACE, HEADING, NEIGHBOUR
from tests.service import ok

PATH = "/planning/emission"


def test_the_documented_examples_need_no_model(service):
    operation = ok(service.api.get(f"{service.url}/openapi.json"))["paths"][f"/api/v1{PATH}"]["post"]
    examples = operation["requestBody"]["content"]["application/json"]["examples"]
    face, heading = (ok(service.api.post(PATH, json=one["value"])) for one in examples.values())
    assert {symbol: term["unit"] for symbol, term in face["terms"].items()} == {
        **dict.fromkeys(["K1", "K2", "K3"]),
        **dict.fromkeys(["q1", "q2_1", "q2"], "m³/t"),
    }
    assert (round(face["required_air"]), round(face["greatest_output"])) == (1439, 1668)
    assert [one["rule"] for one in face["checks"] if one["exceeded"]] == [
        "gas_content",
        "face_emission",
        "required_air",
    ]
    assert (face["warning"], face["model"]["status"]) == ("orange", "not_trained")
    assert heading["required_air"] == pytest.approx(173.3, abs=0.1)
    assert heading["greatest_output"] == pytest.approx(heading["greatest_advance"] * 8 * 1.46)
    assert "greatest_output" not in ok(service.api.post(PATH, json=HEADING))


@pytest.mark.parametrize(
    ("plan", "field"),
    [
        ([], None),
        (COAL_FACE | {"kind": "place"}, "kind"),
        (COAL_FACE | {"recovery": 99}, "recovery"),
        (COAL_FACE | {"mining_height": 0}, "mining_height"),
        (COAL_FACE | {"drained_width": 75}, "drained_width"),
        (COAL_FACE | {"neighbours": [NEIGHBOUR | {"gas_content": 4}]}, "neighbours.0.residual_gas_content"),
        (COAL_FACE | {"neighbours": [3]}, "neighbours.0"),
        (HEADING | {"residual_gas_content": 10}, "residual_gas_content"),
        (HEADING | {"daily_advance": 0}, "daily_advance"),
        (HEADING | {"density": "1.4"}, "density"),
        (HEADING | {"recovery": 0.9}, "recovery"),
    ],
)
def test_an_impossible_plan_is_refused_by_field(service, plan, field):
    (error,) = ok(service.api.post(PATH, json=plan), 422)["errors"]
    assert error["field"] == field and "Input" not in error["message_zh"]


def generated_cases():
    """Faces that give off 0.69 m³ a tonne for each m³/t of content, as COAL_FACE does."""
    random = Random(0)
    for _ in range(30):
        content, output = random.uniform(8, 12), random.uniform(1500, 2500)
        features = {"gas_content": content, "daily_output": output, "daily_advance": output / 600}
        features |= {"depth": random.uniform(400, 600), "seam_thickness": random.uniform(2, 3.5)}
        yield {"features": features, "outcome": 0.69 * content * output / 1440 + random.gauss(0, 0.4)}


def test_a_trained_model_answers_beside_it_and_is_recorded(own_service):
    service, model = own_service.start(), "/models/gas-emission"
    ok(service.api.patch(model, json={"methods": [{"name": "linear"}]}))
    service.add(model, list(generated_cases()))
    assert service.settled(model)["status"] == "ready"

    def planned(**changes):
        return ok(service.api.post(PATH, json=COAL_FACE | changes))

    assert planned()["model"]["needs"] == ["depth", "daily_advance"]
    known = {"depth": 500, "daily_advance": 3.3}
    agreed = planned(**known)["model"]
    recorded = ok(service.api.get(f"/predictions/{agreed['prediction']['id']}"))
    assert (agreed["status"], recorded["features"]["daily_output"]) == ("agrees", 2000)

    higher = planned(**known, neighbours=[NEIGHBOUR] * 5)["model"]
    assert higher["status"] == "disagrees" and "less than" in higher["message"]
    lower = planned(**known, residual_gas_content=9, air_supply=800)
    assert lower["model"]["status"] == "disagrees" and "风量可能不足" in lower["model"]["message_zh"]
    air = [
        next(one["exceeded"] for one in answer["checks"] if one["rule"] == "required_air")
        for answer in (lower, lower["model"]["prediction"])
    ]
    assert air == [False, True]

    heading = ok(service.api.post(PATH, json=HEADING | {"depth": 500, "seam_thickness": 2.8}))
    assert "outside_training_range" in heading["model"]["prediction"]["flags"]
