from app.doors.runtime import Runtime
from app.doors.worker.queues import Duty


def register(runtime: Runtime) -> list[Duty]:
    return []
