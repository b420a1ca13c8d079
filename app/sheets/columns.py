"""How each column of a sheet will be read, or why it cannot be."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from app.sheets.cells import holds_value, is_gap, narrow, parser, unit_of
from app.sheets.errors import Problem, SheetError, Unreadable
from app.sheets.grid import Grid, letter
from app.sheets.headers import OBSERVED_AT, SERIAL, Detail, Field
from app.sheets.layout import HeaderSearch, Layout
from app.sheets.times import clock
from app.terms.units import is_unit, ratio

_SHEET_UNIT = re.compile(r"(?:单位|units?)\s*:\s*([^\s,;)]+)", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    index: int
    field: Field
    unit: str | None
    scale: Fraction


@dataclass(frozen=True)
class Plan:
    readings: list[Reading]
    clock: int | None
    """A column with the time of day, beside the one with the date."""
    report: list[dict[str, Any]]


def missing_columns(search: HeaderSearch, grid: Grid, layout: Layout | None) -> list[Problem]:
    problems = []
    row = layout.top + 1 if layout else None
    for field in search.own:
        if isinstance(field, Detail) or getattr(field, "optional", False):
            continue
        if not layout or field.name not in layout.names:
            spellings = ", ".join(filter(None, [field.name, field.title_zh, *field.aliases[:3]]))
            why = Unreadable(
                f"no column holds {field.name}: head one with any of {spellings}, or map a column to it",
                f"找不到“{field.title_zh or field.name}”列：请使用表头 {spellings} 之一，或指定列映射",
            )
            problems.append(why.at(grid.sheet, row, None, field.name))
    return problems


def _holds_clocks(grid: Grid, layout: Layout, index: int) -> bool:
    cells = [row[index] for row in grid.rows[layout.body : layout.body + 50] if not is_gap(row[index])]
    return 2 * sum(clock(cell) is not None for cell in cells) > len(cells)


def _check_sheet_unit(grid: Grid, layout: Layout, field: Field) -> None:
    """A title's 单位：kPa may or may not be meant for a column that gives no unit of its own."""
    if isinstance(field, Detail) or not field.unit:
        return
    for row in grid.rows[: layout.top]:
        for unit in _SHEET_UNIT.findall(" ".join(map(narrow, row))):
            if is_unit(unit) and ratio(unit, field.unit) not in (None, 1):
                raise Unreadable(
                    f"the title gives the unit {unit}, but this header gives none: put the unit in it",
                    f"标题注明单位为 {unit}，而此列表头未注明单位：请在表头中写明",
                )


def _records_without_header(grid: Grid, layout: Layout) -> list[Problem]:
    """A record must not be passed over as a title, or as the header of columns mapped by letter."""
    parsers = {i: parser(h.field) for i, h in layout.headings.items() if not isinstance(h.field, Detail)}
    by_letter = any(key != layout.headers[index] for index, key in layout.mapped.items())
    why = Unreadable(
        "this row looks like a record, but no header with all the columns stands above it",
        "此行像是数据，但上方没有完整的表头",
    )
    return [
        why.at(grid.sheet, number, None, None)
        for number, row in enumerate(grid.rows[: layout.top + by_letter], 1)
        if sum(holds_value(parse, row[index]) for index, parse in parsers.items()) > max(1, len(parsers) / 2)
    ]


def plan_columns(search: HeaderSearch, grid: Grid, layout: Layout) -> Plan:
    problems = missing_columns(search, grid, layout) or _records_without_header(grid, layout)
    for key in sorted(search.mapping.keys() - set(layout.mapped.values())):
        why = Unreadable(
            f"the mapping names a column {key!r}, which is not there", f"列映射中的“{key}”列不存在"
        )
        problems.append(why.at(grid.sheet, layout.top + 1, None, None))
    readings: dict[Field | str, Reading] = {}
    notes = dict.fromkeys(layout.mapped, "as mapped")
    clock_index = None
    for index, heading in layout.headings.items():
        field = heading.field
        role = field if isinstance(field, Detail) else field.name
        try:
            if field is OBSERVED_AT and _holds_clocks(grid, layout, index):
                clock_index = index
            elif role not in readings:
                unit, scale = layout.vocabulary.conversion(
                    heading, layout.headers[index], index in layout.mapped
                )
                if unit is None:
                    _check_sheet_unit(grid, layout, field)
                readings[role] = Reading(index, field, unit, scale)
            elif field is not SERIAL:
                other = letter(readings[role].index)
                raise Unreadable(
                    f"column {other} also holds {field.name}: remove one, or map the one to read",
                    f"{other} 列也是 {field.name}：请删去一列，或用列映射指定读取哪一列",
                )
        except Unreadable as why:
            problems.append(why.at(grid.sheet, layout.top + 1, letter(index), field.name))
    if problems:
        raise SheetError(problems)
    by_index = {reading.index: reading for reading in readings.values()}
    report = [_describe(i, header, by_index.get(i), notes.get(i)) for i, header in enumerate(layout.headers)]
    if clock_index is not None and OBSERVED_AT in readings:
        report[clock_index] |= {"read_as": OBSERVED_AT.name, "note": "the time of day"}
    return Plan(list(readings.values()), clock_index, report)


def _describe(index: int, header: str, reading: Reading | None, note: str | None) -> dict[str, Any]:
    conversion = None
    if reading is None:
        note = f"ignored, {note}" if note else "ignored"
    elif not isinstance(reading.field, Detail):
        if reading.scale != 1:
            conversion = f"{reading.unit} → {unit_of(reading.field)} (× {float(reading.scale):.6g})"
        elif reading.field.unit and not reading.unit:
            note = f"no unit given: read as {reading.field.unit}"
    return {
        "letter": letter(index),
        "header": header,
        "read_as": reading and reading.field.name,
        "unit": reading and reading.unit,
        "conversion": conversion,
        "note": note,
    }
