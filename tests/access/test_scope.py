"""Walks every route with the keys of two mines and of each role. A new route is walked too."""

import re

import pytest

from app.access.callers import ROLES
from app.doors.application import ROUTERS
from tests.access.two_mines import GROUP_MODEL, ledger, two_mines
from tests.conftest import empty_database
from tests.monitoring.faces.mine import reading
from tests.monitoring.intake.files import Files
from tests.rules.rounds import a_round
from tests.service import ROW, Service, cases, ok

OPEN = {"/health/live", "/health/ready", "/v2", "/v2/health/live", "/v2/health/ready"}
MAY = {
    "viewer": set(ROLES),
    "monitor": {"monitor", "engineer", "admin"},
    "dispatcher": {"dispatcher", "engineer", "admin"},
    "engineer": {"engineer", "admin"},
    "admin": {"admin"},
}
LEAST_ROLES = [
    (r"\w+ /api/v1/(keys|audit|webhooks|receivers).*|(put|delete) /api/v1/mines/.*", "admin"),
    (r"get .*/(samples|samples/export|samples/\{sample\}|imports)", "engineer"),
    (r"get .*", "viewer"),
    (r"post .*/(predict|predict/batch|predict/file|explain|checks|readings|exchange|infer)", "monitor"),
    (r"post /api/v1/(checks/file|planning/emission)", "monitor"),
    (r"post /api/v1/alerts/(.*/)?(acknowledge|actions|close)", "dispatcher"),
    (r".*", "engineer"),
]
# Routes that take no id and show nothing stored. The tests below these cover those that create.
NO_LOOK_UP = {"check_statutory_limits", "draft_model", "define_model", "create_key", "create_webhook"}
NO_LOOK_UP |= {"check_file", "plan_emission"}
NO_LOOK_UP |= {"create_receiver", "acknowledge_alerts", "record_actions", "close_alerts"}
TENSOR = {"name": "features", "shape": [1, 3], "datatype": "FP64", "data": [520, 5, 1]}
BODIES = {
    "predict": {"json": {"features": ROW}},
    "explain": {"json": {"features": ROW}},
    "predict_batch": {"json": {"rows": [ROW]}},
    "predict_file": {"files": ledger(cases(2), "x")},
    "infer": {"json": {"inputs": [TENSOR]}},
    "infer_with_version": {"json": {"inputs": [TENSOR]}},
    "import_samples": {"files": ledger(cases(2), "x")},
    "import_readings": {"files": {"file": ("x.csv", b"time,west-P\n2024-05-01 08:00,0.1")}},
    "add_samples": {"json": {"samples": cases(1)}},
    "report_outcome": {"json": {"outcome": "no"}},
    "post_readings": {"json": {"readings": [reading(0.1)]}},
    "post_exchange_file": {"files": {"file": Files().all_values(1, 1, 0)}},
    "enter_day": {"json": {"day": "2024-05-01", "daily_output": 2000}},
    "enter_round": {"json": a_round()},
    "import_rounds": {"files": {"file": ("x.csv", b"time,chainage_m\n2024-05-01 08:00,1")}},
    "report_advance": {"json": {"chainage_m": 120, "time": "2024-05-01T08:00:00"}},
    "retire_sensor": {"params": {"sensor": "west-P"}},
    "shelve_alert": {"json": {"until": "2100-01-01T00:00:00", "note": "x"}},
    "record_action": {"json": {"action": "x"}},
}


@pytest.fixture(scope="module")
def group(database_kind, tmp_path_factory):
    with empty_database(database_kind) as url:
        service = Service(tmp_path_factory.mktemp("group"), url)
        try:
            yield service, *two_mines(service.start())
        finally:
            service.kill()


def operations(service):
    for path, methods in ok(service.client(None).get(f"{service.url}/openapi.json"))["paths"].items():
        for method, operation in methods.items():
            if "." not in operation["operationId"]:  # a built-in's own copy of one that is walked
                yield method, path, operation


