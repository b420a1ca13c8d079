"""What the commands share. They work on the database itself, so they need no key and no running server."""

import getpass
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.terms.errors import Problem, not_found
from app.terms.messages import say

if TYPE_CHECKING:
    from app.access.callers import Caller
    from app.doors.runtime import Runtime
    from app.platform.settings import Settings

DataDir = Annotated[
    Path | None, typer.Option(file_okay=False, help="By default SEAMWATCH_DATA_DIR, or ./seamwatch-data.")
]
MineOption = Annotated[
    str | None, typer.Option("--mine", help="Act as this mine. By default, as the whole group.")
]


def load_settings(data_dir: Path | None) -> "Settings":
    from pydantic import ValidationError

    from app.platform.settings import Settings

    try:
        # Only `seamwatch demo` may turn keys off, whatever the environment says.
        settings = Settings(demo="off")
    except ValidationError as error:
        first = error.errors()[0]
        message = say(
            "error.invalid_setting", name=f"SEAMWATCH_{str(first['loc'][0]).upper()}", why=first["msg"]
        )
        raise Problem(422, "invalid_setting", message) from None
    return settings if data_dir is None else settings.model_copy(update={"data_dir": data_dir})


def open_runtime(settings: "Settings") -> "Runtime":
    from app.doors.runtime import Runtime
    from app.doors.startup import prepare
    from app.platform import logs

    logs.configure(settings.log_level)
    prepare(settings)
    return Runtime(settings)


def operator() -> str:
    """Who the audit trail names for a command."""
    try:
        return f"command ({getpass.getuser()})"
    except (KeyError, OSError):  # a container's user may have no name
        return "command"


def as_caller(runtime: "Runtime", mine: str | None = None) -> "Caller":
    from app.access.callers import Caller
    from app.access.scope import Scope

    if mine is not None and mine not in runtime.keyring.read_mines():
        raise not_found("mine", mine)
    return Caller(operator(), "admin", Scope(mine))


@contextmanager
def progress(first: str) -> Iterator[Callable[[str], None]]:
    """Shows the step and the time so far on a terminal. Call the result to name the next step."""
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as shown:
        task = shown.add_task(first)
        yield lambda step: shown.update(task, description=step)
