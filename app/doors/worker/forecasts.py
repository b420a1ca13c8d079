"""Rebuilds forecasters as their history grows, and follows the readings with them."""

from functools import partial

from dbos import DBOS

from app.doors.runtime import Runtime
from app.doors.worker.queues import Duty, start_once
from app.monitoring.forecasts.following import ForecastFollower
from app.monitoring.forecasts.rebuild import Syllabus, Taught, learn, rebuild
from app.monitoring.forecasts.scheduling import Scheduler

QUEUE = "forecasters"
_MOST_WAITING = 5
"""The rest wait in the scheduler's line, which costs nothing to keep."""


def register(runtime: Runtime) -> list[Duty]:
    """Defines the jobs, before DBOS is launched."""
    scheduler = Scheduler(runtime.database)

    def learn_apart(syllabus: Syllabus) -> list[Taught]:
        return runtime.apart(partial(_learn, syllabus), niceness=15)

    @DBOS.step(name="rebuild_forecasters_step")
    def step(face_key: int) -> None:
        rebuild(runtime.database, learn_apart, face_key)

    @DBOS.workflow(name="rebuild_forecasters", max_recovery_attempts=5)
    def job(face_key: int) -> None:
        step(face_key)

    def start_due_forecasters() -> None:
        if due := scheduler.due():
            waiting = DBOS.list_queued_workflows(queue_name=QUEUE, load_input=False)
            start_once(QUEUE, job, due if len(waiting) < _MOST_WAITING else [])

    return [(start_due_forecasters, 1.0), (ForecastFollower(runtime.watch).follow, 1.0)]


def _learn(syllabus: Syllabus, here: Runtime) -> list[Taught]:
    return learn(here.watch, syllabus)


def register_queue() -> None:
    DBOS.register_queue(QUEUE, worker_concurrency=1)