def send(service, client, method, path, operation, things):
    """Each id in the path is of the kind that the word before it names."""
    path = re.sub(r"(\w+)/\{\w+\}", lambda part: f"{part[1]}/{things[part[1]]}", path)
    return client.request(method, service.url + path, **BODIES.get(operation["operationId"], {"json": {}}))


def test_the_walk_misses_no_route(group):
    documented = {operation["operationId"] for _, _, operation in operations(group[0])}
    assert {route.name for router in ROUTERS for route in router.routes} <= documented


def test_every_route_needs_a_key_of_the_role_that_its_docs_name(group):
    service, east, _ = group
    nothing = dict.fromkeys(east.things, 999999)
    for method, path, operation in operations(service):
        request = method, path, operation, nothing
        strangers = [send(service, service.client(key), *request).status_code for key in (None, "sw_unknown")]
        assert strangers == ([200, 200] if path in OPEN else [401, 401]), path
        if path not in OPEN:
            least = next(role for pattern, role in LEAST_ROLES if re.fullmatch(pattern, f"{method} {path}"))
            assert operation["security"][0]["key"] == [least], (method, path)
            for role, client in east.keys.items():
                status = send(
                    service, client, method, path, operation | {"operationId": ""}, nothing
                ).status_code
                assert (status == 403) == (role not in MAY[least]) and status < 500, (method, path, role)


def test_another_mines_things_answer_as_if_they_did_not_exist(group):
    service, east, west = group
    trail, walked = ok(west.keys["admin"].get("/audit")), 0
    for method, path, operation in operations(service):
        if "{" not in path:
            continue
        targets = [west.things]
        if re.search(r"/(samples|imports)/\{", path):
            targets.append(west.things | {"models": "shared"})
        for things in targets:
            for role, client in east.keys.items():
                response = send(service, client, method, path, operation, things)
                expected = 409 if operation["operationId"] == "put_face" else 404  # ids are unique
                allowed = role in MAY[operation["security"][0]["key"][0]]
                assert response.status_code == (expected if allowed else 403), (method, path, role)
        if method == "get":
            assert send(service, west.keys["admin"], method, path, operation, targets[-1]).status_code == 200
        walked += 1
    assert walked > 45
    assert ok(west.keys["admin"].get("/audit")) == trail
    assert ok(west.keys["viewer"].get("/faces/west-face"))["warning"] in ("orange", "red")


def test_nothing_that_a_mine_can_read_names_another(group):
    service, east, west = group
    narrowed = service.client(service.api.headers["authorization"].split()[1])
    narrowed.params = {"mine": "east"}
    for method, path, operation in operations(service):
        if path in OPEN or operation["operationId"] in NO_LOOK_UP or (method != "get" and "{" in path):
            continue
        request = method, path, operation
        if "{" not in path:  # or this would prove nothing
            assert "west" in send(service, west.keys["admin"], *request, {}).text, path
        for client in (*east.keys.values(), narrowed):
            for things in (east.things, east.things | {"models": "shared"}):
                assert not re.search(r"\bwest", send(service, client, *request, things).text), path


def test_naming_another_mine_is_like_naming_none_that_exists(group):
    service, east, _ = group
    admin = east.keys["admin"]
    definition = ok(admin.get("/models/shared"))
    creating = {
        "/keys": {"name": "k", "role": "admin"},
        "/webhooks": {"url": service.url},
        "/receivers": {"url": f"smseagle://token@127.0.0.1:{service.port}/13800000000"},
        "/models": {"id": "m", "features": definition["features"], "target": definition["target"]},
        "/models/shared/copy": {},
    }
    for mine in ("west", "nowhere"):
        refusals = [admin.post(path, json=body | {"mine": mine}) for path, body in creating.items()]
        refusals += [
            admin.put("/faces/east-face", json={"mine": mine}),
            admin.get("/faces", params={"mine": mine}),
            admin.post("/models/shared/predict", params={"mine": mine}, json={"features": ROW}),
            admin.get(f"{service.url}/openapi.json", params={"mine": mine}),
        ]
        assert {ok(one, 404)["code"] for one in refusals} == {"mine_not_found"}
    ok(service.api.get("/alerts?mine=nowhere"), 404)
    assert (
        ok(admin.post("/keys", json={"name": "next", "role": "admin", "mine": None}), 201)["mine"] == "east"
    )
    assert "no model" in ok(admin.put("/faces/other", json={"models": ["west-model"]}), 422)["detail"]


