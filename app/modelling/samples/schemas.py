from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from app.terms.definition import Factors, Value


class Judgement(BaseModel):
    id: int
    status: Literal["accepted", "redundant", "retired"]
    similarity: float | None = Field(
        description="From 0 to 1. null in a first training set, which is not filtered."
    )
    nearest: int | None = Field(
        description="The mine's most similar accepted sample: a redundant sample's twin."
    )


class Admitted(Judgement):
    repeated: bool = Field(False, description="Its `external_id` was known, and this is the stored sample.")
    differs: bool = Field(False, description="The stored sample has other values. Retire it to replace it.")


class Admission(BaseModel):
    accepted: int
    redundant: int
    repeated: int
    results: list[Admitted]


class Sample(Judgement):
    mine: str
    features: Factors
    outcome: Value
    observed_at: datetime | None
    external_id: str | None
    caller: str
    created_at: datetime
    retired_at: datetime | None
    retired_by_hand: bool = Field(description="No import brings such a sample back. It can be restored.")
    ledger: str | None
    import_id: int | None
    sheet_row: int | None


class ImportedRow(Judgement):
    row: int
    features: Factors
    outcome: Value


class Difference(BaseModel):
    field: str
    stored: Value | None
    file: Value | None


class ChangedRow(BaseModel):
    row: int
    sample: int
    differences: list[Difference]


class RemovedRow(BaseModel):
    sample: int
    features: Factors
    outcome: Value


class ImportReport(BaseModel):
    """Its lists of rows stop at 1,000; its counts are whole."""

    dry_run: bool
    import_id: int | None = Field(description="For undoing it. null if nothing changed.")
    sheet: str | None
    sheets: list[str]
    encoding: str | None = Field(description="What a text file was read as. null for a workbook.")
    ledger: str
    new_ledger: bool
    resembles: list[str] = Field(
        description="Other ledgers that the file mostly holds. Compared too, unless a named one is replaced."
    )
    columns: list[dict[str, Any]] = Field(
        description="How each column was read. `read_as: null` was ignored."
    )
    rows: int
    accepted: int
    redundant: int
    known: int = Field(description="Rows that the store has already.")
    retired: int = Field(description="Of the known rows, those whose samples were retired by hand.")
    changed: int = Field(description="Rows that differ from the sample they gave. See `replace_changed`.")
    changed_rows: list[ChangedRow]
    removed: int = Field(description="The ledger's samples that the file lacks. See `replace_changed`.")
    removed_rows: list[RemovedRow]
    skipped: list[dict[str, Any]] = Field(
        description="Titles, totals and the like, and rows with no outcome."
    )
    results: list[ImportedRow]


class Import(BaseModel):
    id: int
    mine: str
    ledger: str
    file_name: str
    sheet: str | None
    accepted: int
    redundant: int
    caller: str
    created_at: datetime
    undone_at: datetime | None
