"""What a point measures, by its sensor type, and the units that monitoring systems write."""

import re
import unicodedata
from functools import lru_cache

from app.terms.units import ratio

OTHER = "other"
"""The factor of every type that has none of its own."""
FACTORS = {
    **dict.fromkeys(("0001", "0011", "0043"), "methane"),
    "0022": "pipe_methane",
    "0002": "air_speed",
    "0019": "air_supply",
    "0003": "temperature",
    "0004": "carbon_monoxide",
    "0005": "air_pressure",
    **dict.fromkeys(("0007", "0502"), "water_level"),
    **dict.fromkeys(("0010", "0507"), "water_temperature"),
    "0503": "water_inflow",
    "0037": "drained_gas",
    "1004": "production",
    "1006": "air_reversed",
}
_ALIASES = [(r"(?<=%|m)\s*\(?(ch4|co|vol)\)?$", ""), (r"^vol%$", "%"), (r"^[x×*]?10\^?-6(co)?$", "ppm")]


def factor_of(sensor_type: str) -> str:
    return FACTORS.get(sensor_type, OTHER)


def _bare(unit: str) -> str:
    """Without the gas that is often written after it: %CH4, ppmCO."""
    text = unicodedata.normalize("NFKC", unit).casefold().replace("−", "-")
    for pattern, plain in _ALIASES:
        text = re.sub(pattern, plain, text)
    return text


@lru_cache(maxsize=1024)
def scale(given: str, wanted: str) -> float | None:
    """What to multiply by; None if a figure in the one cannot be put in the other."""
    found = ratio(_bare(given), _bare(wanted))
    return None if found is None else float(found)


def scaled(figure: float, by: float) -> float:
    """Rounded, so that a figure at a limit does not fall just short of it."""
    return figure if by == 1 else float(f"{figure * by:.12g}")
