"""Units as engineers write them: m³/t, m3·t-1, 立方米/吨. Letter case is ignored, as ledgers ignore it."""

import re
import unicodedata
from collections import Counter
from fractions import Fraction
from functools import lru_cache

# Spellings, size, and the power of each base unit.
_TABLE: list[tuple[str, str, dict[str, int]]] = [
    ("m 米 metre meter metres meters", "1", {"m": 1}),
    ("km 千米 公里", "1000", {"m": 1}),
    ("dm 分米", "0.1", {"m": 1}),
    ("cm 厘米", "0.01", {"m": 1}),
    ("mm 毫米", "0.001", {"m": 1}),
    ("ft feet", "0.3048", {"m": 1}),
    ("立方米 立方 方", "1", {"m": 3}),
    ("l 升", "0.001", {"m": 3}),
    ("ml 毫升", "0.000001", {"m": 3}),
    ("t 吨 tonne tonnes", "1000", {"kg": 1}),
    ("kt 千吨", "1000000", {"kg": 1}),
    ("万t 万吨", "10000000", {"kg": 1}),
    ("kg 千克 公斤", "1", {"kg": 1}),
    ("g 克", "0.001", {"kg": 1}),
    ("mg 毫克", "0.000001", {"kg": 1}),
    ("s sec 秒", "1", {"s": 1}),
    ("min 分钟 分", "60", {"s": 1}),
    ("h hr 小时", "3600", {"s": 1}),
    ("d day days 天 日", "86400", {"s": 1}),
    ("pa 帕", "1", {"pa": 1}),
    ("hpa mbar 百帕", "100", {"pa": 1}),
    ("kpa 千帕", "1000", {"pa": 1}),
    ("mpa 兆帕 megapascals", "1000000", {"pa": 1}),
    ("gpa", "1000000000", {"pa": 1}),
    ("bar 巴", "100000", {"pa": 1}),
    ("atm", "101325", {"pa": 1}),
    ("psi", "6894.757293168", {"pa": 1}),
    ("mmhg 毫米汞柱", "133.322387415", {"pa": 1}),
    ("kgf", "9.80665", {"pa": 1, "m": 2}),
    ("kn 千牛", "1000", {"pa": 1, "m": 2}),
    ("mn 兆牛", "1000000", {"pa": 1, "m": 2}),
    ("j 焦耳", "1", {"pa": 1, "m": 3}),
    ("kj", "1000", {"pa": 1, "m": 3}),
    ("° 度 deg degree degrees", "1", {"°": 1}),
    ("°c 摄氏度", "1", {"°c": 1}),
    ("% percent pct", "0.01", {}),
    ("‰", "0.001", {}),
    ("ppm", "0.000001", {}),
]
_KNOWN = {name: (Fraction(size), powers) for names, size, powers in _TABLE for name in names.split()}
_TERM = re.compile(r"([^\d^+-]+)\^?([+-]?\d)?")


def _plain(unit: str) -> str:
    text = unicodedata.normalize("NFKC", unit).casefold().replace("−", "-").replace("每", "/")
    return re.sub(r"[()\[\]]", "", text).strip()


@lru_cache(maxsize=1024)
def _measure(unit: str) -> tuple[Fraction, dict[str, int]] | None:
    """A unit's size and the powers of its base units, or None if it is unknown.

    Everything after a slash divides: L/s·m is read as L/(s·m), which is what ledgers mean by it.
    """
    size, powers = Fraction(1), Counter[str]()
    if unit == "1":
        return size, {}
    if len(unit) > 40:
        return None
    for position, part in enumerate(_plain(unit).split("/")):
        for term in re.split(r"[·•⋅∙*.\s]+", part.strip()):
            match = _TERM.fullmatch(term)
            if not match or match[1] not in _KNOWN:
                return None
            power = int(match[2] or 1) * (-1 if position else 1)
            term_size, term_powers = _KNOWN[match[1]]
            size *= term_size**power
            powers.update({base: count * power for base, count in term_powers.items()})
    return size, {base: count for base, count in powers.items() if count}


def is_unit(text: str) -> bool:
    return _measure(text) is not None


def ratio(given: str, wanted: str) -> Fraction | None:
    """What to multiply by to get from one unit to the other; None if that cannot be done."""
    if _plain(given).split() == _plain(wanted).split():
        return Fraction(1)
    source, target = _measure(given), _measure(wanted)
    if source and target and source[1] == target[1]:
        return source[0] / target[0]
    return None
