"""Errors that a caller or an operator can act on. Each has a stable code, and speaks English and Chinese."""

from collections.abc import Iterable, Mapping
from typing import Any

MAX_LISTED_ERRORS = 100
FieldError = dict[str, Any]


class Problem(Exception):
    """Becomes RFC 9457 problem details over HTTP, and one message in the command."""

    def __init__(
        self, status: int, code: str, detail: str, detail_zh: str, extra: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(status, code, detail, detail_zh, extra)  # all of them, so that it pickles
        self.status, self.code, self.detail, self.detail_zh = status, code, detail, detail_zh
        self.extra = extra or {}

    def __str__(self) -> str:
        return self.detail


_KINDS_ZH = {
    "model": "模型",
    "version": "版本",
    "sample": "样本",
    "import": "导入记录",
    "prediction": "预测记录",
    "key": "密钥",
    "face": "工作面",
    "alert": "预警",
    "webhook": "推送地址",
}


def not_found(kind: str, name: object) -> Problem:
    shown = repr(name)[:100]
    return Problem(
        404, f"{kind}_not_found", f"There is no {kind} {shown}.", f"找不到{_KINDS_ZH[kind]} {shown}。"
    )


def field_error(field: str | None, message: str, message_zh: str, row: int | None = None) -> FieldError:
    return {"field": field, "row": row, "message": message, "message_zh": message_zh}


def invalid(errors: list[FieldError]) -> Problem:
    def place(error: FieldError, row: str) -> str:
        parts = [] if error["row"] is None else [row.format(error["row"])]
        return ", ".join([*parts, error["field"] or "body"])

    first, more = errors[0], len(errors) - 1
    return Problem(
        422,
        "invalid_input",
        f"{place(first, 'row {}')}: {first['message']}" + (f" (and {more} more)" if more else ""),
        f"{place(first, '第 {} 行')}：{first['message_zh']}" + (f"（另有 {more} 处）" if more else ""),
        {"errors": errors[:MAX_LISTED_ERRORS]},
    )


def too_large(limit: int) -> Problem:
    size = f"{limit // 2**20} MB"
    return Problem(413, "too_large", f"The request body is over {size}.", f"请求内容超过 {size} 的上限。")


def overloaded() -> Problem:
    return Problem(
        503, "overloaded", "Too much work is waiting. Try again shortly.", "服务繁忙，请稍后重试。"
    )


def storage_unavailable() -> Problem:
    return Problem(
        503,
        "storage_unavailable",
        "The database cannot be reached or is full, so nothing can be recorded. Try again shortly.",
        "数据库无法连接或空间已满，暂时无法记录，请稍后重试。",
    )


_MESSAGES_ZH = {
    "missing": "缺少此项",
    "extra_forbidden": "没有这个字段",
    "finite_number": "必须是有限的数",
    "float_type": "必须是数字",
    "float_parsing": "必须是数字",
    "int_type": "必须是整数",
    "int_parsing": "必须是整数",
    "bool_type": "必须是 true 或 false",
    "string_type": "必须是文本",
    "greater_than": "必须大于 {gt}",
    "greater_than_equal": "不能小于 {ge}",
    "less_than": "必须小于 {lt}",
    "less_than_equal": "不能大于 {le}",
    "literal_error": "只能是 {expected}",
    "too_short": "至少需要 {min_length} 项",
    "too_long": "最多 {max_length} 项",
    "string_too_short": "不能为空",
    "string_too_long": "最多 {max_length} 个字符",
    "string_pattern_mismatch": "含有不允许的字符",
    "json_invalid": "不是有效的 JSON",
}
_ENVELOPES = ("body", "query", "path", "header")
_LISTS = ("rows", "samples", "readings")


def field_errors(errors: Iterable[Mapping[str, Any]], first_row: int = 0) -> list[FieldError]:
    """pydantic's errors as field and row. The input is never echoed: it may be NaN, or huge."""
    listed = []
    for error in errors:
        path, row = list(error["loc"]), None
        if path and path[0] in _ENVELOPES and (len(path) > 1 or path[0] == "body"):
            path.pop(0)
        if error["type"] == "json_invalid":
            path = []
        if len(path) > 1 and path[0] in _LISTS and isinstance(path[1], int):
            path.pop(0)
        if path and isinstance(path[0], int):
            row = first_row + path.pop(0)
        if len(path) > 1 and path[0] in ("features", "factors") and isinstance(path[1], str):
            path.pop(0)
        message = error["msg"].removeprefix("Value error, ")
        if error["type"] == "extra_forbidden":
            message = "Unknown field"
        template = _MESSAGES_ZH.get(error["type"])
        chinese = template.format(**error.get("ctx", {})) if template else f"取值无效（{message}）"
        listed.append(field_error(".".join(map(str, path))[:200] or None, message, chinese, row))
    return listed
