"""Child processes and background threads."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from app.platform.database import UNAVAILABLE
from app.platform.logs import log

Result = TypeVar("Result")
SPAWN = multiprocessing.get_context("spawn")
IDLE_SECONDS = 300


def exit_with_parent() -> None:
    """Even kill -9 of the parent must leave no orphan holding a port or a lock."""
    if parent := multiprocessing.parent_process():

        def watch() -> None:
            parent.join()
            os._exit(1)

        threading.Thread(target=watch, daemon=True).start()


def repeat(duty: Callable[[], object], interval: float, stopping: threading.Event) -> threading.Thread:
    """Run `duty` in a thread of its own until `stopping` is set. A failure is logged once, and retried."""

    def loop() -> None:
        failing = None
        while not stopping.is_set():
            try:
                duty()
                failing = None
            except Exception as error:
                if type(error) is not failing:
                    name = getattr(duty, "__qualname__", duty)
                    log.error("%s failed: %s", name, error, exc_info=not isinstance(error, UNAVAILABLE))
                failing = type(error)
            stopping.wait(interval)

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    return thread


def _start_child(niceness: int) -> None:
    exit_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent decides
    if hasattr(os, "nice"):
        os.nice(niceness)


class Pool:
    """Low-priority processes for long work, which in a thread would starve the others of the interpreter.

    They start on first use, and end when they have been idle for a while.
    """

    def __init__(self, size: int, niceness: int) -> None:
        self._size, self._niceness = size, niceness
        self._lock = threading.RLock()
        self._executor: ProcessPoolExecutor | None = None
        self._idle: threading.Timer | None = None
        self.waiting = 0

    def submit(self, work: Callable[..., Result], *arguments: Any) -> Future[Result]:
        with self._lock:
            try:
                future = self._started().submit(work, *arguments)
            except BrokenProcessPool:  # a child was killed earlier
                self._executor = None
                future = self._started().submit(work, *arguments)
            self.waiting += 1
        future.add_done_callback(self._finished)
        return future

    def _started(self) -> ProcessPoolExecutor:
        self._executor = self._executor or ProcessPoolExecutor(
            self._size, SPAWN, _start_child, (self._niceness,)
        )
        return self._executor

    def _finished(self, _: object) -> None:
        with self._lock:
            self.waiting -= 1
            if self._idle:
                self._idle.cancel()
            self._idle = threading.Timer(IDLE_SECONDS, self.rest)
            self._idle.daemon = True
            self._idle.start()

    def rest(self, wait: bool = False) -> None:
        """End the processes, unless they have work."""
        with self._lock:
            if self.waiting or not (executor := self._executor):
                return
            self._executor = None
        executor.shutdown(wait=wait)
