"""Signing in, over HTTP and on each database."""

import json
import re
import secrets
import time

import httpx
import pytest
import sqlalchemy as sa

from app.access import sessions
from app.access.keyring import digest
from app.access.tables import sessions as table
from app.platform.database import Database
from app.platform.settings import Settings
from tests.service import ROW, ok


@pytest.fixture
def key(service):
    return ok(service.api.post("/keys", json={"name": secrets.token_hex(4), "role": "monitor"}), 201)


@pytest.fixture
def visitor(service):
    with httpx.Client(base_url=service.url, trust_env=False, timeout=90) as client:
        yield client


def sign_in(visitor, key, **headers):
    return visitor.post("/console/session", json={"key": key}, headers={"X-CSRF-Token": "-"} | headers)


def csrf(visitor):
    context = re.search(r'id="context">(.*?)</script>', visitor.get("/").text)[1]
    return {"X-CSRF-Token": json.loads(context)["csrf"]}


def test_the_cookie_is_safe_and_is_not_the_key(visitor, key):
    cookie = sign_in(visitor, key["key"]).headers["set-cookie"].lower()
    assert "httponly" in cookie and "samesite=strict" in cookie and "secure" not in cookie
    assert key["key"].lower() not in cookie
    as_key = {"Authorization": f"Bearer {visitor.cookies[sessions.COOKIE]}"}
    assert visitor.get("/api/v1/me", headers=as_key).status_code == 401
    for over_tls in ({"Origin": "https://mine.example"}, {"X-Forwarded-Proto": "https"}):
        assert "; Secure" in sign_in(visitor, key["key"], **over_tls).headers["set-cookie"]


def test_the_cookie_counts_only_with_its_own_token_and_its_keys_role(visitor, key, trained_model):
    sign_in(visitor, key["key"])
    of_another_session = csrf(visitor)
    sign_in(visitor, key["key"])
    predict, body = f"/api/v1{trained_model}/predict", {"features": ROW}
    for headers in ({}, {"X-CSRF-Token": ""}, {"X-CSRF-Token": b"\xff"}, of_another_session):
        assert visitor.post(predict, json=body, headers=headers).status_code == 401
        assert visitor.get("/api/v1/models", headers=headers).status_code == 401
    own = csrf(visitor)
    ok(visitor.post(predict, json=body, headers=own))
    assert ok(visitor.get("/api/v1/me", headers=own)) == {
        "name": key["name"],
        "role": "monitor",
        "mine": None,
    }
    assert visitor.post(f"/api/v1{trained_model}/rebuild", headers=own).status_code == 403


def test_a_wrong_key_or_a_plain_form_signs_nobody_in(visitor, key):
    for wrong in ("", "sw_wrong", "密钥"):
        assert sign_in(visitor, wrong).status_code == 401
    half_a_character = visitor.post("/console/session", content=rb'{"key": "\ud800"}', headers=csrf(visitor))
    assert half_a_character.status_code == 422
    assert visitor.post("/console/session", json={"key": key["key"]}).status_code == 422
    assert not visitor.cookies
    assert 'id="sign-in"' in visitor.get("/models").text


@pytest.mark.parametrize("ending", ["signing out", "revoking the key"])
def test_a_copy_of_the_cookie_is_useless_after(service, visitor, key, ending):
    sign_in(visitor, key["key"])
    copied = csrf(visitor) | {"Cookie": f"{sessions.COOKIE}={visitor.cookies[sessions.COOKIE]}"}
    ok(visitor.get("/api/v1/me", headers=copied))
    if ending == "signing out":
        ok(visitor.delete("/console/session", headers=copied), 204)
    else:
        ok(service.api.delete(f"/keys/{key['id']}"))
        assert sign_in(visitor, key["key"]).status_code == 401
    assert visitor.get("/api/v1/me", headers=copied).status_code == 401
    assert 'id="sign-in"' in visitor.get("/", headers=copied).text


def test_use_renews_a_session_and_an_idle_one_ends(service, visitor, key):
    sign_in(visitor, key["key"])
    own, this = csrf(visitor), table.c.digest == digest(visitor.cookies[sessions.COOKIE].encode())
    database = Database(Settings(data_dir=service.data_dir, database_url=service.database_url))

    def used_with(seconds_left):
        with database.write() as connection:
            connection.execute(table.update().where(this).values(expires_at=time.time() + seconds_left))
        status = visitor.get("/api/v1/me", headers=own).status_code
        with database.read() as connection:
            return status, round(
                (connection.scalar(sa.select(table.c.expires_at).where(this)) - time.time()) / 86_400
            )

    assert used_with(3600) == (200, 14)
    assert used_with(-1) == (401, 0)
    database.close()


def test_pages_are_strict_undocumented_and_keep_an_address_as_text(visitor, key):
    sign_in(visitor, key["key"])
    page = visitor.get('/faces/"><script>alert(1)', params={"x": '"><script>'})
    assert page.status_code == 200 and '"><script>' not in page.text and "<script>alert" not in page.text
    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    documented = visitor.get("/openapi.json").json()["paths"]
    assert all(path.startswith(("/api/v1/", "/v2", "/health/", "/metrics")) for path in documented)
    for name in ("..%2Froutes.py", "nothing.js", "%00", "pages"):
        assert visitor.get(f"/console/static/{name}").status_code == 404
