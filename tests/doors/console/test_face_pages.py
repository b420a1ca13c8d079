import secrets
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from tests.doors.console.pages import (
    IN_DEFAULT,
    MARKUP,
    ON_SQLITE,
    PHONE,
    fits_the_screen,
    press,
    send_reading,
)
from tests.monitoring.faces.mine import APPROVAL
from tests.service import ok

pytestmark = ON_SQLITE
SITE = ZoneInfo("Asia/Shanghai")


def new_face(service, **setup):
    return ok(service.api.put(f"/faces/{secrets.token_hex(4)}", json={"name": MARKUP} | setup))["id"]


def traces(page):
    expect(page.locator(".chart .scatterlayer .trace")).to_have_count(2)
    return page.locator(".chart").evaluate("chart => chart.data")


def test_a_face_shows_its_limit_line_and_history_and_a_monitor_only_watches(service, visit):
    face = new_face(service, limits={"gas_pressure": 0.6})
    earlier = datetime.now(UTC) - timedelta(minutes=40)
    send_reading(service, face, 0.3, earlier)
    send_reading(service, face, 0.65)
    key = ok(service.api.post("/keys", json={"name": face, "role": "monitor"}), 201)
    page = visit(service, f"/faces/{face}", key["key"], ["401"], viewport=PHONE)

    expect(page.locator(".verdict strong:visible")).to_have_text("Orange warning")
    readings, limit = traces(page)
    assert (readings["y"], limit["y"]) == ([0.3, None, 0.65], [0.6, 0.6])
    assert fits_the_screen(page)
    expect(page.locator(".alert", has_text="0.65 MPa")).to_contain_text("Unacknowledged")
    expect(page.locator(".alert button")).to_have_count(0)
    expect(page.get_by_role("link", name="Face settings")).to_have_count(0)
    for history, shown in {
        "Readings": f"{earlier.astimezone(SITE):%Y-%m-%d %H:%M:%S}",
        "Assessments": "against a limit of 0.6",
        "Changes": "Gas pressure limit: 0.6",
        "Sensors": "P1Gas pressureFresh0.65 MPa",
    }.items():
        press(page, history)
        expect(page.locator("#history")).to_contain_text(shown)

    ok(service.api.delete(f"/keys/{key['id']}"))
    expect(page.locator("#contact")).to_contain_text("You are signed out")
    expect(page.locator(".verdict strong:visible")).to_have_text("Unknown")


def test_saving_the_settings_unchanged_changes_nothing_and_a_new_face_replaces_none(service, visit):
    factors = {"depth": 432.1234567, "fault": False, "roof_lithology": "mudstone", "air_supply": 1500}
    face = new_face(
        service,
        factors=factors,
        kind="heading",
        limits={"gas_content": 7},
        approval=APPROVAL,
        stale_after_s=90,
    )
    page = visit(service, f"/new-face{IN_DEFAULT}", refusals=["412"])
    page.get_by_label("Id (").fill(face)
    press(page, "Save")
    expect(page.locator("#problem")).to_contain_text("is taken")
    page.goto(f"/faces/{face}/edit")
    press(page, "Save")
    page.wait_for_url(f"/faces/{face}")
    assert ok(service.api.get(f"/faces/{face}"))["revision"] == 1


def test_signing_out_leaves_the_form_in_the_language_that_was_chosen(service, visit):
    page = visit(service, "/models", refusals=["401"], viewport=PHONE)
    page.get_by_role("link", name="简体中文").click()
    page.get_by_role("link", name="底板突水").click()
    expect(page.locator("#model")).to_contain_text("至少需要")
    press(page, "退出")
    expect(page.get_by_label("密钥")).to_be_visible()
    assert fits_the_screen(page)
    assert [cookie["name"] for cookie in page.context.cookies()] == ["seamwatch_language"]


def test_a_form_that_was_opened_before_anothers_change_erases_nothing(service, visit):
    face = new_face(service, factors={"gas_pressure": 0.2})
    page = visit(service, f"/faces/{face}/edit", refusals=["412"])
    page.locator("[name=name]").fill("renamed")
    ok(service.api.put(f"/faces/{face}", json={"factors": {"outburst_signs": True}}))
    press(page, "Save")
    expect(page.locator("#problem")).to_contain_text("Someone has changed this face")
    assert ok(service.api.get(f"/faces/{face}"))["warning"] == "red"


def test_an_advisory_alert_is_shelved_and_an_unwatched_face_keeps_its_page(service, visit):
    face = new_face(service, factors={"gas_emission": 4, "gas_pressure": 0.9})
    page = visit(service, f"/faces/{face}")
    expect(page.locator(".verdict")).to_contain_text("Gas: Blue warning")
    expect(page.get_by_role("button", name="Shelve")).to_have_count(1)
    press(page, "Shelve")
    page.locator("[name=note]").fill("Known")
    press(page, "Confirm")
    expect(page.locator(".alert.blue")).to_contain_text("Shelved until")
    page.goto(f"/faces/{face}/edit")
    press(page, "Stop watching it")
    press(page, "Confirm")
    page.wait_for_url(f"{service.url}/")
    page.goto(f"/faces/{face}")
    expect(page.locator(".alert.orange")).to_contain_text("No longer watched")
    expect(page.locator("#history")).to_contain_text("0.9 MPa")
