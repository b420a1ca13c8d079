"""Parses dates and times as ledgers write them. A time without a zone is taken to be in the site's zone."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo

from app.sheets.cells import is_gap, narrow, quoted
from app.sheets.errors import Unreadable
from app.sheets.grid import Cell
from app.terms.messages import say

_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)(?!\d) ?[日号]?[T\s]*(.*)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}),?\s*(.*)")
_MONTH_ONLY = re.compile(r"(\d{4})[-/年](\d\d?)月?")
_MONTH_WITH_WORDS = re.compile(r"\d{4}(年\d\d?月|[-/](0\d|1[0-2]))")
_NAMED_MONTH = re.compile(
    r"(?:(\d\d?)[ -]([a-z]{3})[a-z]*|([a-z]{3})[a-z]*\.? (\d\d?)),?[ -](\d{4}),?\s*(.*)"
)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_CLOCK = re.compile(r"(上午|下午)?\s*(\d\d?)[:时点](?:(\d\d?)[:分]?(?:(\d\d?(?:\.\d+)?)秒?)?)?\s*(am|pm)?")
_MILLISECONDS = re.compile(r"(\d:\d\d?:\d\d?):(\d{1,3})(?!\d)")
_EXCEL_EPOCH = datetime(1899, 12, 30)
# Day numbers for 1954 to 2064, so that a year or a count is not taken for one.
_EXCEL_DAYS = re.compile(r"[2-5]\d{4}(\.\d+)?")
_RUN_TOGETHER = re.compile(r"(19|20)\d\d[01]\d[0-3]\d")
_DATE_HEADER = re.compile(r"(日期|时间|(\b|_)date)$", re.IGNORECASE)


def with_fraction(text: str) -> str:
    """A number after a third colon counts milliseconds, so 09:58:03:7 is 09:58:03.007."""
    return (
        _MILLISECONDS.sub(lambda found: f"{found[1]}.{found[2]:0>3}", text) if text.count(":") > 2 else text
    )


def clock(cell: Cell) -> timedelta | None:
    """The time of day, if that is all that the cell holds."""
    match = _CLOCK.fullmatch(with_fraction(narrow(cell).lower()))
    if not match:
        return None
    hour, minute, second = int(match[2]), int(match[3] or 0), float(match[4] or 0)
    if half := match[1] or match[5]:
        hour = hour % 12 + 12 * (half in ("下午", "pm"))
    offset = timedelta(hours=hour, minutes=minute, seconds=second)
    return offset if minute < 60 and second < 60 and offset <= timedelta(days=1) else None


def _day_first(cells: Iterable[Cell]) -> bool | None:
    """Whether 01/02/2024 is in February, if other dates in the column settle it."""
    dates = [match for cell in cells if isinstance(cell, str) and (match := _YEAR_LAST.match(narrow(cell)))]
    day_first, month_first = (any(int(match[part]) > 12 for match in dates) for part in (1, 2))
    return None if day_first == month_first else day_first


def _written(text: str, day_first: bool | None) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text.replace(" UTC", "Z"))
    if _EXCEL_DAYS.fullmatch(text):
        return _EXCEL_EPOCH + timedelta(seconds=round(float(text) * 86400))
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day, rest = match.groups()
    elif match := _MONTH_ONLY.fullmatch(text):
        year, month, day, rest = match[1], match[2], "1", ""
    elif match := _NAMED_MONTH.fullmatch(text.lower()):
        year, day, rest = match[5], match[1] or match[4], match[6]
        month = str(_MONTHS.index(match[2] or match[3]) + 1)
    elif match := _YEAR_LAST.fullmatch(text):
        month, day, year, rest = match.groups()
        if day_first is None and text[len(month)] == ".":
            day_first = True  # Nobody who writes points puts the month first.
        if day_first is None and int(month) != int(day) and max(int(month), int(day)) <= 12:
            raise Unreadable(say("sheet_cell.ambiguous_date", cell=quoted(text)))
        if day_first or int(month) > 12:
            month, day = day, month
    else:
        raise ValueError(text)
    offset = clock(rest) if rest else timedelta()
    if offset is None:
        raise ValueError(text)
    return datetime(int(year), int(month), int(day)) + offset


def time_parser(cells: Iterable[Cell], zone: tzinfo) -> Callable[[Cell], datetime | None]:
    day_first = _day_first(cells)

    def parse(cell: Cell) -> datetime | None:
        with suppress(ValueError, OverflowError):
            if isinstance(cell, date):
                moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
            elif is_gap(cell):
                return None
            else:
                moment = _written(with_fraction(narrow(cell)), day_first)
            if 1900 <= moment.year < 3000:
                return moment if moment.tzinfo else moment.replace(tzinfo=zone)
        raise Unreadable(say("sheet_cell.not_a_date", cell=quoted(cell)))

    return parse


def holds_dates(header: str, cells: Iterable[Cell]) -> bool:
    """Whether most cells are dates. A bare number such as 45000 counts only if the header speaks of dates."""
    filled = [cell for cell in cells if not is_gap(cell)]
    forms = [_YEAR_FIRST, _YEAR_LAST, _NAMED_MONTH, _MONTH_WITH_WORDS]
    if _DATE_HEADER.search(header):
        forms += [_EXCEL_DAYS, _RUN_TOGETHER]
    dates = sum(
        isinstance(cell, date) or any(form.fullmatch(narrow(cell).lower()) for form in forms)
        for cell in filled
    )
    return 2 * dates > len(filled)
