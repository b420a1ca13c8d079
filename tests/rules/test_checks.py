import json
from itertools import product
from random import Random

import pytest

from app.rules.checks import LIMIT_RULES, rule_factors, run_checks, skipped_checks
from app.rules.factors import CHECK_FACTORS
from app.rules.limits import FLOOR_ROCK, RULES, Limits

INTACT = {"fault": False, "collapse_column": False, "fracture_zone": False}
SOUND = {"destruction_type": 1}
INDICES = {"gas_pressure": 0.8, "firmness": 0.45, "destruction_type": 4, "diffusion_velocity": 15}
AIR = {"gas_emission": 4.4, "emission_unevenness": 1.5, "air_supply": 660}
AT_OR_OVER, OVER = [False, True, True], [False, False, True]
AT_OR_UNDER, UNDER = [True, True, False], [True, False, False]


def check(rule, factors, **options):
    return next((check for check in run_checks(factors, **options) if check["rule"] == rule), None)


def verdict(rule, factors, **options):
    return (check(rule, factors, **options) or {}).get("exceeded")


@pytest.mark.parametrize(
    ("rule", "factor", "limit", "others", "expected"),
    [
        ("gas_pressure", "gas_pressure", 0.74, {}, AT_OR_OVER),
        ("gas_content", "gas_content", 6, {}, AT_OR_OVER),
        ("gas_content", "gas_content", 6, {"structural_zone": True}, AT_OR_OVER),
        ("gas_content", "gas_content", 8, {"structural_zone": False}, AT_OR_OVER),
        ("outburst_seam", "gas_pressure", 0.74, {"firmness": 0.3}, AT_OR_OVER),
        ("outburst_seam", "gas_pressure", 1.0, {"firmness": 0.5} | SOUND, AT_OR_OVER),
        ("outburst_seam", "gas_pressure", 1.5, {"firmness": 0.8}, AT_OR_OVER),
        ("outburst_seam", "gas_pressure", 2.0, {"firmness": 3}, AT_OR_OVER),
        ("outburst_seam", "gas_pressure", 2.0, {}, [None, True, True]),
        ("outburst_seam", "gas_pressure", 0.74, {}, [False, None, None]),
        ("outburst_seam", "firmness", 0.3, {"gas_pressure": 0.74} | SOUND, AT_OR_UNDER),
        ("outburst_seam", "firmness", 0.5, {"gas_pressure": 1.0}, AT_OR_UNDER),
        ("outburst_seam", "firmness", 0.8, {"gas_pressure": 1.5}, AT_OR_UNDER),
        ("outburst_seam", "gas_pressure", 0.74, INDICES, AT_OR_OVER),
        ("outburst_seam", "firmness", 0.5, INDICES, AT_OR_UNDER),
        ("outburst_seam", "destruction_type", 3, INDICES, AT_OR_OVER),
        ("outburst_seam", "diffusion_velocity", 10, INDICES, AT_OR_OVER),
        ("inrush_coefficient", "aquifer_pressure", 1.8, {"aquiclude_thickness": 30}, OVER),
        ("inrush_coefficient", "aquiclude_thickness", 30, {"aquifer_pressure": 1.8}, UNDER),
        ("inrush_coefficient", "aquifer_pressure", 3, {"aquiclude_thickness": 30} | INTACT, OVER),
        ("face_emission", "gas_emission", 5, {}, OVER),
        ("face_emission", "absolute_emission", 5, {}, OVER),
        ("required_air", "gas_emission", 4.4, AIR, OVER),
        ("required_air", "air_supply", 660, AIR, UNDER),
        ("required_air", "gas_emission", 6.6, {"air_supply": 660}, [None, None, True]),
    ],
)
@pytest.mark.parametrize("step", [1e-3, 1e-9])
def test_just_under_at_and_just_over(rule, factor, limit, others, expected, step):
    assert [verdict(rule, others | {factor: limit + side * step}) for side in (-1, 0, 1)] == expected


