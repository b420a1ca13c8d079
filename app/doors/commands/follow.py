"""`seamwatch follow`"""

import signal
import threading
from pathlib import Path
from typing import Annotated

import typer

from app.doors.commands.common import DataDir, as_caller, load_settings, open_runtime


def follow(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="It is only ever read.")],
    mine: Annotated[str, typer.Option(help="The mine whose files they are.")] = "default",
    patience: Annotated[
        float, typer.Option(min=1, help="Seconds to wait for the end of a file that has stopped growing.")
    ] = 60,
    data_dir: DataDir = None,
) -> None:
    """Take a folder's national exchange files, and each new one, until stopped."""
    from app.monitoring.intake.folder import Folder
    from app.monitoring.intake.following import Follower
    from app.platform.database import UNAVAILABLE
    from app.platform.logs import log
    from app.platform.processes import calm_the_collector

    settings, stopping = load_settings(data_dir), threading.Event()
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: stopping.set())
    while True:
        try:
            runtime = open_runtime(settings)
            caller = as_caller(runtime, mine)
            break
        except UNAVAILABLE as error:  # after a power cut, the database may be the slower to start
            log.error("Waiting for the database: %s", getattr(error, "orig", error))
            if stopping.wait(3):
                return
    watched = Folder(runtime.database, mine, folder.absolute())
    typer.echo(f"Following {watched.path} for the mine {mine}, into {runtime.database.url.database}.")
    calm_the_collector()
    Follower(runtime.intake, caller, mine, watched, patience).run(stopping)
    runtime.close()
