"""A first definition from a spreadsheet's columns, for its owner to check and complete."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from app.sheets.asides import aside
from app.sheets.cells import as_flag, decimal_marks, fold, holds_value, is_figure, is_gap, parser, text_of
from app.sheets.errors import SheetError, Unreadable, refusal
from app.sheets.grid import Book, Cell, Grid, letter
from app.sheets.headers import DETAILS, Detail, HeaderMatcher, remarks_in, split_unit
from app.sheets.layout import SEARCHED_ROWS, join, stacks
from app.sheets.ledger import read_ledger
from app.terms.definition import Definition, Feature
from app.terms.messages import say
from app.terms.units import is_unit

_ANY_NUMBER = Feature(name="any")
_MOST_CATEGORIES = 50
_REMARKS = re.compile(r"备注|说明|(remark|note|comment)s?")
# From safe to worst. "No" is not among them: it is safe under "Inrush?" and not under "Stable?".
_SEVERITY = [
    re.compile(words)
    for words in (
        r"safe|none|安全|[无未不非](突出|突水|危险|冲击)|no(outburst|inrush|hazard|risk)",
        r"small|low|minor|weak|[小弱低]型?(突出)?",
        r"medium|moderate|中[型等]?(突出)?",
        r"large|high|severe|strong|[大强高]型?(突出)?",
    )
]


def draft_definition(
    data: bytes,
    model_id: str,
    sheet: str | None = None,
    target: str | None = None,
    *,
    known: Sequence[Feature],
) -> dict[str, Any]:
    """A definition under which this very file imports, or a SheetError that says why there is none.

    `target` is a header or a column letter; without it, the last column that could be one.
    `known` are the factors of the statutory checks. A column that holds one of them takes its definition.
    """
    grid = _longest(Book(data), sheet)
    top, body = _header_rows(grid)
    headers = [join(stack) for stack in stacks(grid.rows[top:body])]
    rows = [row for row in grid.rows[body:] if not aside(row, _figures(row), None, grid.rows[top:body])]
    cells = [[row[index] for row in rows] for index in range(len(headers))]
    marks = decimal_marks(cells)
    matcher, reserved = HeaderMatcher(known, DETAILS), {factor.name for factor in known}
    columns: dict[int, dict[str, Any]] = {}
    for index, header in enumerate(headers):
        if header and (column := _feature(header, cells[index], marks, matcher, reserved)):
            if any(fold(column["name"]) == fold(other["name"]) for other in columns.values()):
                column["name"] += f"_{letter(index).lower()}"
            columns[index] = column
    chosen = _target_index(target, headers, columns, grid)
    outcome = _target(columns.pop(chosen), cells[chosen])
    draft = {"id": model_id, "features": list(columns.values()), "target": outcome}
    try:
        definition = Definition.model_validate(draft)
    except ValidationError as error:
        first = error.errors()[0]
        why = f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()
        raise refusal(say("sheet_draft.no_model", why=why), grid.sheet) from None
    read_ledger(data, definition, outcomes=True, sheet=grid.sheet, zone=ZoneInfo("UTC"))
    return draft


def outline(data: bytes, sheet: str | None) -> dict[str, list[str]]:
    """A file's sheet names and headers, as far as they can be read. An error offers them as choices."""
    found: dict[str, list[str]] = {"sheets": [], "headers": []}
    with suppress(SheetError):
        book = Book(data)
        found["sheets"] = book.sheets
        top, body = _header_rows(grid := _longest(book, sheet))
        found["headers"] = [join(stack)[:200] for stack in stacks(grid.rows[top:body])]
    return found


def _longest(book: Book, sheet: str | None) -> Grid:
    return max(book.grids(sheet), key=lambda grid: len(grid.rows), default=Grid(None, []))


def _figures(row: Sequence[Cell]) -> list[int]:
    """The columns that hold figures. A single one is ignored: it may be the date beside a signature."""
    columns = [index for index, cell in enumerate(row) if type(cell) is float or str(cell)[:1].isdigit()]
    return columns if len(columns) > 1 else []


def _header_rows(grid: Grid) -> tuple[int, int]:
    """Where the header starts and where the body starts, as row indexes.

    The header is the first row with words across most of the table. It may have a second row, of units or
    of the members of a group.
    """
    rows = [[text_of(cell) for cell in row] for row in grid.rows[:SEARCHED_ROWS]]
    counts = [sum(map(bool, row)) for row in rows]
    for top, row in enumerate(rows[:-1]):
        if counts[top] < 2 or 2 * sum(map(is_figure, row)) > counts[top]:
            continue
        below = rows[top + 1]
        worded = any(below) and not any(map(is_figure, below))
        units = any(is_unit(remark) for text in below for remark in remarks_in(text) if text not in "dghlst")
        has_figures = any(is_figure(text) for later in rows[top + 2 :] for text in later)
        members = any(lower and not upper for upper, lower in zip(row, below, strict=True))
        banner = counts[top + 1] == max(counts) and any(re.search("[:：]", text) for text in row)
        if worded and has_figures and (units or members) and not banner:
            return top, top + 2
        if counts[top] > 0.6 * max(counts):
            return top, top + 1
    raise refusal(say("sheet_draft.no_table"), grid.sheet)