def test_floating_point_never_decides_equality():
    assert verdict("gas_pressure", {"gas_pressure": 0.7399999999999999})
    assert verdict("outburst_seam", {"gas_pressure": 0.74, "firmness": 0.1 + 0.2})
    for tenths in range(1, 1500):
        for thousandths, floor in ((6, {}), (10, INTACT)):
            factors = {"aquifer_pressure": tenths * thousandths / 1000, "aquiclude_thickness": tenths / 10}
            found = check("inrush_coefficient", factors | floor)
            assert (found["exceeded"], found["value"]) == (False, found["limit"])


@pytest.mark.parametrize("name", INTACT)
def test_a_floor_is_intact_only_if_every_break_is_known_to_be_absent(name):
    water = {"aquifer_pressure": 2.4, "aquiclude_thickness": 30} | INTACT
    assert check("inrush_coefficient", water | {name: 0.0})["limit"] == 0.1
    assert check("inrush_coefficient", water | {name: 1.0})["limit"] == 0.06
    del water[name]
    assert check("inrush_coefficient", water)["limit"] == 0.06


def test_partial_factors_decide_a_seam_exactly_when_every_completion_agrees():
    def by_the_text(p, f, kind, dp):
        steps = (f <= 0.3 and p >= 0.74) or (f <= 0.5 and p >= 1) or (f <= 0.8 and p >= 1.5) or p >= 2
        return steps or (kind >= 3 and dp >= 10 and f <= 0.5 and p >= 0.74)

    values = {"firmness": [0.2, 0.4, 0.7, 1], "destruction_type": [2, 3], "diffusion_velocity": [5, 12]}
    for pressure, *known in product([0.5, 0.8, 1.2, 1.7, 2.5], *([None, *v] for v in values.values())):
        options = [every if k is None else [k] for k, every in zip(known, values.values(), strict=True)]
        verdicts = {by_the_text(pressure, *rest) for rest in product(*options)}
        factors = {name: k for name, k in zip(values, known, strict=True) if k is not None}
        expected = verdicts.pop() if len(verdicts) == 1 else None
        assert verdict("outburst_seam", factors | {"gas_pressure": pressure}) is expected


def test_each_rule_has_its_colour_and_shows_its_working():
    factors = {"gas_pressure": 2.5, "gas_content": 9, "aquifer_pressure": 4, "aquiclude_thickness": 20}
    checks = run_checks(factors | {"outburst_signs": True, "inrush_signs": 1.0} | AIR | {"gas_emission": 6})
    assert {c["rule"]: (c["value"], c["limit"], c["unit"], c["warning"]) for c in checks} == {
        "gas_pressure": (2.5, 0.74, "MPa", "orange"),
        "gas_content": (9, 6, "m³/t", "orange"),
        "outburst_seam": (2.5, 2, "MPa", "orange"),
        "outburst_signs": (True, None, None, "red"),
        "inrush_coefficient": (0.2, 0.06, "MPa/m", "orange"),
        "inrush_signs": (True, None, None, "red"),
        "face_emission": (6, 5, "m³/min", "blue"),
        "required_air": (900, 660, "m³/min", "orange"),
    }
    assert [c["warning"] for c in run_checks({"outburst_signs": False, "inrush_signs": 0.0})] == ["none"] * 2


@pytest.mark.parametrize("rule", LIMIT_RULES)
def test_a_faces_own_limit_is_used_and_shown(rule):
    factors = dict.fromkeys(["gas_pressure", "gas_content", "gas_emission", "aquifer_pressure"], 10)
    factors["aquiclude_thickness"] = 1
    for limit, exceeded in ((9, True), (11, False)):
        found = check(rule, factors, limits=Limits(None, {rule: limit}))
        assert (found["limit"], found["exceeded"]) == (limit, exceeded)
        assert found["local"] and found["source"].startswith("local limit")


