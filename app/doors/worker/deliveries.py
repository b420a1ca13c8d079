"""Turns waiting deliveries into jobs: one for each receiver, so that a dead one holds up no other."""

import asyncio
from collections.abc import Callable

from dbos import DBOS

from app.doors.runtime import Runtime
from app.doors.worker.queues import start_once
from app.monitoring.alerts.sending import due_webhooks, send_due

QUEUE = "deliveries"


def register(runtime: Runtime) -> Callable[[], None]:
    """Defines the job, before DBOS is launched. Returns the duty that starts what is due."""

    @DBOS.step(name="deliver_step")
    def step(webhook: int) -> None:
        asyncio.run(send_due(runtime.database, webhook))

    @DBOS.workflow(name="deliver", max_recovery_attempts=5)
    def job(webhook: int) -> None:
        step(webhook)

    def start_due_deliveries() -> None:
        start_once(QUEUE, job, due_webhooks(runtime.database))

    return start_due_deliveries


def register_queue() -> None:
    DBOS.register_queue(QUEUE)
