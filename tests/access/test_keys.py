import re

import pytest

from tests.service import ADMIN_KEY, Service, ok, wait_for


def test_a_revoked_key_is_refused_and_no_key_is_stored_or_logged(service):
    made = ok(service.api.post("/keys", json={"name": "gone", "role": "engineer"}), 201)
    assert service.api.post("/keys", json={"name": "gone", "role": "monitor"}).status_code == 409
    client = service.client(made["key"])
    ok(client.get("/models"))
    assert made["key"] not in service.api.get("/keys").text + service.api.get("/audit").text
    assert ok(service.api.delete(f"/keys/{made['id']}"))["revoked_at"]
    assert client.get("/models").status_code == 401
    for file in [service.log, *service.data_dir.glob("*.db*")]:
        assert not re.search(f"{made['key']}|{ADMIN_KEY}".encode(), file.read_bytes())


def test_the_command_makes_and_revokes_keys_beside_a_running_service(service):
    client = service.client(
        service.command("keys", "create", "by-command", "--role", "engineer").stdout.strip()
    )
    assert ok(client.get("/me")) == {"name": "by-command", "role": "engineer", "mine": None}
    assert service.command("keys", "revoke", "by-command").returncode == 0
    wait_for(lambda: client.get("/me").status_code == 401)
    assert re.search(r"engineer\s+revoked\s+by-command", service.command("keys", "list").stdout)


def test_the_first_start_shows_a_key_once_and_the_setting_replaces_only_its_own(tmp_path):
    service = Service(tmp_path, arguments=("serve", "--no-worker"), admin_key=None, demo="open")
    try:
        assert service.start().client(None).get("/models").status_code == 401, "no setting turns keys off"
        for configured in ("first", "second"):
            service.kill()
            service.environment["SEAMWATCH_ADMIN_KEY"] = configured
            service.start()
        (shown,) = re.findall(r"sw_\S+", service.log.read_text())
        statuses = [service.client(key).get("/keys").status_code for key in (shown, "first", "second")]
        assert statuses == [200, 401, 200]
    finally:
        service.kill()


@pytest.mark.parametrize("header", ["", "Bearer", "Basic " + ADMIN_KEY, ADMIN_KEY])
def test_only_the_bearer_scheme_is_taken(service, header):
    response = service.client(None).get("/models", headers={"Authorization": header})
    assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
