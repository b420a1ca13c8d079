"""Predictions as tables: a ledger with its answers, and an export of the record."""

from collections.abc import Callable, Iterable
from typing import Any

from app.access.callers import Caller
from app.modelling.predictions import history
from app.modelling.predictions.line import Line
from app.modelling.predictions.questions import question
from app.modelling.predictions.schemas import Prediction, RecordedPrediction, Selection
from app.modelling.training.registry import Registry
from app.platform.database import Database, to_json
from app.sheets.files import LedgerFile, Presentation, limit_export
from app.sheets.writer import write_table
from app.terms.definition import Target
from app.terms.messages import Language, say
from app.terms.times import local_time

Columns = dict[str, Callable[[Prediction], Any]]


def _verdict_columns(language: Language) -> Columns:
    return {
        "warning": lambda one: say(f"colour.{one['warning']}").to(language),
        "alarm": lambda one: one["alarm"],
        "exceeded_checks": lambda one: " ".join(
            check["rule"] for check in one["checks"] if check["exceeded"]
        ),
        "flags": lambda one: " ".join(one["flags"]),
        "version": lambda one: one["version"],
        "method": lambda one: one["method"],
        "prediction_id": lambda one: one["id"],
    }


_NUMBER_COLUMNS: Columns = {
    "value": lambda one: one.get("value"),
    "interval_low": lambda one: one["interval"][0] if "interval" in one else None,
    "interval_high": lambda one: one["interval"][1] if "interval" in one else None,
}


def _level_columns(target: Target, language: Language) -> Columns:
    def share(level: str) -> Callable[[Prediction], float]:
        return lambda one: round(float(one["probabilities"][level]), 6)

    shown = {level: target.choice_zh(level) if language == "zh" else level for level in target.levels}
    return {"label": lambda one: shown[one["label"]]} | {
        f"P({shown[level]})": share(level) for level in shown
    }


def _headers(columns: Iterable[str], language: Language) -> list[str]:
    return [name if name.startswith("P(") else say(f"header.{name}").to(language) for name in columns]


def predict_ledger(
    registry: Registry,
    line: Line,
    caller: Caller,
    model_id: str,
    file: LedgerFile,
    selection: Selection,
    output: Presentation,
) -> bytes:
    served, choice = registry.resolve(caller.scope, model_id, selection.method, selection.version)
    ledger = file.read(served.definition, output.zone, outcomes=False, extra=served.inputs.check_factors)
    rows, numbers = [row.features for row in ledger.rows], [row.number for row in ledger.rows]
    predictions = line.ask(question(caller, served, choice, rows, numbers))
    target, language = served.definition.target, output.language
    columns = _level_columns(target, language) if target.levels else _NUMBER_COLUMNS
    columns = columns | _verdict_columns(language)
    added = [
        f"{name} (Seamwatch)" if name in ledger.headers else name for name in _headers(columns, language)
    ]
    table = (
        [*row.cells, *(cell(one) for cell in columns.values())]
        for row, one in zip(ledger.rows, predictions, strict=True)
    )
    return write_table([*ledger.headers, *added], table, output.format)


def export(database: Database, wanted: history.PredictionFilter, output: Presentation) -> bytes:
    limit_export(history.total(database, wanted))
    columns: dict[str, Callable[[RecordedPrediction], Any]] = {
        "time": lambda one: local_time(one["time"], output.zone),
        "model": lambda one: one["model"],
        "face": lambda one: one["face"],
        "caller": lambda one: one["caller"],
        "label": lambda one: one.get("label"),
        "hazard": lambda one: one.get("hazard"),
        **_NUMBER_COLUMNS,
        **_verdict_columns(output.language),
        "features": lambda one: to_json(one["features"]),
        "mine": lambda one: one["mine"],
    }
    table = ([cell(one) for cell in columns.values()] for one in history.newest_first(database, wanted))
    return write_table(_headers(columns, output.language), table, output.format)
