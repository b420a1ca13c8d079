"""The child processes that fit. Each has one fit at a time, so that it can be stopped by itself."""

import os
from collections.abc import Callable
from concurrent.futures import wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from typing import Any

import psutil

from app.modelling.training.fit import Candidate, fit
from app.platform import logs
from app.platform.database import Database, Row
from app.platform.processes import own_child
from app.platform.settings import Settings

LOOK_SECONDS = 1.0
START_SECONDS = 120.0


def _process_id() -> int:
    """A child's first task. loky ends a child that grows by 300 MB after that, so it loads this module."""
    return os.getpid()


def _fit(settings: Settings, model: Row) -> Candidate:
    logs.configure(settings.log_level)
    with closing(Database(settings)) as database:
        return fit(database, model)


def _may_sleep(process: psutil.Process) -> bool:
    """Rather than wait for a busy processor. Windows does not tell the two apart."""
    return bool(psutil.WINDOWS or process.status() != psutil.STATUS_RUNNING)


class Fitters:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._idle: list[Any] = []

    def fit(self, model: Row, look: Callable[[float], None]) -> Candidate:
        """`look` is told the seconds spent so far, now and then. It stops the fit by raising."""
        try:
            child = self._idle.pop()  # the last to be used is the likeliest to be warm
        except IndexError:
            child = own_child(niceness=15)
        try:
            process = psutil.Process(child.submit(_process_id).result(START_SECONDS))
            used, spent = sum(process.cpu_times()[:2]), 0.0
            fitting = child.submit(_fit, self._settings, model)
            while not wait([fitting], LOOK_SECONDS).done:
                with suppress(psutil.NoSuchProcess):  # `fitting` is about to say so
                    before, used = used, sum(process.cpu_times()[:2])
                    spent += used - before or LOOK_SECONDS * _may_sleep(process)
                    look(spent)
        except TimeoutError:
            child.shutdown(kill_workers=True)
            raise BrokenProcessPool from None  # the fit is tried again in another
        except BaseException:
            child.shutdown(kill_workers=True)
            raise
        if not isinstance(fitting.exception(), BrokenProcessPool):
            self._idle.append(child)
        candidate: Candidate = fitting.result()
        return candidate
