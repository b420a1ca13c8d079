"""Files as the service gets them, and their faults as its refusals."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from app.sheets.draft import draft_definition
from app.sheets.errors import SheetError, SheetTooLarge
from app.sheets.ledger import Ledger, read_ledger
from app.sheets.outline import outline
from app.sheets.writer import FileFormat
from app.terms.definition import Definition, Feature
from app.terms.errors import Problem, field_error
from app.terms.messages import Language, say

MAX_EXPORTED_ROWS = 1_000_000


class Presentation(NamedTuple):
    """How a table is written."""

    format: FileFormat
    language: Language
    zone: ZoneInfo


@dataclass(frozen=True)
class LedgerFile:
    name: str
    data: bytes
    sheet: str | None = None
    mapping: dict[str, str] | None = None
    encoding: str | None = None

    @property
    def format(self) -> FileFormat:
        """What an answer to it is written as."""
        return "xlsx" if self.name.lower().endswith((".xlsx", ".xls")) else "csv"

    def read(
        self, definition: Definition, zone: ZoneInfo, outcomes: bool, extra: Sequence[Feature] = ()
    ) -> Ledger:
        with self._refusing():
            return read_ledger(
                self.data,
                definition,
                outcomes=outcomes,
                sheet=self.sheet,
                mapping=self.mapping,
                encoding=self.encoding,
                zone=zone,
                extra=extra,
            )

    def draft(self, model_id: str, target: str | None, known: Sequence[Feature]) -> dict[str, Any]:
        with self._refusing():
            return draft_definition(self.data, model_id, self.sheet, target, self.encoding, known=known)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except SheetError as error:
            if isinstance(error, SheetTooLarge):
                raise unreadable(error) from None
            raise unreadable(error, outline(self.data, self.sheet, self.encoding)) from None


def unreadable(error: SheetError, choices: dict[str, Any] | None = None) -> Problem:
    message = say("error.unreadable_file", why=error.message)
    errors = [
        {"sheet": fault.sheet, "column": fault.column, **field_error(fault.field, fault.message, fault.row)}
        for fault in error.faults
    ]
    status, code = (413, "too_large") if isinstance(error, SheetTooLarge) else (422, "unreadable_file")
    return Problem(status, code, message, {"errors": errors} | (choices or {}))


def limit_export(count: int) -> None:
    if count > MAX_EXPORTED_ROWS:
        raise Problem(422, "too_many_rows", say("error.too_many_rows", count=count, limit=MAX_EXPORTED_ROWS))
