"""Predictions as tables: a ledger with its answers, and an export of the record."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from app.doors.runtime import Runtime
from app.modelling.predictions import history
from app.modelling.predictions.answers import Answer, not_trained
from app.modelling.predictions.schemas import Selection
from app.modelling.predictions.service import predict, resolve
from app.modelling.samples.files import LedgerFile, limit_export, read
from app.platform.database import to_json
from app.sheets.writer import FileFormat, write_table
from app.terms.definition import Target
from app.terms.messages import Language

COLOURS_ZH = {
    "none": "无预警",
    "blue": "蓝色",
    "unassessed": "未评估",
    "yellow": "黄色",
    "orange": "橙色",
    "red": "红色",
}
_HEADERS_ZH = {
    "label": "预测等级",
    "value": "预测值",
    "interval_low": "区间下限",
    "interval_high": "区间上限",
    "hazard": "危险概率",
    "warning": "预警级别",
    "alarm": "是否报警",
    "exceeded_checks": "超限指标",
    "flags": "提示",
    "version": "模型版本",
    "method": "方法",
    "prediction_id": "预测编号",
    "time": "时间",
    "model": "模型",
    "face": "工作面",
    "caller": "调用方",
    "features": "输入",
}
Columns = dict[str, Callable[[Answer], Any]]


def _verdict_columns(language: Language) -> Columns:
    return {
        "warning": lambda one: COLOURS_ZH[one["warning"]] if language == "zh" else one["warning"],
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
    "interval_low": lambda one: one.get("interval", [None])[0],
    "interval_high": lambda one: one.get("interval", [None])[-1],
}


def _level_columns(target: Target, language: Language) -> Columns:
    def share(level: str) -> Callable[[Answer], float]:
        return lambda one: round(float(one["probabilities"][level]), 6)

    shown = {level: target.choice_zh(level) if language == "zh" else level for level in target.levels}
    return {"label": lambda one: shown[one["label"]]} | {
        f"P({shown[level]})": share(level) for level in shown
    }


def _headers(columns: Iterable[str], language: Language) -> list[str]:
    return [_HEADERS_ZH.get(name, name) if language == "zh" else name for name in columns]


def predict_ledger(
    runtime: Runtime,
    caller: str,
    model_id: str,
    file: LedgerFile,
    selection: Selection,
    kind: FileFormat,
    language: Language,
) -> bytes:
    served, choice = resolve(runtime, model_id, selection.method, selection.version)
    ledger = read(runtime, file, served.definition, outcomes=False, extra=served.inputs.check_factors)
    rows = [row.features for row in ledger.rows]
    if choice is None:
        raise not_trained(served, rows, [row.number for row in ledger.rows])
    target = served.definition.target
    columns = (_level_columns(target, language) if target.levels else _NUMBER_COLUMNS) | _verdict_columns(
        language
    )
    added = [
        f"{name} (Seamwatch)" if name in ledger.headers else name for name in _headers(columns, language)
    ]
    answers = predict(runtime, choice, caller, rows)
    table = (
        [*row.cells, *(cell(one) for cell in columns.values())]
        for row, one in zip(ledger.rows, answers, strict=True)
    )
    return write_table([*ledger.headers, *added], table, kind)


def export(runtime: Runtime, wanted: history.Filter, kind: FileFormat, language: Language) -> bytes:
    limit_export(history.total(runtime.database, wanted))
    zone = runtime.settings.timezone
    columns: Columns = {
        "time": lambda one: datetime.fromtimestamp(one["time"], zone).isoformat(" ", "seconds"),
        "model": lambda one: one["model"],
        "face": lambda one: one["face"],
        "caller": lambda one: one["caller"],
        "label": lambda one: one.get("label"),
        "hazard": lambda one: one.get("hazard"),
        **_NUMBER_COLUMNS,
        **_verdict_columns(language),
        "features": lambda one: to_json(one["features"]),
    }
    table = (
        [cell(one) for cell in columns.values()] for one in history.newest_first(runtime.database, wanted)
    )
    return write_table(_headers(columns, language), table, kind)
