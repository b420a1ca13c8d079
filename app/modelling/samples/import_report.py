"""The parts of an import's report."""

from typing import Any

from app.modelling.samples import admission
from app.modelling.samples.matching import Case, Comparison
from app.sheets.ledger import Ledger

LISTED_ROWS = 1000


def of_file(ledger: Ledger) -> dict[str, Any]:
    return {
        "sheet": ledger.sheet,
        "sheets": ledger.sheets,
        "encoding": ledger.encoding,
        "columns": ledger.columns,
        "rows": len(ledger.rows),
        "skipped": ledger.skipped[:LISTED_ROWS],
    }


def of_comparison(compared: Comparison, features: list[str], rows: int) -> dict[str, Any]:
    return {
        "ledger": compared.ledger,
        "new_ledger": compared.is_new,
        "resembles": compared.resembles,
        "known": rows - len(compared.added) - len(compared.changed),
        "retired": compared.retired_by_hand,
        "changed": len(compared.changed),
        "changed_rows": [
            {"row": row.number, "sample": sample.number, "differences": _differences(row, sample, features)}
            for row, sample in list(compared.changed.items())[:LISTED_ROWS]
        ],
        "removed": len(compared.gone),
        "removed_rows": [
            {
                "sample": sample.number,
                "features": {f: v for f, v in zip(features, sample.values, strict=False) if v is not None},
                "outcome": sample.values[-1],
            }
            for sample in compared.gone[:LISTED_ROWS]
        ],
    }


def _differences(row: Case, sample: Case, features: list[str]) -> list[dict[str, Any]]:
    names = [*features, "outcome", "observed_at", "external_id"]
    now, before = ((*case.values, case.moment, case.external_id) for case in (row, sample))
    return [
        {"field": name, "stored": old, "file": new}
        for name, new, old in zip(names, now, before, strict=True)
        if new != old
    ]


def of_new_samples(new: list[admission.NewSample], judged: list[admission.Judged]) -> dict[str, Any]:
    results = [
        {"row": sample.sheet_row, "features": sample.features, "outcome": sample.outcome, **verdict._asdict()}
        for sample, verdict in zip(new[:LISTED_ROWS], judged, strict=False)
    ]
    return {**admission.counts(judged), "results": results}
