"""The units that monitoring systems write."""

import re
import unicodedata
from functools import lru_cache

from app.terms.units import ratio

_ALIASES = [(r"(?<=%|m)\s*\(?(ch4|co|vol)\)?$", ""), (r"^vol%$", "%"), (r"^[x×*]?10\^?-6(co)?$", "ppm")]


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
