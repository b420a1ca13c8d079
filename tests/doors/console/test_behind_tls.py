"""Signing in through Caddy, as docs/install.md sets it up."""

import shutil
import socket
import subprocess
from contextlib import suppress
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from app.access import sessions
from tests.conftest import missing
from tests.service import ADMIN_KEY, free_port, kill_tree, wait_for

CADDYFILE = """
{{
    admin off
    auto_https off
}}
https://localhost:{port} {{
    bind 127.0.0.1
    tls cert.pem key.pem
    reverse_proxy 127.0.0.1:{behind}
}}
"""
CERTIFICATE = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost"


@pytest.fixture
def proxy(shared_service, tmp_path):
    if not (shutil.which("caddy") and shutil.which("openssl")):
        missing("there is no caddy or openssl on PATH")
    port = free_port()
    certify = ["openssl", *CERTIFICATE.split(), "-addext", "subjectAltName=DNS:localhost"]
    subprocess.run(certify, cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "Caddyfile").write_text(CADDYFILE.format(port=port, behind=shared_service("sqlite").port))
    caddy = subprocess.Popen([shutil.which("caddy"), "run"], cwd=tmp_path, env={"HOME": str(tmp_path)})

    def listening():
        assert caddy.poll() is None
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    try:
        wait_for(listening)
        yield SimpleNamespace(url=f"https://localhost:{port}")
    finally:
        kill_tree(caddy)


def test_signing_in_and_out_over_tls(proxy, visit):
    page = visit(proxy, "/models", key=None, refusals=["401"], ignore_https_errors=True)
    page.get_by_label("Your key").fill(ADMIN_KEY)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("a[href*='outburst-risk']").first).to_be_visible()  # fetched from the API
    assert page.url == f"{proxy.url}/models"
    (cookie,) = (one for one in page.context.cookies() if one["name"] == sessions.COOKIE)
    assert (cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (True, True, "Strict")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Your key")).to_be_visible()
    assert sessions.COOKIE not in [one["name"] for one in page.context.cookies()]
