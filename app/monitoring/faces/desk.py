"""Small batches that arrive together share a transaction: the commit is the dearest part of one."""

import asyncio
from collections import deque
from typing import NamedTuple

from app.access.callers import Caller
from app.monitoring.faces.batches import Batch
from app.monitoring.faces.readings import Receipt, confirmed, receive_together
from app.monitoring.faces.watch import Watch
from app.platform.database import UNAVAILABLE
from app.terms.errors import overloaded

SMALL_BYTES = 16 * 1024
MAX_WAITING = 5000
FACES_AT_ONCE = 50
PATIENCE_SECONDS = 0.2
"""A group that takes longer, perhaps for one locked face, is not waited for by the next."""


class _Sent(NamedTuple):
    caller: Caller
    face_id: str
    batch: Batch
    answer: asyncio.Future[Receipt | None]


class Desk:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._waiting = deque[_Sent]()
        self._unanswered = 0
        self._serving: asyncio.Task[None] | None = None
        self._groups = set[asyncio.Task[None]]()

    async def receive(self, caller: Caller, face_id: str, batch: Batch) -> Receipt:
        if self._unanswered >= MAX_WAITING:
            raise overloaded()
        sent = _Sent(caller, face_id, batch, asyncio.get_running_loop().create_future())
        self._waiting.append(sent)
        if self._serving is None or self._serving.done():
            self._serving = asyncio.create_task(self._serve())
        self._unanswered += 1
        try:
            return confirmed(face_id, await asyncio.shield(sent.answer))
        finally:
            self._unanswered -= 1

    async def _serve(self) -> None:
        while self._waiting:
            group: dict[str, _Sent] = {}
            while self._waiting and self._waiting[0].face_id not in group and len(group) < FACES_AT_ONCE:
                sent = self._waiting.popleft()
                group[sent.face_id] = sent
            self._groups.add(task := asyncio.create_task(self._answer(group)))
            task.add_done_callback(self._groups.discard)
            await asyncio.wait([task], timeout=PATIENCE_SECONDS)

    async def _answer(self, group: dict[str, _Sent]) -> None:
        """A face that fails costs the others nothing."""
        callers = {face_id: one.caller for face_id, one in group.items()}
        batches = {face_id: one.batch for face_id, one in group.items()}
        try:
            receipts = await asyncio.to_thread(receive_together, self._watch, callers, batches)
        except Exception as error:
            for face_id, one in group.items():
                if len(group) == 1 or isinstance(error, UNAVAILABLE):
                    one.answer.set_exception(error)
                else:
                    await self._answer({face_id: one})
        else:
            for face_id, one in group.items():
                one.answer.set_result(receipts.get(face_id))
