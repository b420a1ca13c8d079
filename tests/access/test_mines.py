import secrets

import pytest

from tests.monitoring.faces.mine import Face
from tests.service import ROW, cases, ok


@pytest.fixture
def new_mine(service):
    return lambda: ok(service.api.put(f"/mines/mine-{secrets.token_hex(4)}"))["id"]


def test_a_mine_keeps_what_is_not_sent_and_no_two_share_a_code(service, new_mine):
    path, code = f"/mines/{new_mine()}", secrets.token_hex(6)
    ok(service.api.put(path, json={"name": "东矿", "code": code}))
    mine = ok(service.api.put(path, json={"grade": "outburst"}))
    assert (mine["name"], mine["code"], mine["grade"]) == ("东矿", code, "outburst")
    assert ok(service.api.put(f"/mines/{new_mine()}", json={"code": code}), 409)["code"] == "code_taken"
    ok(service.api.put(path, json={"code": "123"}), 422)


def test_a_mine_has_the_warning_of_its_worst_face_and_is_not_safe_with_none(service, new_mine):
    mine = new_mine()
    assert ok(service.api.get(f"/mines/{mine}"))["warning"] == "unassessed"
    Face(service, mine=mine, factors={"gas_pressure": 0.2})
    assert ok(service.api.get(f"/mines/{mine}"))["warning"] == "none"
    Face(service, mine=mine, factors={"gas_pressure": 0.9})
    (shown,) = ok(service.as_role("viewer", mine).get("/mines"))["items"]
    assert (shown["warning"], shown["faces"], shown["open_alerts"]) == ("orange", {"none": 1, "orange": 1}, 1)


def test_only_a_mine_that_stores_nothing_is_deleted(service, new_mine, trained_model):
    slip, used = new_mine(), new_mine()
    service.predict(trained_model, mine=used)
    ok(service.api.delete(f"/mines/{slip}"), 204)
    ok(service.api.get("/faces", params={"mine": slip}), 404)
    for mine in (used, "default"):
        assert ok(service.api.delete(f"/mines/{mine}"), 409)["code"] == "mine_in_use"
        ok(service.api.get(f"/mines/{mine}"))


def test_a_face_stays_in_its_mine_until_the_group_moves_it_with_its_history(service, new_mine):
    first, second = new_mine(), new_mine()
    face = Face(service, mine=first)
    face.warning_after(0.9)
    assert face.change(mine=None, name="renamed")["mine"] == first
    assert face.change(mine=second)["mine"] == second
    before, after = (service.as_role("viewer", mine) for mine in (first, second))
    assert ok(before.get("/alerts"))["total"] == 0 < ok(after.get("/alerts"))["total"]
    assert ok(after.get(f"{face.path}/readings"))["total"] == 1
    assert face.get("/changes")["items"][0]["changed"] == {"mine": [first, second]}
    assert face.events("check:gas_pressure") == ["raised", "moved"]
    assert (
        ok(service.api.get("/audit", params={"mine": first, "subject": face.path[1:]}))["items"][0]["action"]
        == "face.moved_away"
    )
    ok(service.api.delete(face.path), 204)
    for mine in (first, None):
        assert second in ok(service.api.put(face.path, json={"mine": mine}), 409)["detail"]


def test_a_face_never_takes_up_another_mines_model_of_the_same_id(service, new_mine):
    first, second = new_mine(), new_mine()
    model = service.define(mine=first)
    face = Face(service, model, mine=first, factors=ROW)
    ok(service.api.delete(model), 204)
    service.define(id=face.model, mine=second)
    assert face.codes() == [("model_missing", face.model)]
    assert face.get("/assessments")["total"] == face.get("/assessments")["total"] == 2


def test_an_outcome_becomes_a_sample_of_the_predictions_mine(service, new_mine):
    model, mine = service.trained(), new_mine()
    sample = ok(
        service.api.post(
            f"/predictions/{service.predict(model, mine=mine)['id']}/outcome", json={"outcome": "no"}
        )
    )
    assert ok(service.api.get(f"{model}/samples/{sample['id']}"))["mine"] == mine
    records = [ok(service.api.get(model, params={"mine": one}))["track_record"] for one in (mine, "default")]
    assert [record["outcomes"] for record in records] == [1, 0]


def test_a_copy_has_the_policy_and_the_mines_own_samples_and_goes_its_own_way(service, new_mine):
    model, mine = service.define(miss_rate=0.1), new_mine()
    engineer, samples = service.as_role("engineer", mine), cases(30, seed=1)
    service.add(model, cases(20))
    for part in (samples, samples[:3]):
        ok(engineer.post(f"{model}/samples", json={"samples": part}))
    copy = ok(engineer.post(f"{model}/copy"), 201)
    assert (copy["mine"], copy["miss_rate"], copy["samples"]) == (mine, 0.1, {"accepted": 30, "redundant": 3})
    path = f"/models/{copy['id']}"
    assert service.settled(path)["status"] == "ready"
    (again,) = ok(engineer.post(f"{path}/samples", json={"samples": samples[:1]}))["results"]
    assert (again["id"], again["nearest"]) == (54, 21)
    assert ok(engineer.get(f"{model}/samples"))["total"] == 33
    assert ok(engineer.post(f"{model}/copy"), 409)["code"] == "model_exists"
    assert ok(service.api.post(f"{path}/copy"), 201)["mine"] == mine


def test_a_version_gives_away_no_sample_of_another_mine(service, new_mine):
    samples = cases(40)
    lone = [one for one in samples if one["outcome"] == "yes"][:4]
    levels = service.trained([one for one in samples if one["outcome"] == "no"] + lone)
    numbers = service.trained(
        [one | {"outcome": one["features"]["depth"] / 100} for one in samples],
        target={"name": "sag", "type": "number"},
        methods=[{"name": "linear"}],
    )
    viewer = service.as_role("viewer", new_mine())
    safe, rare = ok(viewer.get(f"{levels}/versions/1"))["report"]["papers"]["weighted_bayes"]["means"][
        "depth"
    ]
    assert safe > 200 and rare is None
    assert ok(viewer.get(f"{numbers}/versions/1"))["report"]["predicted_against_actual"] == []
    assert len(ok(service.api.get(f"{numbers}/versions/1"))["report"]["predicted_against_actual"]) == 40


def test_the_commands_act_as_a_mine(service, new_mine, tmp_path):
    model, mine = service.define(), new_mine()
    (file := tmp_path / "ledger.csv").write_text("depth,span,fault,fall\n500,5,yes,no\n")
    arguments = "import", model.removeprefix("/models/"), file, "--mine"
    assert "no mine" in service.command(*arguments, "nowhere").stderr
    assert service.command(*arguments, mine).returncode == 0
    key = service.command("keys", "create", mine, "--role", "engineer", "--mine", mine).stdout.strip()
    assert ok(service.client(key).get(f"{model}/samples"))["total"] == 1
