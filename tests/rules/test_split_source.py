from random import Random

import pytest

from app.rules.split_source import greatest_advance, greatest_output, required_air, sources

NEIGHBOUR = {"seam_thickness": 2.8, "gas_content": 8, "residual_gas_content": 5, "release_rate": 0.42}
COAL_FACE = {
    "kind": "coal_face",
    "gas_content": 10,
    "residual_gas_content": 5,
    "seam_thickness": 2.8,
    "mining_height": 2.8,
    "face_length": 150,
    "drained_width": 10.5,
    "recovery": 0.99,
    "neighbours": [NEIGHBOUR],
    "daily_output": 2000,
    "emission_unevenness": 1.5,
}
HEADING = {
    "kind": "heading",
    "gas_content": 9,
    "residual_gas_content": 6,
    "coal_perimeter": 7,
    "coal_section": 8,
    "length": 1000,
    "daily_advance": 1440 / 540,
    "volatile_matter": 7.05,
    "density": 1.46,
    "emission_unevenness": 2,
}


@pytest.mark.parametrize(
    ("plan", "expected", "emission"),
    [
        (COAL_FACE, {"q1": 5.646, "q2": 1.26}, 9.592),
        (HEADING, {"q0": 0.04209, "q3": 0.8014, "q4": 0.06489}, 0.8663),
    ],
)
def test_a_mines_own_spreadsheet(plan, expected, emission):
    found = sources(plan)
    assert {symbol: float(f"{found.terms[symbol]:.4g}") for symbol in expected} == expected
    assert float(f"{found.emission:.4g}") == emission


def test_seams_count_by_their_thickness_over_the_mining_height():
    terms = sources(COAL_FACE | {"mining_height": 1.4, "neighbours": [NEIGHBOUR] * 2}).terms
    assert [terms[name] for name in ("q1", "q2_2", "q2")] == pytest.approx([11.293, 2.52, 5.04], abs=1e-3)


def test_the_greatest_pace_needs_exactly_the_air_that_is_supplied():
    random = Random(0)
    for _ in range(500):
        content, air = random.uniform(5, 30), random.uniform(20, 150)
        gas = {"gas_content": content, "residual_gas_content": content * random.choice([0.2, 0.9, 1])}
        face, heading = COAL_FACE | gas, HEADING | gas | {"length": random.uniform(200, 3000)}
        face["daily_output"] = greatest_output(face, air)
        heading["daily_advance"] = greatest_advance(heading, air)
        for plan in (face, heading):
            assert required_air(plan, sources(plan).emission) == pytest.approx(air)


def test_no_air_allows_nothing_and_no_gas_sets_no_bound():
    no_gas = {"gas_content": 0, "residual_gas_content": 0}
    face, heading = COAL_FACE | no_gas | {"neighbours": []}, HEADING | no_gas
    assert (greatest_output(face, 0), greatest_advance(heading, 0)) == (0, 0)
    assert (greatest_output(face, 100), greatest_advance(heading, 100)) == (200_000, 100)
    assert greatest_advance(HEADING | {"residual_gas_content": 9, "length": 1}, 100_000) == 100