def test_the_api_docs_show_each_reader_their_own_models(group):
    service, east, _ = group

    def shown(client):
        return {tag["name"] for tag in ok(client.get(f"{service.url}/openapi.json"))["tags"]}

    built_in = {"gas-emission", "outburst-intensity", "outburst-risk", "water-inrush"}
    assert shown(service.client(None)) == built_in
    assert shown(east.keys["viewer"]) == built_in | {"shared", "east-model"}
    assert shown(service.api) == built_in | {"shared", "east-model", "west-model"}


def test_a_group_model_learns_from_all_and_shows_each_mine_its_own(group):
    service, east, west = group
    engineer = east.keys["engineer"]
    own = {one["id"] for one in ok(engineer.get(f"{GROUP_MODEL}/samples"))["items"]}
    model = ok(engineer.get(GROUP_MODEL))
    version = ok(engineer.get(f"{GROUP_MODEL}/versions/{model['active_version']}"))
    assert (version["sample_count"], model["samples"]["accepted"]) == (60, 30)
    assert set(version["samples"]["ids"]) == own

    theirs = ok(west.keys["engineer"].get(f"{GROUP_MODEL}/samples/{west.things['samples']}"))
    asked = {"features": theirs["features"]}
    assert (
        ok(service.api.post(f"{GROUP_MODEL}/explain", json=asked))["similar_cases"][0]["id"] == theirs["id"]
    )
    similar = ok(engineer.post(f"{GROUP_MODEL}/explain", json=asked))["similar_cases"]
    assert len(similar) == 5 and {one["id"] for one in similar} <= own
    assert ok(east.keys["monitor"].post(f"{GROUP_MODEL}/explain", json=asked))["similar_cases"] == []

    same = {name: theirs[name] for name in ("features", "outcome", "external_id")}
    (result,) = ok(engineer.post(f"{GROUP_MODEL}/samples", json={"samples": [same]}))["results"]
    assert result["nearest"] in own and result["similarity"] < 1 and not result.get("repeated")
    ok(engineer.delete(f"{GROUP_MODEL}/samples/{result['id']}"))


def test_an_export_holds_only_the_mine_that_it_would_be_imported_into(group):
    api = group[0].api
    assert "?mine=" in ok(api.get(f"{GROUP_MODEL}/samples/export"), 422)["detail"]
    for model, params in ((GROUP_MODEL, {"mine": "west"}), ("/models/east-model", {})):
        file = {"file": api.get(f"{model}/samples/export", params=params).content}
        report = ok(api.post(f"{model}/samples/import", params=params | {"dry_run": True}, files=file))
        assert report["known"] == report["rows"] > 0


def test_only_a_group_key_changes_a_group_model(group):
    admin = group[1].keys["admin"]
    for model, status in ((GROUP_MODEL, 403), ("/models/east-model", 200)):
        ok(admin.patch(model, json={"title": "x"}), status)
        ok(admin.post(f"{model}/versions/1/activate"), status)
    ok(admin.post(f"{GROUP_MODEL}/rebuild"), 403)
    ok(admin.delete(GROUP_MODEL), 403)


def test_a_webhook_hears_only_of_its_own_mine(group):
    for mine in group[1:]:
        admin = mine.keys["admin"]
        told = {
            one["alert"] for one in ok(admin.get(f"/webhooks/{mine.things['webhooks']}/deliveries"))["items"]
        }
        assert told and told <= {one["id"] for one in ok(admin.get("/alerts"))["items"]}
