"""Group commit. Requests that arrive together are predicted in one call and recorded in one statement.

There is no timer: the event loop answers whatever came in one turn, and one thread commits whatever is
waiting. Only validated rows get here, so one caller's bad input cannot fail another's request.
"""

import asyncio
import threading
import time
from collections.abc import Sequence
from queue import SimpleQueue

from app.database import Database
from app.definition import Factors
from app.errors import overloaded, storage_unavailable
from app.predictions import record
from app.predictions.answers import Answer, answer
from app.predictions.record import SLICE_ROWS, Entry
from app.training.registry import Choice

MAX_WAITING_ROWS = 50_000
REQUEST_COST = 50
"""What a request counts for beside its rows, which caps those that wait at about a thousand."""
PATIENCE_SECONDS = 5.0

Recorded = tuple[list[Answer], bytes]
"""The answers, and the JSON array of them that is stored."""
_Waiting = tuple[Sequence[Factors], str, "asyncio.Future[Recorded]"]
_Answered = tuple[Entry, list[Answer], "asyncio.Future[Recorded]"]


class Line:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._load = 0
        self._waiting: dict[Choice, list[_Waiting]] = {}
        self._answered: SimpleQueue[list[_Answered] | None] = SimpleQueue()
        self._uncommitted: dict[asyncio.Future[Recorded], float] = {}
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

    def reserve(self, rows: int) -> None:
        """Take a place in the line, or be refused at once. Give it back with `release`."""
        if self._load + rows > MAX_WAITING_ROWS:
            raise overloaded()
        self._load += rows + REQUEST_COST

    def release(self, rows: int) -> None:
        self._load -= rows + REQUEST_COST

    def submit(self, choice: Choice, caller: str, rows: Sequence[Factors]) -> "asyncio.Future[Recorded]":
        """At most `SLICE_ROWS` rows."""
        if not self._waiting:
            self._loop.call_soon(self._answer_waiting)
        future: asyncio.Future[Recorded] = self._loop.create_future()
        self._waiting.setdefault(choice, []).append((rows, caller, future))
        return future

    async def predict(self, choice: Choice, caller: str, rows: Sequence[Factors]) -> list[Recorded]:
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
                answers, start = answer(choice, [row for rows, _, _ in requests for row in rows]), 0
                for rows, caller, future in requests:
                    own = answers[start : (start := start + len(rows))]
                    entry = record.enter(choice, caller, rows, own)
                    group.append((entry, own, future))
                    self._uncommitted[future] = entry.time
            except Exception as error:
                for _, _, future in requests:
                    if not future.done():
                        future.set_exception(error)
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
                record.commit(self._database, [entry for entry, _, future in group if not future.done()])
            except Exception as error:
                failure = error
            self._loop.call_soon_threadsafe(self._settle, group, failure)

    def _settle(self, group: list[_Answered], failure: Exception | None) -> None:
        for entry, answers, future in group:
            self._uncommitted.pop(future, None)
            if future.done():
                continue
            if failure:
                future.set_exception(failure)
            else:
                future.set_result((answers, entry.answers))

    def _watch(self) -> None:
        """A database that hangs, rather than refuses, must not hang the callers."""
        overdue = time.time() - PATIENCE_SECONDS
        for future, since in self._uncommitted.items():
            if since < overdue and not future.done():
                future.set_exception(storage_unavailable())
        self._loop.call_later(0.5, self._watch)
