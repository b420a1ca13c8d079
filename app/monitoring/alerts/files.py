"""Alerts as a table."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from app.doors.runtime import Runtime
from app.modelling.predictions.files import COLOURS_ZH
from app.modelling.samples.files import limit_export
from app.monitoring.alerts import service
from app.sheets.writer import FileFormat, write_table
from app.terms.messages import Language

_HEADERS = {
    "id": "预警编号",
    "face": "工作面编号",
    "face_name": "工作面",
    "cause": "原因代码",
    "message": "原因",
    "warning": "预警级别",
    "peak": "最高级别",
    "state": "状态",
    "raised_at": "发出时间",
    "acknowledged_at": "确认时间",
    "acknowledged_by": "确认人",
    "actions": "处置措施",
    "cleared_at": "解除时间",
    "closed_at": "关闭时间",
    "closed_by": "关闭人",
}
_WORDS_ZH = COLOURS_ZH | {"open": "待确认", "acknowledged": "已确认", "closed": "已关闭"}


def export(runtime: Runtime, wanted: service.Filter, kind: FileFormat, language: Language) -> bytes:
    limit_export(service.total(runtime.database, wanted))
    chinese, zone = language == "zh", runtime.settings.timezone

    def local(moment: float) -> str:
        return datetime.fromtimestamp(moment, zone).isoformat(" ", "seconds")

    def table() -> Iterator[list[Any]]:
        for alert, taken in service.with_peoples_steps(runtime.database, wanted):
            for step in reversed(taken):  # the first acknowledgement is the one that counts
                alert |= {f"{step.event}_at": step.time, f"{step.event}_by": step.caller}
            alert["actions"] = "\n".join(
                f"{local(step.time)} {step.caller}: {said}"
                for step in taken
                if (said := " ".join(filter(None, (step.action, step.note))))
            )
            alert |= {
                name: local(alert[name]) for name in _HEADERS if name.endswith("_at") and alert.get(name)
            }
            if chinese:
                alert |= {name: _WORDS_ZH[alert[name]] for name in ("warning", "peak", "state")}
                alert["message"] = alert["message_zh"]
            yield [alert.get(name) for name in _HEADERS]

    return write_table(list(_HEADERS.values() if chinese else _HEADERS), table(), kind)
