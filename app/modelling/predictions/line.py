"""The one way to a prediction, for every door. Each is committed to the record before it is returned.

Code that may block calls `ask`. The event loop calls `ask_soon` or `ask_in_slices`, which commit by groups:
the questions of one turn of the loop are predicted in one call, those of one caller share an entry, and one
thread commits whatever is waiting.
"""

import asyncio
import threading
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from operator import attrgetter
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from app.modelling.predictions import record
from app.modelling.predictions.predicting import predict
from app.modelling.predictions.questions import Question
from app.modelling.predictions.record import SLICE_ROWS, Entered, Entry
from app.modelling.predictions.schemas import Prediction
from app.modelling.training.registry import Choice
from app.platform.database import Database, in_parts
from app.platform.metrics import count_warnings
from app.rules.limits import NO_FACE
from app.terms.definition import Factors
from app.terms.errors import overloaded, storage_unavailable

MAX_WAITING = 1000
"""Requests that wait for a commit."""
SLICES_A_COMMIT = 4
BLOCKING_SLICES_A_COMMIT = 32
LARGE_BYTES = 16 * 1024
LARGE_AT_ONCE = 3
MAX_LARGE_BYTES = 16 * 2**20
"""Large requests wait their turn as the bytes that they came in, up to this much."""
PATIENCE_SECONDS = 5.0

Recorded = asyncio.Future[Entered]
"""Its result comes once the entry is committed."""
Kept = TypeVar("Kept")
_Answered = tuple[list[Entry], dict[Recorded, Any]]
"""Entries to commit, who waits for that, and what each is then given."""
_NO_WAIT = nullcontext()
_WARNING = attrgetter("warning")


def _entered(questions: Sequence[Question]) -> list[Entered]:
    """Predicts in one call, so the questions must share their choice and limits."""
    choice, limits = questions[0].choice, questions[0].limits
    answers = predict(choice, [row for one in questions for row in one.rows], limits)
    entered, end, warnings = [], 0, defaultdict[str, list[str]](list)
    for one in questions:
        own = answers.part(end, end := end + len(one.rows))
        entered.append(record.enter(one, own))
        warnings[one.mine] += map(_WARNING, own.forms)
    for mine, colours in warnings.items():
        count_warnings(choice.model, mine, colours)
    return entered


def _slices(question: Question) -> Iterator[Question]:
    return (question._replace(rows=part) for part in in_parts(question.rows, SLICE_ROWS))


def _still_wanted(group: list[_Answered]) -> list[Entry]:
    """Not those whose callers have all been refused meanwhile."""
    return [
        one for entries, futures in group if not all(map(asyncio.Future.done, futures)) for one in entries
    ]


class _Bundle:
    """Questions that differ only in their rows, put as one."""

    def __init__(self, first: Question) -> None:
        self.rows: list[Factors] = []
        self.question = first._replace(rows=self.rows)
        self.spans: dict[Recorded, tuple[int, int]] = {}

    def add(self, rows: Sequence[Factors], future: Recorded) -> None:
        self.spans[future] = len(self.rows), len(self.rows) + len(rows)
        self.rows += rows

    def answered(self, entered: Entered) -> _Answered:
        return [entered.entry], {future: entered.part(*span) for future, span in self.spans.items()}


class Line:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._large_bytes = 0
        self._large_turns = asyncio.Semaphore(LARGE_AT_ONCE)
        self._waiting: dict[Choice, dict[tuple[str, str], _Bundle]] = {}
        """By caller and mine."""
        self._answered: SimpleQueue[list[_Answered]] = SimpleQueue()
        self._uncommitted: dict[Recorded, float] = {}
        self._writer: threading.Thread | None = None
        self._closed = False

    def ask(self, *questions: Question) -> Iterator[Prediction]:
        """A prediction for each row of each question, in order."""
        for entered in self.ask_in_columns(*questions):
            yield from entered.answers.predictions(entered.ids)

    def ask_in_columns(self, *questions: Question) -> Iterator[Entered]:
        parts = (part for question in questions for part in _slices(question))
        for group in in_parts(parts, BLOCKING_SLICES_A_COMMIT):
            entered = [_entered([part])[0] for part in group]
            with record.opened(self._database) as write:
                write([one.entry for one in entered])
            yield from entered

    def foresee(self, question: Question) -> list[Prediction]:
        """What `ask` would give, with no id. It is for deciding whether to ask, and is shown to nobody."""
        return predict(question.choice, question.rows, question.limits).predictions([""] * len(question.rows))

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

    def turn(self, size: int) -> AbstractAsyncContextManager[None]:
        """Wraps all work on a body of many rows, so that a refusal costs nothing and memory is bounded."""
        return _NO_WAIT if size < LARGE_BYTES else self._large_turn(size)

    @asynccontextmanager
    async def _large_turn(self, size: int) -> AsyncIterator[None]:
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

    def ask_soon(self, question: Question) -> Recorded:
        """At most `SLICE_ROWS` rows, which are answered with the others of this turn of the event loop."""
        assert question.face is None and question.limits is NO_FACE
        future = self._expect()
        if not self._waiting:
            self._loop.call_soon(self._answer_waiting)
        bundles, asker = self._waiting.setdefault(question.choice, {}), (question.caller, question.mine)
        bundle = bundles.get(asker)
        if bundle and len(bundle.rows) + len(question.rows) > SLICE_ROWS:
            self._answered.put(self._answer([bundle]))
            bundle = None
        if bundle is None:
            bundle = bundles[asker] = _Bundle(question)
        bundle.add(question.rows, future)
        return future

    async def ask_in_slices(self, question: Question, keep: Callable[[Entered], Kept]) -> list[Kept]:
        """Any number of rows, a slice a turn of the event loop, so that other callers get theirs.

        Of each slice, only what `keep` makes of it is held.
        """
        if len(question.rows) <= SLICE_ROWS:
            return [keep(await self.ask_soon(question))]
        kept = []
        for group in in_parts(_slices(question), SLICES_A_COMMIT):
            entries = []
            for part in group:
                (entered,) = _entered([part])
                entries.append(entered.entry)
                kept.append(keep(entered))
                await asyncio.sleep(0)
            self._answered.put([(entries, {(committed := self._expect()): None})])
            await committed
        return kept

    def _answer_waiting(self) -> None:
        waiting, self._waiting = self._waiting, {}
        self._answered.put([one for bundles in waiting.values() for one in self._answer([*bundles.values()])])

    def _answer(self, bundles: list[_Bundle]) -> list[_Answered]:
        try:
            entered = _entered([bundle.question for bundle in bundles])
            return list(map(_Bundle.answered, bundles, entered))
        except Exception as error:
            self._settle([([], bundle.spans) for bundle in bundles], error)
            return []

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
                        write(_still_wanted(group))
                        self._loop.call_soon_threadsafe(self._settle, group, None)
                        group = self._take(1.0)
            except Exception as error:
                self._loop.call_soon_threadsafe(self._settle, group, error)

    def _settle(self, group: list[_Answered], failure: Exception | None) -> None:
        for _, results in group:
            for future, result in results.items():
                del self._uncommitted[future]
                if future.done():
                    continue
                if failure:
                    future.set_exception(failure)
                else:
                    future.set_result(result)

    def _watch(self) -> None:
        """A database that hangs, rather than refuses, must not hang the callers."""
        overdue = time.monotonic() - PATIENCE_SECONDS
        for future, since in self._uncommitted.items():
            if since < overdue and not future.done():
                future.set_exception(storage_unavailable())
        self._loop.call_later(0.5, self._watch)