def test_a_prediction_raises_a_verdict_and_never_lowers_it():
    assert check("required_air", AIR, emission_top=6)["value"] == 900
    assert check("face_emission", {"absolute_emission": 7}, emission_top=2)["value"] == 7
    assert verdict("face_emission", {}, emission_top=5.5)


@pytest.mark.parametrize("thickness", [0, -3, 5e-324])
def test_no_aquiclude_is_never_safe(thickness):
    assert verdict("inrush_coefficient", {"aquifer_pressure": 1, "aquiclude_thickness": thickness})


def test_an_impossible_reading_clears_nothing():
    assert run_checks({"gas_pressure": -9999, "gas_content": -1, "gas_emission": -1}) == []
    assert verdict("outburst_seam", INDICES | {"diffusion_velocity": -9999}) is None
    assert verdict("required_air", AIR | {"emission_unevenness": 0}) is None
    assert verdict("required_air", AIR | {"gas_emission": 0, "air_supply": 0})


def test_a_skipped_rule_names_what_it_lacks():
    factors = {"gas_pressure": 0.8, "firmness": 0.4, "diffusion_velocity": 12, "absolute_emission": 2}
    needs = {skip["rule"]: skip["needs"] for skip in skipped_checks(factors, run_checks(factors))}
    assert needs["outburst_seam"] == ["destruction_type"]
    assert needs["required_air"] == ["emission_unevenness", "air_supply"]


def test_any_factors_give_each_rule_a_verdict_or_a_need():
    assert {name for rule in RULES for name in rule_factors(rule)} == CHECK_FACTORS.keys()
    random = Random(0)
    for _ in range(2000):
        names = random.sample(list(CHECK_FACTORS), random.randrange(len(CHECK_FACTORS) + 1))
        factors = {name: random.choice([-1e18, -1, 0, 1e-300, 0.4, 0.8, 3, 12, 1e18]) for name in names}
        checks = run_checks(factors)
        skipped = list(skipped_checks(factors, checks))
        json.dumps(checks, allow_nan=False)
        named = [entry["rule"] for entry in checks + skipped]
        assert len(named) == len(set(named))
        assert RULES.keys() - named <= ({"safe_thickness"} if not factors.keys() & FLOOR_ROCK else set())
        assert all(skip["needs"] for skip in skipped)
        for found in checks:
            assert found in run_checks({n: v for n, v in factors.items() if n in rule_factors(found["rule"])})


@pytest.mark.parametrize(
    ("kind", "limit"), [("coal_face", 5), ("heading", 3), ("rock_heading", 3), (None, 3)]
)
def test_the_emission_limit_is_that_of_the_kind_of_face(kind, limit):
    values = (limit, limit + 0.01)
    assert [verdict("face_emission", {"gas_emission": q}, limits=Limits(kind)) for q in values] == [
        False,
        True,
    ]


def test_the_higher_of_two_emissions_counts_and_no_air_is_never_enough():
    assert check("required_air", AIR | {"absolute_emission": 30})["value"] == 4500
    assert verdict("required_air", {"air_supply": 0})
    assert verdict("required_air", {"air_supply": 10, "emission_unevenness": 1.5}) is None


@pytest.mark.parametrize(
    ("factors", "expected"),
    [
        ({"fault_water": True}, True),
        ({"collapse_column_water": 1.0, "fault_water": False}, True),
        ({"fault_water": False, "collapse_column_water": False}, False),
        ({"fault_water": False, "collapse_column": False}, False),
        ({"fault_water": False, "collapse_column": True}, None),
        ({"fault": True}, None),
        ({"fault_water": "dry"}, None),
    ],
)
def test_a_water_bearing_structure_stops_work_whatever_the_coefficient(factors, expected):
    assert (
        verdict("water_structure", factors | {"aquifer_pressure": 0.1, "aquiclude_thickness": 90}) is expected
    )
