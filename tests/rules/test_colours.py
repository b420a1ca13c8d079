from itertools import product
from math import nan

import pytest

from app.rules.checks import with_checks
from app.rules.colours import COLOURS, RANK, highest, model_colour


@pytest.mark.parametrize(
    ("hazard", "passed", "strange", "worst", "colour"),
    [
        (0.1, False, False, False, "none"),
        (None, False, False, False, "none"),
        (None, False, True, False, "blue"),
        (0.5, True, False, False, "blue"),
        (0.5001, True, True, False, "yellow"),
        (0.9, True, False, True, "orange"),
        (nan, False, False, False, "unassessed"),
    ],
)
def test_a_models_own_colour(hazard, passed, strange, worst, colour):
    assert model_colour(hazard, passed, strange, worst) == colour


def test_the_highest_wins_and_model_with_rule_makes_red():
    assert sorted(COLOURS, key=RANK.get) == ["none", "blue", "unassessed", "yellow", "orange", "red"]
    assert highest([]) == with_checks("none", []) == "none"
    for model, *colours in product(COLOURS, *[["none", "blue", "orange", "red"]] * 2):
        both = model in ("yellow", "orange") and "orange" in colours
        expected = "red" if both else highest([model, *colours])
        assert with_checks(model, [{"warning": colour} for colour in colours]) == expected