def _feature(
    header: str, cells: list[Cell], marks: str, matcher: HeaderMatcher, reserved: set[str]
) -> dict[str, Any] | None:
    """A draft feature for one column. None if the column is empty or holds serials, dates, names or notes."""
    filled = [cell for cell in cells if not is_gap(cell) or fold(str(cell)) == "none"]
    distinct = set(filled)
    heading = matcher.read(header)
    if not filled or isinstance(filled[0], date) or _REMARKS.fullmatch(fold(header)):
        return None
    if heading and isinstance(heading.field, Detail):
        return None
    if heading and isinstance(factor := heading.field, Feature):
        # Under the name that the statutory checks know it by, so that they run for this model too.
        try:
            parse = parser(factor, matcher.conversion(heading, header, mapped=False)[1], marks)
            gaps = None in [parse(cell) for cell in set(cells)]
            return factor.model_dump(exclude_defaults=True) | {"type": factor.type, "optional": gaps}
        except Unreadable:
            pass
    title, unit = split_unit(header)
    name = re.sub(r"\W+", "_", re.split(r"(?<=.)[(\[]", title)[0]).strip("_")[:60].lower() or "column"
    column: dict[str, Any] = {"name": f"{name}_value" if name in reserved else name}
    if header != column["name"] and len(header := " ".join(header.split())) <= 100:
        column["aliases"] = [header]
    parse = parser(_ANY_NUMBER, marks=marks)
    if 2 * sum(holds_value(parse, cell) or _is_percentage(cell) for cell in distinct) > len(distinct):
        unit = unit or ("%" if any(map(_is_percentage, distinct)) else None)
        column |= {"type": "number"} | ({"unit": unit} if unit else {})
        return column | {"optional": any(map(is_gap, set(cells)))}
    words = sorted(set(map(text_of, distinct)))
    if None not in map(as_flag, words):
        column["type"] = "flag"
    elif len(words) > _MOST_CATEGORIES or len(words) == len(filled) > 5 or not all(map(_is_label, words)):
        return None
    else:
        column |= {"type": "category", "categories": words}
    return column | {"optional": len(filled) < len(cells)}


def _is_percentage(cell: Cell) -> bool:
    return is_figure(cell) and text_of(cell).endswith("%")


def _is_label(word: str) -> bool:
    return len(word) <= 100 and word.isprintable()


def _target_index(
    target: str | None, headers: list[str], columns: dict[int, dict[str, Any]], grid: Grid
) -> int:
    if target is None:
        # Prefer a column without gaps: the last one is often a mostly empty column of remarks.
        matches = [index for index, column in columns.items() if not column["optional"]] or list(columns)
    else:
        matches = [i for i, c in columns.items() if fold(target) in (fold(headers[i]), fold(c["name"]))]
        matches = matches or [index for index in columns if letter(index) == target]
    if not matches:
        names = ", ".join(headers[index] for index in columns)
        raise refusal(say("sheet_draft.unknown_target", columns=names), grid.sheet)
    return matches[-1]


def _target(column: dict[str, Any], cells: list[Cell]) -> dict[str, Any]:
    target = {key: value for key, value in column.items() if key in ("name", "aliases")}
    words = column.get("categories") or sorted({text_of(cell) for cell in cells if not is_gap(cell)})
    if column["type"] == "number":
        codes = sorted({word.removesuffix(".0") for word in words})
        # A few one-digit codes, each used again and again, are classes.
        if "unit" in column or not all(re.fullmatch(r"\d", c) for c in codes) or len(cells) < 3 * len(codes):
            return {key: value for key, value in column.items() if key not in ("optional", "danger")}
        words = codes
    elif column["type"] == "flag":
        words = [*{as_flag(word): word for word in sorted(words, key=lambda w: bool(as_flag(w)))}.values()]
    ranks = {w: rank for w in words for rank, known in enumerate(_SEVERITY) if known.fullmatch(fold(w))}
    if "无" in words and ranks:
        ranks["无"] = 0
    levels = sorted(words, key=lambda word: ranks.get(word, len(_SEVERITY)))
    target |= {"type": "levels", "levels": levels}
    # With a safe level, the last one counts as the worst, so the words must give the whole order.
    if list(ranks.values()).count(0) == 1 and (len(levels) == 2 or len(ranks) == len(levels)):
        target["safe"] = levels[0]
    return target
