"""Starts the jobs that a table says are owed."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from dbos import DBOS, SetEnqueueOptions, error

Duty = tuple[Callable[[], object], float]
"""What a thread of the worker does, and the seconds between."""


def start_once(queue: str, job: Callable[[int], None], keys: Sequence[int]) -> None:
    """A key whose job waits or runs is passed over: it is asked for again for as long as it is owed."""
    if not keys:
        return
    begun = {one.deduplication_id for one in DBOS.list_queued_workflows(queue_name=queue, load_input=False)}
    for key in keys:
        if str(key) not in begun:
            with suppress(error.DBOSQueueDeduplicatedError), SetEnqueueOptions(deduplication_id=str(key)):
                DBOS.enqueue_workflow(queue, job, key)
            DBOS.wake_queue(queue)
