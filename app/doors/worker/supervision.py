"""Starts a worker beside the API, starts it again if it dies, and stops it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from app.platform.logs import log
from app.platform.processes import SPAWN
from app.platform.settings import Settings


def _work(settings: Settings) -> None:
    from app.doors.worker.main import run  # DBOS is loaded in the worker alone

    run(settings)


@contextmanager
def supervised_worker(settings: Settings) -> Iterator[None]:
    stopping = threading.Event()

    def supervise() -> None:
        while not stopping.wait(1):  # the first pause lets the API start first
            worker = SPAWN.Process(target=_work, args=(settings,))
            worker.start()
            while worker.is_alive() and not stopping.wait(0.2):
                pass
            if not stopping.is_set():
                log.error("The worker ended with code %s, and is being started again.", worker.exitcode)
            worker.terminate()
            worker.join(5)
            worker.kill()
            worker.join()

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()
