"""What a person does on the console's pages."""

import secrets
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.service import ok

ON_SQLITE = pytest.mark.parametrize("database_kind", ["sqlite"], indirect=True)
MARKUP = '<img src="//example.invalid/x" onerror="alert(1)"><b>3201</b> & 工作面'
# Other tests add mines to the shared service, and a group key is then asked which one it means.
IN_DEFAULT = "?mine=default"
PHONE = {"width": 360, "height": 740}
# Listens in on whatever the page sends to the loudspeaker.
EAR = """const connect = AudioNode.prototype.connect;
AudioNode.prototype.connect = function (to) {
  connect.call(this, window.ear ??= this.context.createAnalyser());
  return connect.call(this, to);
};
window.heard = () => {
  const wave = new Float32Array(2048);
  window.ear?.getFloatTimeDomainData(wave);
  return wave.some((one) => one > 0.1);
};"""


def press(where, name):
    where.get_by_role("button", name=name, exact=True).click()


def key_of(service, role, mine=None):
    new = {"name": secrets.token_hex(4), "role": role, "mine": mine}
    return ok(service.api.post("/keys", json=new), 201)["key"]


def confirm(page):
    press(page.locator("dialog"), "Confirm")
    expect(page.locator("dialog")).to_have_count(0)


def choose_file(page, name, content):
    page.locator("[type=file]").set_input_files(
        {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    )


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.path().read_bytes()


def figure(where, label):
    return where.locator(f".figures > div:has(dt:text-is('{label}')) b")


def fits_the_screen(page):
    return page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")


def send_reading(service, face, value, time=None, status="ok"):
    reading = {"sensor": "P1", "factor": "gas_pressure", "value": value, "status": status}
    reading["time"] = (time or datetime.now(UTC)).isoformat()
    return ok(service.api.post(f"/faces/{face}/readings", json={"readings": [reading]}))
