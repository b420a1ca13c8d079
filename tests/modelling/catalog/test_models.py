import pytest

from tests.service import ROW, cases, ok

PLAIN = {"id": "plain", "features": [{"name": "a"}], "target": {"name": "q", "type": "number"}}


def test_the_four_built_ins_are_there_and_cannot_be_deleted(service):
    built_in = {
        one["id"]
        for one in ok(service.api.get("/models", params={"limit": 1000}))["items"]
        if one["built_in"]
    }
    assert built_in == {"outburst-risk", "outburst-intensity", "gas-emission", "water-inrush"}
    assert ok(service.api.delete("/models/water-inrush"), 409)["code"] == "model_built_in"


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"methods": [{"name": "magic"}]}, "methods.0"),
        ({"methods": [{"name": "linear"}, {"name": "weighted_bayes"}]}, "methods.1"),
        ({"methods": [{"name": "model_tree", "params": {"leaf": "oak"}}]}, "methods.0"),
        ({"methods": [{"name": "model_tree", "params": {"leaves": 1}}]}, "methods.0"),
        ({"features": [{"name": "gas_pressure", "unit": "kPa"}]}, "features.0"),
        ({"features": [{"name": "a", "type": "category"}]}, "features.0"),
        ({"features": [{"name": "a", "min": 2, "max": 1}]}, "features.0"),
        ({"features": [{"name": "q"}]}, None),
        ({"target": {"name": "q", "type": "levels", "levels": ["a", "b"], "safe": "b"}}, "target"),
        ({"miss_rate": 0}, "miss_rate"),
        ({"id": "../x"}, "id"),
    ],
)
def test_a_bad_definition_is_refused_when_it_is_posted(service, change, field):
    assert ok(service.api.post("/models", json=PLAIN | change), 422)["errors"][0]["field"] == field
    assert service.api.get("/models/plain").status_code == 404


def test_patch_changes_methods_and_keeps_every_sample(service):
    model = service.trained()
    assert service.api.patch(model, json={"methods": [{"name": "model_tree"}]}).status_code == 422
    assert service.api.patch(model, json={"features": []}).status_code == 422
    assert not ok(service.api.patch(model, json={"title": "Roof"}))["rebuild_pending"]
    ok(service.api.patch(model, json={"methods": [{"name": "linear"}], "miss_rate": 0.1}))
    state = service.settled(model)
    assert (state["title"], state["miss_rate"], state["samples"]["accepted"]) == ("Roof", 0.1, 80)
    assert service.predict(model)["method"] == "linear"


def test_a_deleted_models_id_starts_afresh(service):
    model = service.trained()
    name, answer = model.rpartition("/")[2], service.predict(model)
    assert service.api.post("/models", json=PLAIN | {"id": name}).status_code == 409
    ok(service.api.delete(model), 204)
    assert service.api.post(f"{model}/predict", json={"features": ROW}).status_code == 404
    assert ok(service.api.get(f"/predictions/{answer['id']}"))["model"] == name
    service.define(id=name)
    assert service.api.post(f"{model}/predict", json={"features": ROW}).status_code == 409
    assert service.add(model, cases(1))["results"][0]["id"] == 1
    assert service.api.post(f"/predictions/{answer['id']}/outcome", json={"outcome": "no"}).status_code == 404


def test_any_text_can_name_a_feature_a_category_or_a_level(service):
    features = [
        {"name": "<b>埋深 %s"},
        {"name": "model_config", "type": "category", "categories": ["'; --", "砂岩"]},
    ]
    samples = [
        {
            "features": {
                "<b>埋深 %s": s["features"]["depth"],
                "model_config": "砂岩" if s["features"]["fault"] else "'; --",
            },
            "outcome": "冒顶" if s["outcome"] == "yes" else "0",
        }
        for s in cases(40)
    ]
    target = {"name": "y", "type": "levels", "levels": ["0", "冒顶"]}
    model = service.trained(samples, features=features, target=target)
    answer = service.predict(model, {"<b>埋深 %s": 880, "model_config": "砂岩"})
    assert (answer["label"], answer["warning"]) == ("冒顶", "none"), "with no safe level there is no alarm"


def test_changes_are_in_the_audit_trail(service):
    model, engineer = service.define(), service.as_role("engineer")
    ok(engineer.post(f"{model}/samples", json={"samples": cases(2)}))
    ok(engineer.delete(f"{model}/samples/1"))
    ok(engineer.patch(model, json={"miss_rate": 0.2}))
    trail = ok(service.api.get("/audit", params={"subject": model[1:]}))["items"]
    assert [one["action"] for one in trail] == [
        "model.changed",
        "sample.retired",
        "samples.added",
        "model.created",
    ]
    assert {one["caller"] for one in trail[:3]} == {ok(engineer.get("/me"))["name"]}
