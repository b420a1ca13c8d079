"""Errors that a caller or an operator can act on. Each has a stable code, and speaks English and Chinese."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from app.terms.messages import Message, say

MAX_LISTED_ERRORS = 100


class FieldError(TypedDict):
    field: str | None
    row: Annotated[
        int | None,
        Field(description="In JSON, the place in the list, from 0. In a file, as Excel numbers it."),
    ]
    message: str
    message_zh: str


class Problem(Exception):
    """Becomes RFC 9457 problem details over HTTP, and one message in the command."""

    def __init__(
        self, status: int, code: str, message: Message, extra: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(status, code, message, extra)  # all of them, so that it pickles
        self.status, self.code, self.message, self.extra = status, code, message, extra or {}

    def __str__(self) -> str:
        return self.message.en


class Invalid(ValueError):
    """What a validator raises, so that its reason reaches the caller in both languages."""

    def __init__(self, message: Message) -> None:
        super().__init__(message)
        self.message = message

    def __str__(self) -> str:
        return self.message.en


def not_found(thing: str, name: object) -> Problem:
    message = say("error.not_found", thing=say(f"thing.{thing}"), name=repr(name)[:100])
    return Problem(404, f"{thing}_not_found", message)


def conflict(code: str, /, **blanks: object) -> Problem:
    return Problem(409, code, say(f"error.{code}", **blanks))


def field_error(field: str | None, message: Message, row: int | None = None) -> FieldError:
    return {"field": field, "row": row, "message": message.en, "message_zh": message.zh}


def invalid(errors: list[FieldError]) -> Problem:
    first, more = errors[0], len(errors) - 1
    field = first["field"] or "body"
    summary = say(
        "invalid.first_of_many" if more else "invalid.first",
        place=field if first["row"] is None else say("invalid.in_row", row=first["row"], field=field),
        message=Message(first["message"], first["message_zh"]),
        more=more,
    )
    return Problem(422, "invalid_input", summary, {"errors": errors[:MAX_LISTED_ERRORS]})


def invalid_field(field: str | None, message: Message) -> Problem:
    return invalid([field_error(field, message)])


def too_large(limit: int) -> Problem:
    return Problem(413, "too_large", say("error.too_large", megabytes=limit // 2**20))


def overloaded() -> Problem:
    return Problem(503, "overloaded", say("error.overloaded"))


def storage_unavailable() -> Problem:
    return Problem(503, "storage_unavailable", say("error.storage_unavailable"))
