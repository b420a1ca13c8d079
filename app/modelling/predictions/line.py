"""Group commit. Requests that arrive together are predicted in one call and recorded in one statement.

There is no timer: the event loop answers whatever came in one turn, and one thread commits whatever is
waiting. Only validated rows get here, so one caller's bad input cannot fail another's request.
"""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import islice
from queue import Empty, SimpleQueue

from app.modelling.predictions import record
from app.modelling.predictions.answers import answer
from app.modelling.predictions.record import SLICE_ROWS, Entry
from app.modelling.training.registry import Choice
from app.platform.database import Database, in_parts
from app.terms.definition import Factors
from app.terms.errors import overloaded, storage_unavailable

MAX_WAITING = 1000
"""Requests that wait for a commit."""
SLICES_A_COMMIT = 5
LARGE_BYTES = 16 * 1024
LARGE_AT_ONCE = 3
MAX_LARGE_BYTES = 16 * 2**20
"""Large requests wait their turn as the bytes that they came in, up to this much."""
PATIENCE_SECONDS = 5.0

Recorded = asyncio.Future[bytes]
"""Once they are committed, the very JSON array of answers that is stored."""
_Answered = tuple[list[Entry], Recorded]


class Line:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._large_bytes = 0
        self._large_turns = asyncio.Semaphore(LARGE_AT_ONCE)
        self._waiting: dict[Choice, list[tuple[Sequence[Factors], str, Recorded]]] = {}
        self._answered: SimpleQueue[list[_Answered]] = SimpleQueue()
        self._uncommitted: dict[Recorded, float] = {}
        self._writer: threading.Thread | None = None
        self._closed = False

    def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()
        self._watch()

    def close(self) -> None:
        if self._writer:
            self._closed = True
            self._answered.put([])
            self._writer.join(PATIENCE_SECONDS)

    @asynccontextmanager
    async def turn(self, size: int) -> AsyncIterator[None]:
        """Wraps all work on a body of many rows, so that a refusal costs nothing and memory is bounded."""
        if size < LARGE_BYTES:
            yield
            return
        if self._large_bytes >= MAX_LARGE_BYTES:
            await asyncio.sleep(0.25)  # or callers who retry at once would starve those who were let in
            raise overloaded()
        self._large_bytes += size
        try:
            async with self._large_turns:
                yield
        finally:
            self._large_bytes -= size

    def _expect(self) -> Recorded:
        if len(self._uncommitted) >= MAX_WAITING:
            raise overloaded()
        future: Recorded = self._loop.create_future()
        self._uncommitted[future] = time.monotonic()
        return future

    def submit(self, choice: Choice, caller: str, rows: Sequence[Factors]) -> Recorded:
        """At most `SLICE_ROWS` rows, which are answered with the others of this turn of the event loop."""
        future = self._expect()
        if not self._waiting:
            self._loop.call_soon(self._answer_waiting)
        self._waiting.setdefault(choice, []).append((rows, caller, future))
        return future

    async def predict(self, choice: Choice, caller: str, rows: Sequence[Factors]) -> list[bytes]:
        """Any number of rows, a slice a turn of the event loop, so that other callers get theirs."""
        if len(rows) <= SLICE_ROWS:
            return [await self.submit(choice, caller, rows)]
        stored: list[bytes] = []
        for slices in in_parts(in_parts(rows, SLICE_ROWS), SLICES_A_COMMIT):
            entries = []
            for part in slices:
                entries.append(record.enter(choice, caller, part, answer(choice, part)))
                await asyncio.sleep(0)
            self._answered.put([(entries, committed := self._expect())])
            await committed
            stored += [entry.answers for entry in entries]
        return stored

    def _answer_waiting(self) -> None:
        waiting, self._waiting = self._waiting, {}
        group: list[_Answered] = []
        for choice, requests in waiting.items():
            try:
                answers = iter(answer(choice, [row for rows, _, _ in requests for row in rows]))
                group += [
                    ([record.enter(choice, caller, rows, list(islice(answers, len(rows))))], future)
                    for rows, caller, future in requests
                ]
            except Exception as error:
                self._settle([([], future) for _, _, future in requests], error)
        self._answered.put(group)

    def _take(self, timeout: float | None) -> list[_Answered]:
        """All that waits; nothing if the time runs out or the line is closed."""
        group: list[_Answered] = []
        with suppress(Empty):
            group += self._answered.get(timeout=timeout)
        while not self._answered.empty():
            group += self._answered.get()
        return group

    def _write(self) -> None:
        while not self._closed:
            if not (group := self._take(None)):
                continue
            try:
                # The connection is kept while groups keep coming, and tested afresh after a pause.
                with record.opened(self._database) as write:
                    while group:
                        write([entry for entries, future in group if not future.done() for entry in entries])
                        self._loop.call_soon_threadsafe(self._settle, group, None)
                        group = self._take(1.0)
            except Exception as error:
                self._loop.call_soon_threadsafe(self._settle, group, error)

    def _settle(self, group: list[_Answered], failure: Exception | None) -> None:
        for entries, future in group:
            del self._uncommitted[future]
            if future.done():
                continue
            if failure:
                future.set_exception(failure)
            else:
                future.set_result(entries[0].answers)

    def _watch(self) -> None:
        """A database that hangs, rather than refuses, must not hang the callers."""
        overdue = time.monotonic() - PATIENCE_SECONDS
        for future, since in self._uncommitted.items():
            if since < overdue and not future.done():
                future.set_exception(storage_unavailable())
        self._loop.call_later(0.5, self._watch)
