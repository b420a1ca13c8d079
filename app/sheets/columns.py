"""How each column of a sheet will be read, or why it cannot be."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from app.sheets.cells import holds_value, is_gap, narrow, parser, unit_of
from app.sheets.errors import Fault, SheetError, Unreadable, quoted_name
from app.sheets.grid import Grid, letter
from app.sheets.headers import OBSERVED_AT, SERIAL, Detail, Field
from app.sheets.layout import HeaderSearch, Layout
from app.sheets.times import clock, holds_dates
from app.terms.messages import Message, say
from app.terms.units import is_unit, ratio

_SHEET_UNIT = re.compile(r"(?:单位|units?)\s*:\s*([^\s,;)]+)", re.IGNORECASE)


@dataclass(frozen=True)
class ColumnPlan:
    """Which field a column holds, its unit, and the multiplier that converts it to the field's unit."""

    index: int
    field: Field
    unit: str | None
    scale: Fraction
    guessed: bool = False
    """Its cells told what it holds, not its header."""


@dataclass(frozen=True)
class SheetPlan:
    columns: list[ColumnPlan]
    clock: int | None
    """A column with the time of day, beside the one with the date."""
    report: list[dict[str, Any]]


def missing_columns(search: HeaderSearch, grid: Grid, layout: Layout | None) -> list[Fault]:
    faults = []
    row = layout.top + 1 if layout else None
    for field in search.own:
        if isinstance(field, Detail) or getattr(field, "optional", False):
            continue
        if not layout or field.name not in layout.names:
            spellings = ", ".join(filter(None, [field.name, field.title_zh, *field.aliases[:3]]))
            name = Message(field.name, field.title_zh or field.name)
            message = say("sheet_column.missing", field=name, spellings=spellings)
            faults.append(Fault(grid.sheet, row, None, field.name, message))
    return faults


def _holds_clocks(grid: Grid, layout: Layout, index: int) -> bool:
    cells = [row[index] for row in grid.rows[layout.body : layout.body + 50] if not is_gap(row[index])]
    return 2 * sum(clock(cell) is not None for cell in cells) > len(cells)


def _only_date_column(grid: Grid, layout: Layout) -> int | None:
    """Whatever its header, as in 取样时间. Of several, none is known to say when the case was observed."""
    rows = grid.rows[layout.body : layout.body + 50]
    unread = set(range(len(layout.headers))) - layout.headings.keys() - layout.mapped.keys()
    dated = [index for index in unread if holds_dates(layout.headers[index], (row[index] for row in rows))]
    return dated[0] if len(dated) == 1 else None


def _check_sheet_unit(grid: Grid, layout: Layout, field: Field) -> None:
    """Refuse a header without a unit if the title gives a different one, as in 单位：kPa.

    There is no way to tell whether the title's unit applies to this column.
    """
    if isinstance(field, Detail) or not field.unit:
        return
    for row in grid.rows[: layout.top]:
        for unit in _SHEET_UNIT.findall(" ".join(map(narrow, row))):
            if is_unit(unit) and ratio(unit, field.unit) not in (None, 1):
                raise Unreadable(say("sheet_column.unit_in_title", unit=unit))


def _records_without_header(grid: Grid, layout: Layout) -> list[Fault]:
    """Find records that would be lost by being taken for a title or, with a mapping by letter, a header."""
    parsers = {i: parser(h.field) for i, h in layout.headings.items() if not isinstance(h.field, Detail)}
    by_letter = any(key != layout.headers[index] for index, key in layout.mapped.items())
    rows_above = grid.rows[: layout.top + 1] if by_letter else grid.rows[: layout.top]
    faults = []
    for number, row in enumerate(rows_above, 1):
        values = sum(holds_value(parse, row[index]) for index, parse in parsers.items())
        if values > max(1, len(parsers) / 2):
            faults.append(Fault(grid.sheet, number, None, None, say("sheet.record_above_header")))
    return faults


def plan_columns(search: HeaderSearch, grid: Grid, layout: Layout) -> SheetPlan:
    faults = missing_columns(search, grid, layout) or _records_without_header(grid, layout)
    for key in sorted(search.mapping.keys() - set(layout.mapped.values())):
        message = say("sheet_mapping.unknown_column", column=quoted_name(key))
        faults.append(Fault(grid.sheet, layout.top + 1, None, None, message))
    planned: dict[Field | str, ColumnPlan] = {}
    clock_index = None
    for index, heading in layout.headings.items():
        field = heading.field
        role = field if isinstance(field, Detail) else field.name
        try:
            if field is OBSERVED_AT and _holds_clocks(grid, layout, index):
                clock_index = index
            elif role not in planned:
                unit, scale = layout.matcher.conversion(
                    heading, layout.headers[index], index in layout.mapped
                )
                if unit is None:
                    _check_sheet_unit(grid, layout, field)
                planned[role] = ColumnPlan(index, field, unit, scale)
            elif field is not SERIAL:
                other = letter(planned[role].index)
                raise Unreadable(say("sheet_column.repeated", other=other, field=field.name))
        except Unreadable as why:
            faults.append(why.at(grid.sheet, layout.top + 1, letter(index), field.name))
    if faults:
        raise SheetError(faults)
    if OBSERVED_AT not in planned and (dates := _only_date_column(grid, layout)) is not None:
        planned[OBSERVED_AT] = ColumnPlan(dates, OBSERVED_AT, None, Fraction(1), guessed=True)
    by_index = {column.index: column for column in planned.values()}
    report = [
        _describe(i, header, by_index.get(i), i in layout.mapped) for i, header in enumerate(layout.headers)
    ]
    if clock_index is not None and OBSERVED_AT in planned:
        note = say("sheet_note.time_of_day")
        report[clock_index] |= {"read_as": OBSERVED_AT.name, "note": note.en, "note_zh": note.zh}
    return SheetPlan(list(planned.values()), clock_index, report)


def _describe(index: int, header: str, column: ColumnPlan | None, mapped: bool) -> dict[str, Any]:
    conversion = None
    note = say("sheet_note.mapped") if mapped else None
    if column is None:
        note = say("sheet_note.ignored_as_mapped") if mapped else say("sheet_note.ignored")
    elif column.guessed:
        note = say("sheet_note.only_dates")
    elif not isinstance(column.field, Detail):
        if column.scale != 1:
            conversion = f"{column.unit} → {unit_of(column.field)} (× {float(column.scale):.6g})"
        elif column.field.unit and not column.unit:
            note = say("sheet_note.no_unit", unit=column.field.unit)
    return {
        "letter": letter(index),
        "header": header,
        "read_as": column and column.field.name,
        "unit": column and column.unit,
        "conversion": conversion,
        "note": note.en if note else None,
        "note_zh": note.zh if note else None,
    }
