"""Group commit. Requests that arrive together are predicted in one call and recorded in one statement.

There is no timer: the event loop answers whatever came in one turn, and one thread commits whatever is
waiting. Only validated rows get here, so one caller's bad input cannot fail another's request.
"""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from itertools import islice
from queue import SimpleQueue

from app.database import Database
from app.definition import Factors
from app.errors import overloaded, storage_unavailable
from app.predictions import record
from app.predictions.answers import answer
from app.predictions.record import SLICE_ROWS, Entry
from app.training.registry import Choice

MAX_WAITING = 1000
"""Requests, or slices of large ones, that wait for their commit."""
LARGE_BYTES = 16 * 1024
LARGE_AT_ONCE = 3
MAX_LARGE_BYTES = 16 * 2**20
"""Large requests wait their turn as the bytes that they came in, up to this much."""
PATIENCE_SECONDS = 5.0

Recorded = asyncio.Future[bytes]
"""Once they are committed, the very JSON array of answers that is stored."""
_Answered = tuple[Entry, Recorded]


class Line:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._large_bytes = 0
        self._large_turns = asyncio.Semaphore(LARGE_AT_ONCE)
        self._waiting: dict[Choice, list[tuple[Sequence[Factors], str, Recorded]]] = {}
        self._answered: SimpleQueue[list[_Answered] | None] = SimpleQueue()
        self._uncommitted: dict[Recorded, float] = {}
        self._writer: threading.Thread | None = None

    def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()
        self._watch()

    def close(self) -> None:
        if self._writer:
            self._answered.put(None)
            self._writer.join(PATIENCE_SECONDS)

    @asynccontextmanager
    async def turn(self, size: int) -> AsyncIterator[None]:
        """Wraps all work on a body of many rows, so that a refusal costs nothing and memory is bounded."""
        if size < LARGE_BYTES:
            yield
            return
        if self._large_bytes >= MAX_LARGE_BYTES:
            raise overloaded()
        self._large_bytes += size
        try:
            async with self._large_turns:
                yield
        finally:
            self._large_bytes -= size

    def submit(self, choice: Choice, caller: str, rows: Sequence[Factors]) -> Recorded:
        """At most `SLICE_ROWS` rows."""
        if len(self._uncommitted) >= MAX_WAITING:
            raise overloaded()
        if not self._waiting:
            self._loop.call_soon(self._answer_waiting)
        future: Recorded = self._loop.create_future()
        self._uncommitted[future] = time.monotonic()
        self._waiting.setdefault(choice, []).append((rows, caller, future))
        return future

    async def predict(self, choice: Choice, caller: str, rows: Sequence[Factors]) -> list[bytes]:
        """Any number of rows, a slice a turn of the event loop, so that other callers get theirs."""
        futures = []
        for start in range(0, len(rows), SLICE_ROWS):
            futures.append(self.submit(choice, caller, rows[start : start + SLICE_ROWS]))
            await asyncio.sleep(0)
        return await asyncio.gather(*futures)

    def _answer_waiting(self) -> None:
        waiting, self._waiting = self._waiting, {}
        group: list[_Answered] = []
        for choice, requests in waiting.items():
            try:
                answers = iter(answer(choice, [row for rows, _, _ in requests for row in rows]))
                group += [
                    (record.enter(choice, caller, rows, list(islice(answers, len(rows)))), future)
                    for rows, caller, future in requests
                ]
            except Exception as error:
                self._settle([(None, future) for _, _, future in requests], error)
        self._answered.put(group)

    def _write(self) -> None:
        while (group := self._answered.get()) is not None:
            while not self._answered.empty():
                if (more := self._answered.get()) is None:
                    self._answered.put(None)
                    break
                group += more
            failure = None
            try:
                record.commit(self._database, [entry for entry, future in group if not future.done()])
            except Exception as error:
                failure = error
            self._loop.call_soon_threadsafe(self._settle, group, failure)

    def _settle(self, group: Sequence[tuple[Entry | None, Recorded]], failure: Exception | None) -> None:
        for entry, future in group:
            del self._uncommitted[future]
            if future.done():
                continue
            if failure:
                future.set_exception(failure)
            elif entry:
                future.set_result(entry.answers)

    def _watch(self) -> None:
        """A database that hangs, rather than refuses, must not hang the callers."""
        overdue = time.monotonic() - PATIENCE_SECONDS
        for future, since in self._uncommitted.items():
            if since < overdue and not future.done():
                future.set_exception(storage_unavailable())
        self._loop.call_later(0.5, self._watch)
