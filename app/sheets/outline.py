"""Finds a file's table with no definition to go by: its sheet, its header and its records."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from app.sheets.asides import aside, is_total_label
from app.sheets.cells import fold, is_figure, is_gap, narrow, text_of
from app.sheets.errors import SheetError, refusal
from app.sheets.grid import Book, Cell, Grid, refuse_spaces
from app.sheets.headers import remarks_in
from app.sheets.layout import SEARCHED_ROWS, join, stacks
from app.terms.messages import say
from app.terms.units import is_unit

# These may label a total, or be a grade like any other.
_MIDDLING = {"average", "avg", "mean", "max", "maximum", "min", "minimum", "平均", "最大", "最小"}
_GRADES = re.compile(r"(very)?(good|fair|poor|bad|low|high)|excellent|[较很极]?[好差高低大小]|[优良]")


@dataclass(frozen=True)
class Table:
    grid: Grid
    top: int
    body: int

    @property
    def stacks(self) -> list[list[str]]:
        return stacks(self.grid.rows[self.top : self.body])

    def records(self) -> list[list[Cell]]:
        header, rows = self.grid.rows[self.top : self.body], self.grid.rows[self.body :]
        reasons = [aside(row, _figures(row), None, header) for row in rows]
        plain = [row for row, why in zip(rows, reasons, strict=True) if not why][:200]
        return [
            row
            for row, why in zip(rows, reasons, strict=True)
            if not why or (why == "total" and _is_graded_record(row, plain))
        ]


def find_table(book: Book, sheet: str | None) -> Table:
    """On the sheet with the most figures near its top: a sheet of notes may well be longer."""
    grid = max(book.grids(sheet), key=_merit, default=Grid(None, []))
    rows = [[text_of(cell) for cell in row] for row in grid.rows[:SEARCHED_ROWS]]
    if (header := _header_rows(rows)) is None:
        refuse_spaces(grid)
        raise refusal(say("sheet_draft.no_table"), grid.sheet)
    return Table(grid, *header)


def outline(data: bytes, sheet: str | None, encoding: str | None) -> dict[str, Any]:
    """A file's sheet names and headers, as far as they can be read. An error offers them as choices."""
    found: dict[str, Any] = {"sheets": [], "headers": []}
    with suppress(SheetError):
        book = Book(data, encoding)
        found["sheets"] = book.sheets
        table = find_table(book, sheet)
        found |= {"headers": [join(stack)[:200] for stack in table.stacks], "encoding": table.grid.encoding}
    return found


def _merit(grid: Grid) -> tuple[int, int]:
    counts = [sum(map(is_figure, row)) for row in grid.rows[:200] if sum(cell != "" for cell in row) > 1]
    return sum(counts), len(grid.rows)


def _figures(row: Sequence[Cell]) -> list[int]:
    """The columns that hold figures. A single one is ignored: it may be the date beside a signature."""
    columns = [index for index, cell in enumerate(row) if type(cell) is float or str(cell)[:1].isdigit()]
    return columns if len(columns) > 1 else []


def _is_word(cell: Cell) -> bool:
    return not is_figure(cell) and not is_gap(cell)


def _is_graded_record(row: Sequence[Cell], records: list[list[Cell]]) -> bool:
    """Whether Average stands here as it does beside Good and Poor. A row of means has no other words."""
    at = next(index for index, cell in enumerate(row) if is_total_label(cell))
    others = [text_of(record[at]) for record in records if not is_gap(record[at])]
    if fold(text_of(row[at])) not in _MIDDLING or not all(map(_is_word, others)):
        return False
    return sum(map(_is_word, row)) > 1 or any(_GRADES.fullmatch(fold(word)) for word in others)


def _header_rows(rows: list[list[str]]) -> tuple[int, int] | None:
    """Where the header starts and where the body starts, as row indexes.

    The header is the last row of words across the table before its figures begin. It may take two rows:
    names over units, or groups over their members.
    """
    counts = [sum(map(bool, row)) for row in rows]
    for top, row in enumerate(rows[:-1]):
        if counts[top] < 2 or 2 * sum(map(is_figure, row)) > counts[top]:
            continue
        below = next((index for index in range(top + 1, len(rows)) if counts[index]), top)
        has_figures = any(is_figure(text) for later in rows[below + 1 :] for text in later)
        if has_figures and not any(map(is_figure, rows[below])):
            if below == top + 1 and _is_second_row(row, rows[below]):
                return top, top + 2
            if sum(map(_is_word, rows[below])) >= counts[top]:
                continue
        if counts[top] > 0.6 * max(counts):
            return top, top + 1
    return None


def _is_second_row(upper: list[str], lower: list[str]) -> bool:
    if any(map(_is_only_unit, lower)):
        return True
    if any(re.search("[:：]", text) for text in upper):
        return False
    members = [index for index, text in enumerate(lower) if text and not upper[index]]
    # A group spans its members. Other words over other words are details, as in 矿井 | 北矿.
    lone = [
        index
        for index, (above, text) in enumerate(zip(upper, lower, strict=True))
        if above and text not in ("", above) and index + 1 not in members
    ]
    return bool(members) and not lone


def _is_only_unit(text: str) -> bool:
    """Or a symbol with its unit, as in P/MPa."""
    remarks = remarks_in(narrow(text))
    rest = "".join(remark for remark in remarks if not is_unit(remark))
    return text.lower() not in "dghlst" and any(map(is_unit, remarks)) and len(rest) < 3 and rest.isascii()
