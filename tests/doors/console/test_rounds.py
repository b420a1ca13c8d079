import secrets

from playwright.sync_api import expect

from tests.doors.console.pages import (
    MARKUP,
    ON_SQLITE,
    PHONE,
    choose_file,
    downloaded,
    figure,
    fits_the_screen,
    press,
)
from tests.rules.rounds import a_round, with_index
from tests.service import ok

pytestmark = ON_SQLITE


def type_holes(page, k1):
    """As on a phone: a figure, then Enter."""
    page.get_by_label("Signs of outburst").select_option("false")
    page.get_by_label("Hole 1, metre 2, S").focus()
    for hole in (1, 2, 3):
        for metre in range(2, 11):
            page.keyboard.type("3\n" if metre % 2 else f"3\n{k1 if (hole, metre) == (2, 6) else '.2'}\n")


def test_from_a_failed_round_through_measures_to_an_overrun(service, visit):
    here = f"/faces/h-{secrets.token_hex(4)}"
    ok(service.api.put(here, json={"name": MARKUP, "kind": "heading", "factors": {"structural_zone": False}}))
    page = visit(service, f"{here}/edit", viewport=PHONE, refusals=["422"])
    page.get_by_label("Under test rounds").check()
    page.get_by_text("Dates and expiry").click()
    page.get_by_label("Valid for (days)").fill("90")
    press(page, "Save")
    page.get_by_role("link", name="Test rounds").click()
    assert ok(service.api.get(here))["valid_days"] == {"structural_zone": 90}
    expect(page.locator("#standing")).to_contain_text("No test round has freed the face")

    page.get_by_role("link", name="Enter a round").click()
    page.get_by_label("Chainage").fill("120")
    page.get_by_label("Tested by").fill(MARKUP)
    type_holes(page, "62")
    press(page, "Save")
    expect(page.locator("#problem")).to_contain_text("Hole 2, metre 6")
    assert fits_the_screen(page)
    page.locator("[aria-invalid=true]").fill("0.62")
    press(page, "Save")
    expect(page.locator("#report h3").last).to_have_text("Failed · No advance")
    expect(page.locator(".over")).to_have_text("0.62")
    expect(figure(page, "Tested by")).to_have_text(MARKUP)

    page.get_by_role("link", name="Test rounds").click()
    expect(page.locator("#standing header")).to_have_class("orange")
    page.get_by_role("link", name="Enter a round").click()
    page.get_by_label("Depth of measures").fill("11")
    type_holes(page, ".3")
    press(page, "Save")
    expect(page.locator("#report h1")).to_contain_text("Effect check")
    expect(page.locator("#report h3").last).to_have_text("Passed · May advance to 126 m")
    expect(page.locator(".signatures span")).to_have_count(4)
    assert fits_the_screen(page)
    assert page.pdf(prefer_css_page_size=True).count(b"/Type /Page\n") == 1

    page.get_by_role("link", name="Correct").click()
    page.get_by_label("Depth of measures").fill("12")
    press(page, "Save")
    expect(page.locator("#report h3").last).to_have_text("Passed · May advance to 127 m")

    page.get_by_role("link", name="Test rounds").click()
    expect(page.locator("#standing header")).to_have_class("none")
    press(page, "Report advance")
    page.locator("dialog").get_by_label("Chainage").fill("128.5")
    press(page, "Confirm")
    expect(page.locator("#standing")).to_contain_text("The face is at 128.5 m, past the 127 m allowed.")
    expect(page.locator("#standing header")).to_have_class("orange")
    assert fits_the_screen(page)


def test_an_imported_rise_is_drawn_and_pointed_out(service, visit):
    source, here = (f"/faces/h-{secrets.token_hex(4)}" for _ in range(2))
    for path in (source, here):
        ok(service.api.put(path, json={"kind": "heading", "test_rounds": True}))
    for at, k1 in enumerate((0.28, 0.35, 0.42)):
        ok(
            service.api.post(f"{source}/rounds", json=a_round(100 + 6 * at, 9 - at, holes=with_index(k1=k1))),
            201,
        )
    page = visit(service, f"{source}/rounds?lang=zh")
    workbook = downloaded(page, "导出 Excel")
    page.goto(f"{here}/rounds")
    choose_file(page, "台账.xlsx", workbook)
    press(page, "导入")
    expect(page.locator("#standing .notice")).to_contain_text("由 0.28 升至 0.42")
    expect(page.locator("#charts .legend").last).to_contain_text("持续上升")
    drawn = page.locator("#charts .chart").last.evaluate("(chart) => chart.data.map((one) => [one.x, one.y])")
    assert drawn == [[[100, 106, 112], [0.28, 0.35, 0.42]], [[100, 106, 112], [0.5] * 3], [[112], [0.42]]]
