"""Every statutory figure, with its source and colour. docs/checks.md explains them."""

from dataclasses import dataclass

from app.rules.colours import Colour


@dataclass(frozen=True, slots=True)
class Rule:
    unit: str | None
    colour: Colour
    source: str
    needs: tuple[str, ...]
    refined_by: tuple[str, ...] = ()
    """Factors that it also reads, when they are known."""
    limit: float | None = None
    """The figure that a face's approved limit replaces, for the rules that have a single one."""


_OUTBURST = "防治煤与瓦斯突出细则 (2019)"
_WATER = "煤矿防治水细则 (2018)"
_SAFETY = "煤矿安全规程"
FLOOR_BREAKS = ("fault", "collapse_column", "fracture_zone")

RULES = {
    "gas_pressure": Rule("MPa", "orange", _OUTBURST, ("gas_pressure",), limit=0.74),
    "gas_content": Rule("m³/t", "orange", _OUTBURST, ("gas_content",), ("structural_zone",), limit=6.0),
    "outburst_seam": Rule(
        "MPa",
        "orange",
        f"{_OUTBURST} 第11条",
        ("gas_pressure", "firmness"),
        ("destruction_type", "diffusion_velocity"),
    ),
    "outburst_signs": Rule(None, "red", _OUTBURST, ("outburst_signs",)),
    "inrush_coefficient": Rule(
        "MPa/m", "orange", _WATER, ("aquifer_pressure", "aquiclude_thickness"), FLOOR_BREAKS, limit=0.06
    ),
    "inrush_signs": Rule(None, "red", _SAFETY, ("inrush_signs",)),
    "face_emission": Rule("m³/min", "blue", _SAFETY, ("gas_emission",), ("absolute_emission",), limit=5.0),
    "required_air": Rule(
        "m³/min",
        "orange",
        "ventilation practice, 1% methane",
        ("gas_emission", "emission_unevenness", "air_supply"),
        ("absolute_emission",),
    ),
}

# The wider limits, which hold only where the ground is known to be undisturbed.
GAS_CONTENT_OUTSIDE_STRUCTURAL_ZONE = 8.0
INRUSH_COEFFICIENT_ON_INTACT_FLOOR = 0.1

# An outburst seam: coal no firmer than the first figure, at the second pressure or more.
SEAM_PRESSURE_BY_FIRMNESS = ((0.3, 0.74), (0.5, 1.0), (0.8, 1.5))
SEAM_PRESSURE_AT_ANY_FIRMNESS = 2.0
# Or all four indices at once.
INDEX_DESTRUCTION_TYPE = 3.0
INDEX_DIFFUSION_VELOCITY = 10.0
INDEX_FIRMNESS = 0.5
INDEX_PRESSURE = 0.74

# Air for each m³ of gas, to keep methane at 1%.
AIR_PER_GAS = 100.0
