"""What can be wrong with a file, in English and Chinese, and the limits on its size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

MAX_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 400_000_000
MAX_ROWS = 200_000
MAX_COLUMNS = 500
MAX_CELLS = 10_000_000
MAX_PROBLEMS = 200
# Titles, headers and totals come on top of the data rows.
SPARE_ROWS = 100


@dataclass(frozen=True)
class Problem:
    sheet: str | None
    row: int | None
    """As Excel numbers it."""
    column: str | None
    """Its letter."""
    field: str | None
    message: str
    message_zh: str

    def __str__(self) -> str:
        places = {"sheet": self.sheet, "row": self.row, "column": self.column, "field": self.field}
        where = ", ".join(f"{kind} {place}" for kind, place in places.items() if place)
        return f"{where}: {self.message}" if where else self.message


class SheetError(Exception):
    """A file that cannot be read. `problems` holds the first MAX_PROBLEMS of `total`."""

    def __init__(self, problems: Sequence[Problem], total: int | None = None) -> None:
        self.problems = list(problems[:MAX_PROBLEMS])
        self.total = total or len(problems)
        more = f" (and {self.total - 1} more)" if self.total > 1 else ""
        super().__init__(f"{self.problems[0]}{more}")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problems, self.total)


class SheetTooLarge(SheetError):
    """A file past one of the limits."""


class Unreadable(Exception):
    """Why a cell or a header cannot be read. Whoever catches it knows where it is."""

    def __init__(self, message: str, message_zh: str) -> None:
        super().__init__(message, message_zh)

    def at(self, sheet: str | None, row: int | None, column: str | None, field: str | None) -> Problem:
        return Problem(sheet, row, column, field, *self.args)


def refusal(message: str, message_zh: str, sheet: str | None = None, row: int | None = None) -> SheetError:
    return SheetError([Problem(sheet, row, None, None, message, message_zh)])


def check_limit(count: int, limit: int, what: str, what_zh: str, sheet: str | None = None) -> None:
    if count > limit:
        message = f"more than {limit:,} {what}: split the file, or clear what lies outside the table"
        message_zh = f"超过 {limit:,} {what_zh}：请拆分文件，或清除表格以外的内容"
        raise SheetTooLarge([Problem(sheet, None, None, None, message, message_zh)])


def check_extent(height: int, width: int, sheet: str | None) -> None:
    check_limit(height - SPARE_ROWS, MAX_ROWS, "rows", "行", sheet)
    check_limit(width, MAX_COLUMNS, "columns", "列", sheet)
    check_limit(
        (height - SPARE_ROWS) * width, MAX_CELLS, "cells (rows × columns)", "个单元格（行×列）", sheet
    )
