from random import Random

import pytest

from app.rules.checks import run_checks, skipped_checks
from app.rules.floor import borne_head, safe_thickness
from app.rules.limits import FLOOR_BREAKS, HEADING_FLOOR, Limits

INTACT = dict.fromkeys(FLOOR_BREAKS, False)
FLOOR = {"heading_width": 5, "floor_unit_weight": 0.025, "floor_tensile_strength": 1, "aquifer_pressure": 2}
FLOOR |= INTACT
THIN = FLOOR | {"aquiclude_thickness": 10}
"""Enough for a heading, and far too little by the coefficient."""


def exceeded(factors, kind="heading", own=()):
    return {one["rule"]: one["exceeded"] for one in run_checks(factors, Limits(kind, dict(own)))}


def skipped(factors, kind):
    checks = run_checks(factors, Limits(kind))
    return {one["rule"]: one["needs"] for one in skipped_checks(factors, checks, kind)}


def test_the_worked_example():
    (check,) = run_checks(FLOOR | {"aquiclude_thickness": 4.8}, Limits("heading"))
    assert (check["rule"], check["limit"], check["warning"]) == ("safe_thickness", 4.8, "orange")
    assert check["value"] == pytest.approx(4.846, abs=5e-4)


def test_the_safe_head_passes_and_anything_worse_does_not():
    random = Random(0)
    for _ in range(500):
        thickness = random.uniform(1, 40)
        factors = {
            "heading_width": random.uniform(2, 9),
            "floor_unit_weight": random.uniform(0.015, 0.03),
            "floor_tensile_strength": random.uniform(0.05, 5),
            "aquiclude_thickness": thickness,
        }
        factors["aquifer_pressure"] = borne_head(factors, thickness)
        assert exceeded(factors | INTACT) == {"safe_thickness": False}
        for name, value in factors.items():
            worse = 1.0001 if name in ("heading_width", "aquifer_pressure") else 0.9999
            assert exceeded(factors | INTACT | {name: value * worse}) == {"safe_thickness": True}


def test_rock_with_no_strength_holds_by_its_weight_and_no_rock_holds_nothing():
    assert safe_thickness(FLOOR | {"floor_tensile_strength": 0}) == pytest.approx(2 / 0.025)
    assert exceeded(FLOOR | {"aquifer_pressure": 0, "aquiclude_thickness": 0}) == {"safe_thickness": True}


@pytest.mark.parametrize("kind", ["heading", "rock_heading"])
def test_a_heading_uses_it_in_place_of_the_coefficient(kind):
    assert exceeded(THIN, kind) == {"safe_thickness": False}
    assert "inrush_coefficient" not in skipped(THIN, kind)


def test_the_coefficient_still_binds_elsewhere_and_under_an_own_limit():
    both = {"inrush_coefficient": True, "safe_thickness": False}
    assert [exceeded(THIN, kind) for kind in ("coal_face", "place", None)] == [both] * 3
    assert exceeded(THIN, own={"inrush_coefficient": 0.05}) == both


@pytest.mark.parametrize("name", FLOOR_BREAKS)
def test_a_break_that_is_not_ruled_out_leaves_the_coefficient(name):
    unknown = {other: value for other, value in THIN.items() if other != name}
    assert exceeded(unknown) == exceeded(THIN | {name: True})
    assert exceeded(unknown)["inrush_coefficient"]


@pytest.mark.parametrize("name", HEADING_FLOOR)
def test_a_missing_or_impossible_figure_leaves_the_coefficient(name):
    lacking = {other: value for other, value in THIN.items() if other != name}
    for factors in (lacking, THIN | {name: -1}, THIN | {name: "wide"}):
        assert exceeded(factors) == {"inrush_coefficient": True}
    assert skipped(lacking, "coal_face")["safe_thickness"] == [name]


def test_it_is_missed_only_where_it_is_meant():
    water = {"aquifer_pressure": 1, "aquiclude_thickness": 30, "heading_width": 5}
    assert "safe_thickness" not in skipped(water, "coal_face") | skipped({}, None)
    assert skipped(water, "heading")["safe_thickness"] == ["floor_tensile_strength", "floor_unit_weight"]
