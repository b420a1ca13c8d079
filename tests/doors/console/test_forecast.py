"""From an import to a warning on the screen, through the real worker."""

import time
from datetime import UTC, datetime

import psutil
from playwright.sync_api import expect

from tests.doors.console.pages import ON_SQLITE, PHONE, fits_the_screen
from tests.forecasting.generated import SETUP, as_file, columns
from tests.service import ok, wait_for

pytestmark = ON_SQLITE


def test_the_worker_learns_and_warns_and_the_page_draws_the_forecast(service, visit):
    api, face = service.api, "/faces/forecast-face"
    ok(api.put(face, json=SETUP))
    ok(api.post(f"{face}/readings/import", files={"file": ("history.csv", as_file(columns(1000)))}))
    wait_for(lambda: not ok(api.get(f"{face}/forecast"))["rebuild_pending"], 240, "the forecasters")
    (version,) = ok(api.get(f"{face}/forecast/versions"))["items"]
    assert (version["active"], version["sensors"]["T2"]["gate"]) == (True, "passed")
    past = ok(api.get(f"{face}/forecast", params={"at": version["learnt_until"], "limit": [0.7, 1.3]}))
    assert [(one["sensor"], one["horizon_s"], one["limit"]) for one in past["forecasts"]] == [
        (sensor, horizon, 0.7) for sensor in ("T1", "T2") for horizon in (180, 600)
    ]
    ok(api.get(f"{face}/forecast", params={"limit": "nan"}), 422)
    ok(api.get(f"{face}/forecast", params={"version": 9}), 404)
    assert not any("sklearn" in one.path for one in psutil.Process(service.process.pid).memory_maps())

    first = time.time() - 33 * 30
    readings = [
        {"factor": factor, "sensor": name, "value": value, "status": "ok"}
        | {"time": datetime.fromtimestamp(first + 30 * poll, UTC).isoformat()}
        for (factor, name), own in columns(34, swells={25: 1.0}).items()
        for poll, value in enumerate(own.tolist())
    ]
    ok(api.post(f"{face}/readings", json={"readings": readings}))
    wait_for(lambda: ok(api.get(face))["warning"] == "yellow", what="the warning")
    page = visit(service, face, refusals=["ERR_"], viewport=PHONE)
    expect(page.locator(".alert", has_text="T2 may reach 1%")).to_be_visible()
    expect(page.locator("#forecast")).to_contain_text("Chance of 1.5%")
    expect(page.locator("#forecast")).to_contain_text("0 of 0")
    expect(page.locator("#trends .legendtext", has_text="Forecast")).to_have_count(2)
    assert fits_the_screen(page)
    page.context.set_offline(True)
    expect(page.locator("#forecast")).to_be_hidden()
    page.context.set_offline(False)
    ok(api.delete(face), 204)
