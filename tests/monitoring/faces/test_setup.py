from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.monitoring.faces.mine import Face, reading
from tests.service import ok


def test_every_change_is_kept_with_who_and_when(service):
    face = Face(service, factors={"gas_content": 7})
    assert face.get()["warning"] == "orange"
    engineer = service.as_role("engineer")
    for _ in range(2):  # the second changes nothing
        changed = ok(engineer.put(face.path, json=face.setup | {"limits": {"gas_content": 8}}))
    assert (changed["warning"], changed["revision"], changed["checks"][0]["limit"]) == ("none", 2, 8)
    latest, first = face.get("/changes")["items"]
    assert (latest["caller"], latest["time"]) == (ok(engineer.get("/me"))["name"], changed["changed_at"])
    assert latest["changed"] == {"limits.gas_content": [None, 8]}
    assert first["setup"]["factors"] == {"gas_content": 7}
    audit = ok(service.api.get("/audit", params={"subject": f"faces/{face.id}"}))["items"]
    assert [entry["action"] for entry in audit] == ["face.changed", "face.created"]


@pytest.mark.parametrize(
    ("setup", "field"),
    [
        ({"models": ["no-such"]}, "models.0"),
        ({"factors": {"gas_presure": 1}}, "gas_presure"),
        ({"factors": {"gas_pressure": 740}}, "gas_pressure"),
        ({"factors": {"gas_pressure": True}}, "gas_pressure"),
        ({"factors": {"roof_lithology": "cheese"}}, "roof_lithology"),
        ({"limits": {"outburst_signs": 1}}, "limits.outburst_signs"),
        ({"limits": {"gas_pressure": 0}}, "limits.gas_pressure"),
        ({"stale_after_s": 0}, "stale_after_s"),
    ],
)
def test_a_bad_setup_is_refused(service, setup, field):
    assert [error["field"] for error in ok(service.api.put("/faces/bad", json=setup), 422)["errors"]] == [
        field
    ]
    ok(service.api.get("/faces/bad"), 404)


def test_models_must_agree_on_a_factors_unit(service):
    feet = service.define(features=[{"name": "depth", "unit": "ft"}]).removeprefix("/models/")
    refused = ok(service.api.put("/faces/bad", json={"models": ["outburst-risk", feet]}), 422)
    assert "'depth'" in refused["detail"]


def test_callers_that_create_one_face_at_once_all_succeed(service):
    with ThreadPoolExecutor(6) as callers:
        made = list(callers.map(lambda _: ok(service.api.put("/faces/at-once", json={})), range(6)))
    assert {face["revision"] for face in made} == {1}


def test_a_deleted_face_leaves_its_alerts_to_be_closed_and_its_history_to_its_id(service):
    face = Face(service)
    face.post(reading(0.9))
    ok(service.api.delete(face.path), 204)
    ok(service.api.get(face.path), 404)
    assert face.id not in [one["id"] for one in ok(service.api.get("/faces?limit=1000"))["items"]]
    (alert,) = face.alerts("check:gas_pressure", state="open")
    ok(service.api.post(f"/alerts/{alert['id']}/close"))
    assert face.change()["warning"] == "unassessed"
    assert [one["action"] for one in face.get("/changes")["items"]] == ["created", "deleted", "created"]
    assert face.get("/readings")["total"] == 1


def test_a_monitor_posts_and_reads_but_manages_nothing(service):
    face, monitor = Face(service), service.as_role("monitor")
    ok(monitor.post(f"{face.path}/readings", json={"readings": [reading(0.9)]}))
    assert ok(monitor.get(face.path))["warning"] == "orange"
    alert = ok(monitor.get("/alerts", params={"face": face.id}))["items"][0]["id"]
    ok(monitor.put(face.path, json={}), 403)
    ok(monitor.delete(f"{face.path}/sensors?sensor=P1"), 403)
    ok(monitor.post(f"/alerts/{alert}/acknowledge"), 403)
    ok(service.as_role("engineer").get("/webhooks"), 403)
