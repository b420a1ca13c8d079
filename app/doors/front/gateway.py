"""What every request passes: an id, the key and its scope, the size limit, a log line and the metrics."""

import asyncio
import re
import secrets
from itertools import count
from time import perf_counter

from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.access.callers import unauthorized
from app.doors.front.routes import PATH, ROUTES
from app.doors.runtime import Runtime
from app.doors.web.authentication import identify, named_mine, narrowed
from app.doors.web.bodies import body_limit
from app.doors.web.calls import Call
from app.doors.web.problems import problem_response
from app.platform.logs import log
from app.platform.metrics import count_request
from app.terms.errors import too_large

_KEYED = re.compile(r"/api/|/metrics|/v2/models/")
_METHODS = frozenset(("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"))
_MAY_BE_A_KEY = re.compile(r"(?<=/keys/)(?!\d{1,10}$).+|sw_[\w-]{20,}", re.DOTALL)
_CALLERS_ID = re.compile(rb"[\w.-]{1,64}")


class Gateway:
    def __init__(self, app: ASGIApp, runtime: Runtime) -> None:
        self.app, self.runtime = app, runtime
        self._ids = count(secrets.randbits(63))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, path, headers = perf_counter(), scope["path"], dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if request_id is None or not _CALLERS_ID.fullmatch(request_id):
            request_id = b"%016x" % next(self._ids)
        found, posted, status = PATH.fullmatch(path), scope["method"] == "POST", 0
        bare = ROUTES.get((found[1], found[3])) if found and (posted or found[3] != "readings") else None

        async def reply(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                added = (b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")
                message["headers"] = [*message.get("headers", ()), *added]
            await send(message)

        try:
            if bare or _KEYED.match(path):
                scope["caller"] = caller = await identify(self.runtime.keyring, headers)
                if caller is None:
                    raise unauthorized()
                if scope["query_string"] and (mine := named_mine(scope["query_string"])):
                    scope["caller"] = await narrowed(self.runtime.keyring, caller, mine)
            limit = body_limit(path)
            if int(headers.get(b"content-length", 0)) > limit:
                raise too_large(limit)
            if not (found and bare):
                await RequestBodyLimitMiddleware(self.app, limit)(scope, receive, reply)
            elif not posted:
                raise HTTPException(405, headers={"Allow": "POST"})
            else:
                scope["caller"].require("monitor")
                body = await _read(receive, limit)
                call = Call(scope["caller"], found[2], body, scope["query_string"], headers)
                own, parts = await bare[1](self.runtime, call)
                sent = [
                    *own,
                    (b"content-length", b"%d" % sum(map(len, parts))),
                    (b"x-request-id", request_id),
                ]
                await send({"type": "http.response.start", "status": (status := 200), "headers": sent})
                for part in parts[:-1]:
                    await send({"type": "http.response.body", "body": part, "more_body": True})
                    await asyncio.sleep(0)
                await send({"type": "http.response.body", "body": parts[-1]})
        except ClientDisconnect:
            status = 499
        except Exception as error:
            if not status:  # otherwise FastAPI has answered and logged it, and raises it only to tell us
                await problem_response(error, path)(scope, receive, reply)
        seconds = perf_counter() - started
        method = scope["method"] if scope["method"] in _METHODS else "other"
        count_request(bare[0] if bare else _route_of(scope), method, status, seconds)
        # An answered prediction or batch is stored, and a passed health check is no news.
        if status != 200 or not (bare or path.startswith("/health/")):
            caller = scope.get("caller")
            fields = {
                "request_id": self._without_keys(request_id.decode()),
                "method": method,
                "path": self._without_keys(path)[:200],
                "status": status,
            }
            fields |= {"ms": round(seconds * 1000, 1), "caller": caller and caller.name}
            log.info("request", extra={"fields": fields})
        return None

    def _without_keys(self, text: str) -> str:
        """People put a key where its id belongs, or in the wrong field of their client."""
        if configured := self.runtime.settings.admin_key:
            text = text.replace(configured.get_secret_value(), "[hidden]")
        return _MAY_BE_A_KEY.sub("[hidden]", text)


def _route_of(scope: Scope) -> str:
    """The path's pattern, so that callers cannot mint new series."""
    if (pattern := getattr(scope.get("route"), "path", None)) is None:
        return "other"
    return f"/api/v1{pattern}" if scope["path"].startswith("/api/v1/") else str(pattern)


async def _read(receive: Receive, limit: int) -> bytes:
    chunks, size = [], 0
    while True:
        message = await receive()
        if message["type"] != "http.request":
            raise ClientDisconnect
        chunks.append(message["body"])
        if (size := size + len(chunks[-1])) > limit:
            raise too_large(limit)
        if not message.get("more_body"):
            return b"".join(chunks)
