import secrets
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import missing
from tests.service import ADMIN_KEY, ok

PATIENCE_MS = 90_000
# Chromium draws its own toolbar as a page in each window, which would cost more than ours do.
LEAN = [
    "--disable-gpu",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,SpareRendererForSitePerProcess",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        missing("there is no chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=LEAN)


@pytest.fixture
def mine(service):
    """The id of a new mine on the shared service."""
    return ok(service.api.put(f"/mines/m{secrets.token_hex(4)}"))["id"]


@pytest.fixture
def visit(browser):
    """Opens a signed-in page. The test fails on a console error, or on a request to another origin.

    `refusals` are parts of the messages that Chromium logs for requests that the test means to fail.
    `script` runs before each page's own.
    """
    faults = []

    def open_page(service, address="/", key=ADMIN_KEY, refusals=(), script="", **options):
        def logged(message):
            expected = "Failed to load resource" in message.text and any(r in message.text for r in refusals)
            if message.type == "error" and not expected:
                faults.append(message.text)

        def requested(request):
            if not request.url.removeprefix("blob:").startswith((f"{service.url}/", "data:")):
                faults.append(f"a request to {request.url}")

        # Not the site's zone, so that a time shown in the browser's would be noticed.
        context = browser.new_context(base_url=service.url, timezone_id="America/Denver", **options)
        stack.callback(context.close)
        context.set_default_timeout(PATIENCE_MS)
        context.on("console", logged)
        context.on("weberror", lambda error: faults.append(error.error.stack))
        context.on("request", requested)
        if key:
            assert context.request.post(
                "/console/session", data={"key": key}, headers={"X-CSRF-Token": "-"}
            ).ok
        context.add_init_script(script or ";")
        page = context.new_page()
        page.goto(address)
        return page

    with ExitStack() as stack:
        yield open_page
    assert faults == []
