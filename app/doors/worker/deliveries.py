"""Turns waiting deliveries into jobs: one for each target, so that a dead one holds up no other."""

import asyncio
from collections.abc import Callable

from dbos import DBOS

from app.doors.runtime import Runtime
from app.doors.worker.queues import start_once
from app.monitoring.alerts.sending import due_webhooks, send_due
from app.monitoring.notifications.telling import due_receivers, tell

QUEUE = "deliveries"


def register(runtime: Runtime) -> Callable[[], None]:
    """Defines the jobs, before DBOS is launched. Returns the duty that starts what is due."""

    @DBOS.step(name="deliver_step")
    def deliver_step(webhook: int) -> None:
        asyncio.run(send_due(runtime.database, webhook))

    @DBOS.workflow(name="deliver", max_recovery_attempts=5)
    def deliver_job(webhook: int) -> None:
        deliver_step(webhook)

    @DBOS.step(name="tell_step")
    def tell_step(receiver: int) -> None:
        tell(runtime.database, runtime.settings, receiver)

    @DBOS.workflow(name="tell", max_recovery_attempts=5)
    def tell_job(receiver: int) -> None:
        tell_step(receiver)

    def start_due_deliveries() -> None:
        start_once(QUEUE, deliver_job, due_webhooks(runtime.database))
        start_once(QUEUE, tell_job, due_receivers(runtime.database))

    return start_due_deliveries


def register_queue() -> None:
    DBOS.register_queue(QUEUE)
