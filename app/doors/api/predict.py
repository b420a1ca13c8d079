"""`predict` and `predict/batch` as bare ASGI, which the gateway calls ahead of FastAPI's routing.

That routing would cost several times what validating, predicting and recording a row do together.
"""

import re
from functools import lru_cache
from urllib.parse import parse_qsl

from pydantic import TypeAdapter

from app.access.callers import Caller
from app.doors.runtime import Runtime
from app.doors.web.bodies import listed_under, many_rows, one_row
from app.modelling.predictions.questions import question
from app.modelling.predictions.schemas import Selection
from app.terms.validation import validated

PATH = re.compile(r"/api/v1/models/([A-Za-z0-9][A-Za-z0-9_.-]{0,63})/predict(/batch)?")
_SELECTION = TypeAdapter(Selection)


@lru_cache(maxsize=256)
def _selection(query: bytes) -> tuple[str | None, int | None]:
    selection = validated(_SELECTION, dict(parse_qsl(query.decode("latin-1"), keep_blank_values=True)))
    return selection.method, selection.version


async def predict_one(
    runtime: Runtime, caller: Caller, model_id: str, query: bytes, body: bytes
) -> list[bytes]:
    served, choice = await runtime.registry.resolve_quickly(caller.scope, model_id, *_selection(query))
    array = await runtime.line.ask_soon(question(caller, served, choice, [one_row(served.inputs, body)]))
    return [array[1:-1]]


async def predict_batch(
    runtime: Runtime, caller: Caller, model_id: str, query: bytes, body: bytes
) -> list[bytes]:
    served, choice = await runtime.registry.resolve_quickly(caller.scope, model_id, *_selection(query))
    async with runtime.line.turn(len(body)):
        rows = await many_rows(served.inputs, listed_under("rows", body))
        parts = await runtime.line.ask_in_slices(question(caller, served, choice, rows, range(len(rows))))
    # Each is an array of its own. They are sent one by one, as joining 10 MB would hold everyone up.
    for place, part in enumerate(parts):
        parts[place] = (b"," if place else b'{"predictions":[') + part[1:-1]
    parts[-1] += b"]}"
    return parts
