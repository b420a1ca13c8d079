from app.doors.runtime import Runtime
from app.doors.worker.queues import Duty


def register(runtime: Runtime) -> list[Duty]:
    """Defines the jobs, before DBOS is launched."""
    return []


def register_queue() -> None:
    pass
