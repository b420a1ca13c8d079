"""What one process holds: its settings, connections and caches. Services take it as their first argument."""

import asyncio
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from typing import Any, Concatenate, ParamSpec, TypeVar

from app.access.keyring import Keyring
from app.modelling.predictions.line import Line
from app.modelling.samples.stores import Stores
from app.modelling.training.registry import Registry
from app.platform import logs
from app.platform.database import Database
from app.platform.processes import Pool
from app.platform.settings import Settings
from app.terms.errors import overloaded

Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

LIGHT_BYTES = 32 * 1024
"""Up to this much input is handled in a thread; more goes to a child process."""
HEAVY = LIGHT_BYTES + 1
MAX_HEAVY_JOBS = 16


class Runtime:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.keyring = Keyring(self.database, keyless=settings.demo == "open")
        self.registry = Registry(self.database, settings.is_demo)
        self.stores = Stores()
        self.line = Line(self.database)
        self.pool = Pool(size=2, niceness=10)

    async def run(
        self,
        size: int,
        work: Callable[Concatenate["Runtime", Arguments], Result],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Result:
        """Do `work` on about `size` bytes without holding up other callers. All of it must pickle."""
        if size <= LIGHT_BYTES:
            return await asyncio.to_thread(work, self, *arguments, **options)
        if self.pool.waiting >= MAX_HEAVY_JOBS:
            raise overloaded()
        try:
            return await asyncio.wrap_future(
                self.pool.submit(in_child, self.settings, work, arguments, options)
            )
        except BrokenProcessPool:
            raise overloaded() from None

    def close(self) -> None:
        self.line.close()
        self.pool.rest(wait=True)
        self.database.close()


@cache
def _child_runtime(settings: Settings) -> Runtime:
    logs.configure(settings.log_level)
    return Runtime(settings)


def in_child(
    settings: Settings, work: Callable[..., Result], arguments: tuple[Any, ...], options: dict[str, Any]
) -> Result:
    return work(_child_runtime(settings), *arguments, **options)
