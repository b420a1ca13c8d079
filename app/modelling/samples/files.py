"""Ledgers in and out: where `app.sheets` meets the service."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

from app.doors.runtime import Runtime
from app.modelling.catalog import rows
from app.modelling.samples.stores import LIVE, outcome_of
from app.modelling.samples.tables import samples
from app.sheets.draft import draft_definition, outline
from app.sheets.errors import SheetError, SheetTooLarge
from app.sheets.ledger import Ledger, read_ledger
from app.sheets.writer import FileFormat, sample_table, template, write_table
from app.terms.definition import Definition, Feature
from app.terms.errors import Problem
from app.terms.messages import Language

MAX_EXPORTED_ROWS = 1_000_000


@dataclass(frozen=True)
class LedgerFile:
    name: str
    data: bytes
    sheet: str | None = None
    mapping: dict[str, str] | None = None

    @property
    def kind(self) -> FileFormat:
        """What an answer to it is written as."""
        return "xlsx" if self.name.lower().endswith((".xlsx", ".xls")) else "csv"


@contextmanager
def _as_problem(data: bytes, sheet: str | None) -> Iterator[None]:
    try:
        yield
    except SheetError as error:
        status, code = (413, "too_large") if isinstance(error, SheetTooLarge) else (422, "unreadable_file")
        raise Problem(
            status,
            code,
            f"The file cannot be read, and nothing was stored: {error}",
            f"文件无法读取，未保存任何数据（共 {error.total} 处问题）：{error.problems[0].message_zh}",
            {"errors": [asdict(problem) for problem in error.problems]}
            | (outline(data, sheet) if status == 422 else {}),
        ) from None


def read(
    runtime: Runtime, file: LedgerFile, definition: Definition, outcomes: bool, extra: Sequence[Feature] = ()
) -> Ledger:
    zone = runtime.settings.timezone
    with _as_problem(file.data, file.sheet):
        return read_ledger(
            file.data,
            definition,
            outcomes=outcomes,
            sheet=file.sheet,
            mapping=file.mapping,
            zone=zone,
            extra=extra,
        )


def draft(_: Runtime, data: bytes, model_id: str, sheet: str | None, target: str | None) -> dict[str, Any]:
    with _as_problem(data, sheet):
        return draft_definition(data, model_id, sheet, target)


def empty_ledger(runtime: Runtime, model_id: str, kind: FileFormat, language: Language) -> bytes:
    return template(runtime.registry.read(model_id).definition, kind, language)


def limit_export(count: int) -> None:
    if count > MAX_EXPORTED_ROWS:
        raise Problem(
            422,
            "too_many_rows",
            f"That is {count:,} rows, and a file holds {MAX_EXPORTED_ROWS:,}. Ask for fewer.",
            f"共 {count:,} 行，超过单个文件 {MAX_EXPORTED_ROWS:,} 行的上限。请缩小范围。",
        )


def export(runtime: Runtime, model_id: str, kind: FileFormat, language: Language) -> bytes:
    with runtime.database.read() as connection:
        model = rows.find(connection, model_id)
        limit_export(model.accepted + model.redundant)
        query = samples.select().where(samples.c.model_key == model.key, LIVE).order_by(samples.c.id)
        live = (
            {
                "id": row.id,
                "features": row.features,
                "outcome": outcome_of(row),
                "status": row.status,
                "external_id": row.external_id,
                "observed_at": None
                if row.observed_at is None
                else datetime.fromtimestamp(row.observed_at, UTC),
            }
            for row in connection.execute(query)
        )
        table = sample_table(rows.definition_of(model), live, language, runtime.settings.timezone)
    return write_table(*table, kind)
