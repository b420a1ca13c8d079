import re

import numpy as np
from playwright.sync_api import expect

from tests.doors.console.pages import (
    MARKUP,
    ON_SQLITE,
    PHONE,
    choose_file,
    downloaded,
    fits_the_screen,
    press,
)
from tests.service import ok

pytestmark = ON_SQLITE
FEATURES = [
    {"name": "a", "title": MARKUP, "unit": "<b>m</b>"},
    {"name": "b"},
    {"name": "c"},
    {"name": "roof", "type": "category", "categories": ["<i>soft</i>", "hard"]},
]


def generated(outcome, count):
    """Three correlated factors, so that there is something to factor."""
    rng = np.random.default_rng(0)
    made = []
    for size in rng.normal(size=count):
        features = dict(zip("abc", (size + rng.normal(0, 0.3, 3)).tolist(), strict=True))
        features["roof"] = str(rng.choice(FEATURES[3]["categories"]))
        made.append({"features": features, "outcome": outcome(features)})
    return made


def drawn(page, captions):
    expect(page.locator("figure h3")).to_have_text(captions)
    for chart in page.locator(".chart").all():
        expect(chart.locator(".scatterlayer .trace").first).to_be_attached()
    assert not re.search(r"undefined|NaN|null|\[object", page.locator("main").inner_text())
    assert fits_the_screen(page)
    expect(page.locator("main img, main svg a")).to_have_count(0)


def test_every_classifier_paper_has_its_pictures(service, visit):
    methods = [
        {"name": "weighted_bayes"},
        {"name": "factor_forest", "params": {"n_estimators": 10}},
        {"name": "boundary_ensemble", "params": {"n_estimators": 10}},
        {"name": "adaptive_selection"},
    ]
    samples = generated(lambda features: "yes" if features["a"] > 0.3 else "no", 50)
    model = service.trained(samples, features=FEATURES, methods=methods)
    page = visit(service, f"{model}/papers", viewport=PHONE)
    drawn(
        page,
        [
            *("Factor weights", "Parallel coordinates"),
            *("Scree plot", "Rotated loadings", "Spearman correlations", "Out-of-bag error"),
            *("SAUC as members are added", "Fitness by generation", "The factors that it chose"),
        ],
    )
    expect(page.locator(".bars").first).to_contain_text(MARKUP)
    expect(page.locator(".xtick", has_text="<b>3201</b>")).to_be_attached()

    page.goto(f"{model}/accuracy?lang=zh")
    drawn(page, ["漏报与误报的权衡", "实际结果与预测结果"])
    board = ok(service.api.get(f"{model}/versions/1"))["report"]["leaderboard"]
    lines = page.locator("section:has(h2:text('方法排行')) tbody tr")
    expect(lines).to_have_count(4)
    expect(lines.first).to_contain_text("使用中")
    expect(lines.last).to_contain_text(f"{board[-1]['score']:.3f}")


def test_a_numeric_model_shows_its_tree_answers_a_file_and_rolls_back(service, visit):
    samples = generated(lambda features: features["b"] + 10 * (features["a"] > 0), 90)
    methods = [{"name": "model_tree", "params": {"leaf": "linear"}}]
    model = service.trained(
        samples, features=FEATURES, target={"name": "q", "type": "number"}, methods=methods
    )
    page = visit(service, f"{model}/papers")
    drawn(page, ["The tree", "Predicted against actual"])
    expect(page.locator(".tree")).to_contain_text(f"{MARKUP} ≤")

    page.get_by_role("link", name="Predict", exact=True).click()
    for name in "abc":
        page.locator(f"[name={name}]").fill("1")
    page.get_by_label("roof").select_option("hard")
    press(page, "Predict")
    expect(page.locator(".verdict")).to_contain_text("90% interval")
    assert not page.evaluate("() => 'Plotly' in window")
    choose_file(page, "rows.csv", b"a,b,c,roof,seepage\n1,1,1,hard,9\n")
    assert b"a,b,c,roof,seepage,value,interval_low" in downloaded(page, "Predict and download")
    expect(page.locator("#file-result")).to_contain_text("E: seepage")

    page.get_by_role("link", name="Versions").click()
    press(page, "Train again")
    expect(page.locator(".version", has_text="Version 2")).to_contain_text("Passed No clear rise in error")
    press(page, "Roll back")
    press(page, "Confirm")
    expect(page.locator(".version", has_text="Version 1")).to_contain_text("Serving")
    state = ok(service.api.get(model))
    assert (state["active_version"], state["promotion"]) == (1, "manual")
    press(page, "Switch to automatic")
    expect(page.locator("dialog")).to_contain_text("even one chosen by hand")
    assert ok(service.api.get(model))["promotion"] == "manual"
    press(page, "Confirm")
    expect(page.get_by_role("button", name="Switch to manual")).to_be_visible()


def test_bad_input_is_named_in_chinese_and_an_untrained_model_still_checks(service, visit):
    page = visit(service, "/models/outburst-risk?lang=zh", refusals=["422", "409"])
    expect(page.get_by_label("瓦斯压力 (MPa)")).to_be_visible()
    press(page, "填入示例")
    page.get_by_label("瓦斯压力 (MPa)").fill("1,4")
    page.get_by_label("开采深度").fill("")
    press(page, "预测")
    expect(page.locator("#answer li")).to_have_text(["瓦斯压力 必须是数字", "开采深度 缺少此项"])
    expect(page.locator("[aria-invalid]")).to_have_count(2)
    press(page, "填入示例")
    page.get_by_label("瓦斯压力 (MPa)").fill("0.7399")
    press(page, "预测")
    expect(page.locator(".verdict header")).to_have_text("未评估")
    expect(page.get_by_role("row", name="瓦斯压力")).to_contain_text("0.7399 MPa0.74 MPa未超限")
