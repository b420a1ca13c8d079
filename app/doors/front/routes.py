"""The routes that the gateway calls itself, ahead of FastAPI's routing."""

import re
from collections.abc import Awaitable, Callable

from app.doors.api import bare
from app.doors.inference_protocol import service as inference
from app.doors.runtime import Runtime
from app.doors.web.calls import Answer, Call

Handler = Callable[[Runtime, Call], Awaitable[Answer]]
PATH = re.compile(
    r"(/api/v1/models|/api/v1/faces|/v2/models)/([A-Za-z0-9][A-Za-z0-9_.-]{0,63})"
    r"/(predict|predict/batch|readings|infer)"
)
_HANDLERS: dict[tuple[str, str], Handler] = {
    ("/api/v1/models", "predict"): bare.predict_one,
    ("/api/v1/models", "predict/batch"): bare.predict_batch,
    ("/api/v1/faces", "readings"): bare.take_readings,
    ("/v2/models", "infer"): inference.infer,
}
ROUTES = {ends: ("/{id}/".join(ends), handler) for ends, handler in _HANDLERS.items()}
"""By what stands before and after the id: the route's pattern, and its handler."""
