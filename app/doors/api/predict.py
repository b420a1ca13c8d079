"""`predict` and `predict/batch` as bare ASGI, which the gateway calls ahead of FastAPI's routing.

That routing would cost several times what validating, predicting and recording a row do together.
"""

import asyncio
import re
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl

from pydantic import TypeAdapter, ValidationError

from app.doors.runtime import Runtime
from app.modelling.catalog.inputs import BATCH_ENVELOPE, Inputs, parse_json, validated, without_gaps
from app.modelling.predictions.answers import not_trained
from app.modelling.predictions.schemas import Selection
from app.modelling.predictions.service import resolve_quickly
from app.terms.definition import Factors
from app.terms.errors import MAX_LISTED_ERRORS, FieldError, field_errors, invalid

PATH = re.compile(r"/api/v1/models/([A-Za-z0-9][A-Za-z0-9_.-]{0,63})/predict(/batch)?")
_SELECTION = TypeAdapter(Selection)
_VALIDATED_AT_ONCE = 500


@lru_cache(maxsize=256)
def _selection(query: bytes) -> tuple[str | None, int | None]:
    selection = validated(_SELECTION, dict(parse_qsl(query.decode("latin-1"), keep_blank_values=True)))
    return selection.method, selection.version


def one_row(inputs: Inputs, body: bytes) -> Factors:
    row: Factors = validated(inputs.single, parse_json(body))["features"]
    return without_gaps(row) if inputs.has_optional else row


async def many_rows(inputs: Inputs, sent: list[Any]) -> list[Factors]:
    """Validates a part a turn of the event loop, so that a large batch holds nobody up."""
    rows: list[Factors] = []
    errors: list[FieldError] = []
    for start in range(0, len(sent), _VALIDATED_AT_ONCE):
        if start:
            await asyncio.sleep(0)
        try:
            part = inputs.rows.validator.validate_python(sent[start : start + _VALIDATED_AT_ONCE])
            rows += map(without_gaps, part) if inputs.has_optional else part
        except ValidationError as error:
            errors += field_errors(error.errors(include_input=False, include_url=False), start)
            if len(errors) >= MAX_LISTED_ERRORS:
                break
    if errors:
        raise invalid(errors)
    return rows


async def predict_one(runtime: Runtime, caller: str, model_id: str, query: bytes, body: bytes) -> list[bytes]:
    served, choice = await resolve_quickly(runtime, model_id, *_selection(query))
    rows = [one_row(served.inputs, body)]
    if choice is None:
        raise not_trained(served, rows)
    return [(await runtime.line.submit(choice, caller, rows))[1:-1]]


async def predict_batch(
    runtime: Runtime, caller: str, model_id: str, query: bytes, body: bytes
) -> list[bytes]:
    served, choice = await resolve_quickly(runtime, model_id, *_selection(query))
    async with runtime.line.turn(len(body)):
        rows = await many_rows(served.inputs, validated(BATCH_ENVELOPE, parse_json(body))["rows"])
        if choice is None:
            raise not_trained(served, rows, range(len(rows)))
        parts = await runtime.line.predict(choice, caller, rows)
    # Each is an array of its own. They are sent one by one, as joining 10 MB would hold everyone up.
    for place, part in enumerate(parts):
        parts[place] = (b"," if place else b'{"predictions":[') + part[1:-1]
    parts[-1] += b"]}"
    return parts
