"""The busiest routes as bare ASGI, which the gateway calls ahead of FastAPI's routing.

That routing would cost several times what validating, predicting and recording a row do together.
"""

import time
from functools import lru_cache
from urllib.parse import parse_qsl

import orjson
from pydantic import TypeAdapter

from app.doors.runtime import Runtime
from app.doors.web.bodies import batch_of_readings, listed_rows, many_rows, one_row
from app.doors.web.calls import JSON, Answer, Call
from app.modelling.predictions.questions import question
from app.modelling.predictions.schemas import Selection
from app.monitoring.faces import readings
from app.monitoring.faces.desk import SMALL_BYTES
from app.monitoring.faces.readings import Receipt
from app.terms.validation import validated

_SELECTION = TypeAdapter(Selection)


@lru_cache(maxsize=256)
def _selection(query: bytes) -> tuple[str | None, int | None]:
    selection = validated(_SELECTION, dict(parse_qsl(query.decode("latin-1"), keep_blank_values=True)))
    return selection.method, selection.version


async def predict_one(runtime: Runtime, call: Call) -> Answer:
    caller, model_id, body, query, _ = call
    served, choice = await runtime.registry.resolve_quickly(caller.scope, model_id, *_selection(query))
    entered = await runtime.line.ask_soon(question(caller, served, choice, [one_row(served.inputs, body)]))
    return JSON, [entered.json()]


async def predict_batch(runtime: Runtime, call: Call) -> Answer:
    caller, model_id, body, query, _ = call
    served, choice = await runtime.registry.resolve_quickly(caller.scope, model_id, *_selection(query))
    async with runtime.line.turn(len(body)):
        rows = await many_rows(served.inputs, listed_rows(body))
        asked = question(caller, served, choice, rows, range(len(rows)))
        parts = await runtime.line.ask_in_slices(asked, lambda entered: entered.json(b""))
    # Each opens with a comma. They are sent one by one, as joining 10 MB would hold everyone up.
    parts[0] = b"".join((b'{"predictions":[', memoryview(parts[0])[1:]))
    parts[-1] += b"]}"
    return JSON, parts


async def take_readings(runtime: Runtime, call: Call) -> Answer:
    caller, face_id, body, _, _ = call

    def receive(here: Runtime) -> Receipt:
        return readings.receive(here.watch, caller, face_id, batch_of_readings(body, here.zone, time.time()))

    if len(body) <= SMALL_BYTES:
        receipt = await runtime.desk.receive(
            caller, face_id, batch_of_readings(body, runtime.zone, time.time())
        )
    else:  # any real batch, up to 2 MB, stays in this process: an alert must not queue behind an import
        receipt = await runtime.run(len(body) // 64, receive)
    return JSON, [orjson.dumps(receipt)]
