"""Child processes and background threads."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from app.platform.database import UNAVAILABLE
from app.platform.logs import log

Returned = TypeVar("Returned")
SPAWN = multiprocessing.get_context("spawn")
CHILDREN = 2
IDLE_SECONDS = 300
WANTED_OPEN_FILES = 65_536
_LIFELINE, _HELD_OPEN = SPAWN.Pipe(duplex=False)
"""It closes when this process ends. loky's children would outlive a parent that is killed."""


def _exit_when_closed(lifeline: "Connection | int") -> None:
    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def exit_with_parent() -> None:
    """Even kill -9 of the parent must leave no orphan holding a port or a lock."""
    if parent := multiprocessing.parent_process():
        _exit_when_closed(parent.sentinel)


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


def _start_child(lifeline: Connection, niceness: int) -> None:
    _exit_when_closed(lifeline)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent decides
    if hasattr(os, "nice"):
        os.nice(niceness)


def in_child(work: Callable[[], Returned], niceness: int) -> Future[Returned]:
    """For long work, which in a thread would starve the others of the interpreter.

    `work` is pickled with all that it refers to. The children start on first use, start again if one is
    killed, and end when they have been idle for a while.
    """
    from joblib.externals.loky import get_reusable_executor

    children = get_reusable_executor(
        CHILDREN, timeout=IDLE_SECONDS, initializer=_start_child, initargs=(_LIFELINE, niceness)
    )
    future: Future[Returned] = children.submit(work)
    return future


def own_child(niceness: int) -> Any:
    """An executor with one child. Unlike those of `in_child`, it can be killed at no cost to other work."""
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(
        1, timeout=IDLE_SECONDS, initializer=_start_child, initargs=(_LIFELINE, niceness)
    )


@cache
def raise_open_files() -> int:
    """Returns how many this process may now have. Many systems start one with 1,024, and allow far more."""
    if sys.platform == "win32":
        return WANTED_OPEN_FILES
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # macOS allows fewer than it says
        wanted = max(soft, min(hard, WANTED_OPEN_FILES))
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        return wanted
    return soft


def calm_the_collector() -> None:
    """For after the start. Our work makes many short-lived objects, and few cycles to collect."""
    gc.freeze()
    gc.set_threshold(100_000, 10, 10)
