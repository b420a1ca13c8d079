"""A request and its answer, for the handlers that do without FastAPI."""

from collections.abc import Sequence
from typing import NamedTuple

from fastapi import Request, Response

from app.access.callers import Caller

JSON = ((b"content-type", b"application/json"),)


class Call(NamedTuple):
    caller: Caller
    id: str
    body: bytes
    query: bytes
    headers: dict[bytes, bytes]


Answer = tuple[Sequence[tuple[bytes, bytes]], list[bytes]]
"""Its headers, and its body in parts."""


async def call_of(request: Request, caller: Caller, id: str) -> Call:
    return Call(
        caller, id, await request.body(), request.scope["query_string"], dict(request.scope["headers"])
    )


def as_response(answer: Answer) -> Response:
    headers, parts = answer
    return Response(b"".join(parts), headers={name.decode(): value.decode() for name, value in headers})
