"""Turns owed rebuilds into jobs.

The model's row is the to-do list: it changes in the transaction that accepts a sample, so no crash can
fall between the two. While a model's job waits or runs, another is refused, and asked for again later.
"""

import time
from collections.abc import Callable

import sqlalchemy as sa
from dbos import DBOS

from app.doors.runtime import Runtime
from app.doors.worker.queues import start_once
from app.modelling.catalog import rows
from app.modelling.catalog.tables import models
from app.modelling.training.fit import Candidate, fit
from app.modelling.training.rebuild import rebuild
from app.platform.database import Row
from app.platform.processes import CHILDREN

QUEUE = "rebuilds"
QUIET_SECONDS = 1.0
"""A burst of samples has ended when none has come for this long."""
LONGEST_WAIT_SECONDS = 10.0


def register(runtime: Runtime) -> Callable[[], None]:
    """Defines the job, before DBOS is launched. Returns the duty that starts what is due."""

    def fit_in_child(model: Row) -> Candidate:
        return runtime.in_child(lambda here: fit(here.database, model), niceness=15).result()

    @DBOS.step(name="rebuild_step")
    def step(model_key: int) -> None:
        rebuild(runtime.database, fit_in_child, model_key)

    @DBOS.workflow(name="rebuild", max_recovery_attempts=5)
    def job(model_key: int) -> None:
        step(model_key)

    def start_due_rebuilds() -> None:
        now = time.time()
        settled = (
            (models.c.changed_at < now - QUIET_SECONDS)
            | (models.c.owed_since < now - LONGEST_WAIT_SECONDS)
            | models.c.refit_version.is_not(None)
        )
        with runtime.database.read() as connection:
            due = connection.scalars(sa.select(models.c.key).where(rows.LIVE, rows.OWED, settled)).all()
        start_once(QUEUE, job, due)

    return start_due_rebuilds


def register_queue() -> None:
    DBOS.register_queue(QUEUE, worker_concurrency=CHILDREN)
