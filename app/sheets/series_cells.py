"""Parses whole columns of a table of readings. Each distinct cell is parsed once."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from fractions import Fraction
from math import nan
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from app.sheets.cells import as_flag, fold, parser, quoted, text_of, unit_of
from app.sheets.errors import Unreadable
from app.sheets.grid import Cell
from app.sheets.times import clock, time_parser, with_fraction
from app.terms.definition import Feature
from app.terms.messages import Message, say

_SPELLINGS = {
    # An alarm is a true reading.
    "ok": "ok|normal|good|valid|alarm|正常|有效|报警|超限|超限报警|断电|超限断电|预警",
    "calibrating": "calibrating|calibration|标校|标校中|调校|校准|校验",
    "fault": "fault|faulty|error|bad|offline|故障|传感器故障|分站故障|断线|通讯中断|通信中断|负漂",
    "over_range": "over_range|overflow|超量程|上溢",
    "system_alarm": "system_alarm|系统报警",
}
STATUS_WORDS = list(_SPELLINGS)
_LONE_DIGIT = re.compile(r"(?<=[- ])(?=\d\b)")
_STATUSES = {fold(word): at for at, words in enumerate(_SPELLINGS.values()) for word in words.split("|")}


class Parsed(NamedTuple):
    numbers: NDArray[np.float64]
    """NaN for a gap or a fault."""
    faults: dict[int, Message]
    """By place."""


def parse_column(cells: Sequence[Any], parse: Callable[[Any], float | None]) -> Parsed:
    numbers: dict[Any, float] = {}
    faults: dict[Any, Message] = {}
    for cell in set(cells):
        try:
            number = parse(cell)
        except Unreadable as why:
            number, faults[cell] = None, why.message
        numbers[cell] = nan if number is None else number
    placed = {at: faults[cell] for at, cell in enumerate(cells) if cell in faults} if faults else {}
    return Parsed(np.fromiter(map(numbers.__getitem__, cells), float, len(cells)), placed)


def parse_times(dates: Sequence[Cell], clocks: Sequence[Cell] | None, zone: ZoneInfo) -> Parsed:
    """In seconds since 1970. A gap is a fault."""
    parse = time_parser((cell for cell in set(dates) if not _starts_with_year(cell)), zone)

    def moment(cell: Cell) -> datetime:
        if plain := _plain(cell):
            return plain if plain.tzinfo else plain.replace(tzinfo=zone)
        if (written := parse(cell)) is None:
            raise Unreadable(say("sheet_cell.required"))
        return written

    def with_clock(cells: tuple[Cell, Cell]) -> float:
        if (time := clock(cells[1])) is None:
            raise Unreadable(say("sheet_cell.not_a_time", cell=quoted(cells[1])))
        day = moment(cells[0])
        return (day - timedelta(hours=day.hour, minutes=day.minute, seconds=day.second) + time).timestamp()

    if clocks is None:
        return parse_column(dates, lambda cell: moment(cell).timestamp())
    return parse_column(list(zip(dates, clocks, strict=True)), with_clock)


def _starts_with_year(cell: Cell) -> bool:
    return (
        isinstance(cell, str)
        and cell[4:5] in ("-", "/")
        and "1900" <= cell[:4] < "3000"
        and cell[:4].isdigit()
    )


def _plain(cell: Cell) -> datetime | None:
    """The forms that machines write, at a fifth of the cost of the ledgers' parser."""
    if not _starts_with_year(cell):
        return None
    text = with_fraction(str(cell).replace("/", "-"))
    try:
        return datetime.fromisoformat(text if len(text) > 18 else _LONE_DIGIT.sub("0", text))
    except ValueError:
        return None


def status_in(cell: Cell) -> int | None:
    """Its place in `STATUS_WORDS`."""
    return _STATUSES.get(fold(cell)) if isinstance(cell, str) else None


def parse_status(cell: Cell) -> float | None:
    if (status := status_in(cell)) is None and text_of(cell):
        raise Unreadable(say("reading_file.status", cell=quoted(cell)))
    return status


def value_parser(feature: Feature, scale: Fraction, marks: str) -> Callable[[Cell], float | None]:
    """A figure beyond the factor's bounds is read too: it is a sensor's fault, and not the file's."""
    unbounded = {"type": "number", "min": -1e308, "max": 1e308, "unit": unit_of(feature)}
    number = parser(feature.model_copy(update=unbounded), scale, marks)

    def parse(cell: Cell) -> float | None:
        if feature.type == "flag" and (flag := as_flag(cell)) is not None:
            return float(flag)
        value = number(cell)
        return None if value is None else float(value)

    return parse
