"""uvicorn's HTTP connection, with a limit on silence, and less ceremony for small calls of the bare routes.

It builds on uvicorn's own class, so pyproject.toml caps uvicorn's version.
"""

import asyncio
import re
from functools import lru_cache
from math import inf
from typing import cast

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from starlette.types import Message, Scope
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from app.doors.front.routes import PATH
from app.platform.logs import log
from app.platform.processes import raise_open_files

HEAD_SECONDS = 10.0
"""For a new connection to send something, and for a request's headers to come."""
SMALL_CALL_BYTES = 16 * 1024
MAX_CONNECTIONS = raise_open_files() * 3 // 4
"""The rest are for the database, child processes and uploads."""
_BARE_URL = re.compile(rb"(%s)(?:\?([^#]*))?" % PATH.pattern.encode())
_UNHEARD = asyncio.Event()


@lru_cache(maxsize=1)
def _warn_once_in(minute: float) -> None:
    log.error(
        "Over %s connections are open, so idle ones are being closed. Find the caller, or raise `ulimit -n`.",
        MAX_CONNECTIONS,
    )


class _SmallCall:
    """Takes the place of uvicorn's cycle, which costs as much as a prediction does.

    The application starts when the whole body has come, and its answer leaves in one write.
    """

    response_started = response_complete = disconnected = False
    keep_alive = more_body = True
    message_event = _UNHEARD

    def __init__(self, connection: "Connection") -> None:
        self._connection, self._scope = connection, cast(Scope, connection.scope)
        self.body = b""

    def start(self) -> None:
        """A shutdown waits for `tasks`. It takes itself out, as a callback would cost a turn of the loop."""
        self._task = self._connection.loop.create_task(self._run())
        self._connection.tasks.add(self._task)

    async def _run(self) -> None:
        try:
            await self._connection.app(self._scope, self._receive, self._send)
        finally:
            self._connection.tasks.discard(self._task)
            del self._task
            if not self.response_complete:  # or the client would wait for ever
                self._connection.transport.close()

    async def _receive(self) -> Message:
        return {"type": "http.request", "body": self.body}

    async def _send(self, message: Message) -> None:
        connection = self._connection
        if not self.response_started:
            self.response_started = True
            headers = map(b": ".join, connection.server_state.default_headers + message["headers"])
            self._head = STATUS_LINE[message["status"]] + b"\r\n".join(headers)
            self._answer = b""
            return
        self._answer += message["body"]
        if message.get("more_body") or self.disconnected:
            return
        self.response_complete = True
        end = b"\r\n\r\n" if self.keep_alive else b"\r\nconnection: close\r\n\r\n"
        connection.transport.write(b"".join((self._head, end, self._answer)))
        if not self.keep_alive:
            connection.transport.close()
        connection.on_response_complete()


class Connection(HttpToolsProtocol):
    _small: _SmallCall | None = None
    """The request that is being read, if it is one."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._wait_until = self.loop.time() + HEAD_SECONDS
        self._end_if_silent()
        if len(self.connections) > MAX_CONNECTIONS:
            self._make_room()

    def _make_room(self) -> None:
        """Closes the tenth that have been silent longest."""
        _warn_once_in(self.loop.time() // 60)
        waiting = [one for one in cast(set[Connection], self.connections) if one._wait_until < inf]
        for one in sorted(waiting, key=Connection._silent_since)[: MAX_CONNECTIONS // 10]:
            self.connections.discard(one)  # now, as it is told of its end only on a later turn
            one.transport.close()

    def _silent_since(self) -> float:
        """A newcomer is given less time than the others, but must not be the first to go."""
        return self._wait_until - (HEAD_SECONDS if self.cycle is None else self.timeout_keep_alive)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _end_if_silent(self) -> None:
        """One timer for a connection's life: setting one for each request is dear."""
        left = inf if self.flow.read_paused else self._wait_until - self.loop.time()
        if left > 0:
            self._timer = self.loop.call_later(min(left, HEAD_SECONDS), self._end_if_silent)
        else:
            self.transport.close()

    def data_received(self, data: bytes) -> None:
        try:
            self.parser.feed_data(data)
        except HttpParserUpgrade as offer:
            self._decline_upgrade(data[offer.args[0] :])
        except HttpParserError:
            self.send_400_response("Invalid HTTP request received.")

    def _decline_upgrade(self, rest: bytes) -> None:
        """Java's client offers HTTP/2, and the parser then skips the body. So it reads the head anew."""
        if (method := self.parser.get_method()) == b"CONNECT":
            return self.send_400_response("Invalid HTTP request received.")
        lines = [b"%s %s HTTP/%s" % (method, self.url, self.parser.get_http_version().encode())]
        lines += [b": ".join(header) for header in self.headers if header[0] != b"upgrade"]
        self.parser = HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn does
        return self.data_received(b"\r\n".join([*lines, b"", rest]))

    def on_message_begin(self) -> None:
        if self.cycle is None or self.cycle.response_complete:  # else the silence may be ours
            self._wait_until = self.loop.time() + HEAD_SECONDS
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        self._wait_until = self.loop.time() + self.timeout_keep_alive
        if (url := _BARE_URL.fullmatch(self.url)) and self._is_small_and_plain():
            self.scope["method"], self.scope["path"] = "POST", url[1].decode()
            self.scope["query_string"] = url.groups()[-1] or b""
            self._small = _SmallCall(self)
            self.cycle = cast(RequestResponseCycle, self._small)
        else:
            self._small = None
            super().on_headers_complete()

    def _is_small_and_plain(self) -> bool:
        parser = self.parser
        return (
            parser.get_method() == b"POST"
            and int(dict(self.headers).get(b"content-length", SMALL_CALL_BYTES)) < SMALL_CALL_BYTES
            and parser.get_http_version() == "1.1"
            and parser.should_keep_alive()
            and not (self.expect_100_continue or self.flow.write_paused)
            and (self.cycle is None or self.cycle.response_complete)
        )

    def on_body(self, body: bytes) -> None:
        if self._small:
            self._small.body += body
        else:
            self._wait_until = self.loop.time() + self.timeout_keep_alive
            super().on_body(body)

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        if not self.cycle.response_complete:
            self._wait_until = inf
        if self._small:
            self._small.start()
        else:
            super().on_message_complete()

    def on_response_complete(self) -> None:
        if self.pipeline:
            super().on_response_complete()
        else:
            self._wait_until = self.loop.time() + self.timeout_keep_alive
            self.flow.resume_reading()
