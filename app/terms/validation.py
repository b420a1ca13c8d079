"""Validates with pydantic, and tells what it finds in the catalogue's words."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from app.terms.errors import FieldError, Invalid, field_error, invalid
from app.terms.messages import Message, catalogue, say

Valid = TypeVar("Valid")
_ENVELOPES = ("body", "query", "path", "header")
_LISTS = ("rows", "samples", "readings")


def validated(adapter: TypeAdapter[Valid], value: object) -> Valid:
    try:
        valid: Valid = adapter.validator.validate_python(value)
    except ValidationError as error:
        raise invalid(errors_of(error)) from None
    return valid


def errors_of(error: ValidationError, first_row: int = 0) -> list[FieldError]:
    """The input is never echoed: it may be NaN, or huge."""
    return field_errors(error.errors(include_input=False, include_url=False), first_row)


def field_errors(errors: Iterable[Mapping[str, Any]], first_row: int = 0) -> list[FieldError]:
    listed = []
    for error in errors:
        field, row = (None, None) if error["type"] == "json_invalid" else _place(list(error["loc"]))
        listed.append(field_error(field, _message(error), None if row is None else first_row + row))
    return listed


def _place(path: list[Any]) -> tuple[str | None, int | None]:
    """The field and row, without the wrappers around them."""
    row = None
    if path and path[0] in _ENVELOPES and (len(path) > 1 or path[0] == "body"):
        path.pop(0)
    if len(path) > 1 and path[0] in _LISTS and isinstance(path[1], int):
        path.pop(0)
    if path and isinstance(path[0], int):
        row = path.pop(0)
    if len(path) > 1 and path[0] in ("features", "factors") and isinstance(path[1], str):
        path.pop(0)
    return ".".join(map(str, path))[:200] or None, row


def _message(error: Mapping[str, Any]) -> Message:
    context = error.get("ctx", {})
    if isinstance(cause := context.get("error"), Invalid):
        return cause.message
    name = f"invalid_type.{error['type'].replace('_parsing', '_type')}"
    if name not in catalogue():
        return say("invalid.other", reason=error["msg"].removeprefix("Value error, "))
    return say(name, **{key: f"{one:.15g}" if type(one) is float else one for key, one in context.items()})
