"""The floor of a heading, as a beam of rock over the aquifer (WAT 73, appendix 5)."""

from collections.abc import Collection, Mapping
from math import sqrt
from typing import Any

from app.rules.limits import FLOOR_BREAKS, FLOOR_ROCK, HEADING_FLOOR, HEADINGS, Limits
from app.terms.definition import LARGEST_NUMBER


def safe_thickness(factors: Mapping[str, Any]) -> float | None:
    """In m. None if a figure is unknown or impossible."""
    figures = [factors.get(name, -1.0) for name in (*HEADING_FLOOR, "aquifer_pressure")]
    # A model from before this rule may have a category of such a name, which proves nothing.
    if any(isinstance(figure, str) or figure < 0 for figure in figures):
        return None
    width, strength, unit_weight, head = map(float, figures)
    if (weight := unit_weight * width) == 0:
        return None
    # L·(√(γ²L² + 8·Kp·p) − γL) / (4·Kp), rearranged so that it holds for rock with no strength too.
    return min(2 * width * head / (sqrt(weight**2 + 8 * strength * head) + weight), LARGEST_NUMBER)


def borne_head(factors: Mapping[str, Any], thickness: float) -> float:
    """The head in MPa for which this is the safe thickness. For factors that have one."""
    width, strength, unit_weight = (float(factors[name]) for name in HEADING_FLOOR)
    return 2 * strength * (thickness / width) ** 2 + unit_weight * thickness


def is_intact(factors: Mapping[str, Any]) -> bool:
    """A break that has not been ruled out may be there."""
    for name in FLOOR_BREAKS:  # noqa: SIM110  a generator would slow every predicted row
        if factors.get(name, True):
            return False
    return True


def thickness_suffices(factors: Mapping[str, Any], limits: Limits) -> bool:
    """Whether a known safe thickness takes the inrush coefficient's place. Broken rock is no beam."""
    return limits.kind in HEADINGS and "inrush_coefficient" not in limits.own and is_intact(factors)


def needless_rule(factors: Collection[str], decided: Collection[str], kind: str | None) -> str | None:
    """The one of the floor's two rules that is not missed if it gave no check."""
    if "safe_thickness" in decided:
        return "inrush_coefficient"
    return None if kind in HEADINGS or any(name in factors for name in FLOOR_ROCK) else "safe_thickness"
