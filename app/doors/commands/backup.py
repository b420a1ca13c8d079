"""`seamwatch backup` and `seamwatch restore`"""

from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from app.doors.commands.common import DataDir, load_settings, operator, progress


def _summary(counts: dict[str, int]) -> str:
    shown = ", ".join(f"{table} {count:,}" for table, count in sorted(counts.items()) if count)
    return f"Rows: {shown}."


def backup(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The file to write.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Write everything to one file. The service may be running."""
    from app.doors.backup.writing import back_up
    from app.platform.database import Database

    with closing(Database(load_settings(data_dir))) as database, progress("Backing up"):
        counts = back_up(database, file, overwrite)
    typer.echo(f"Wrote {file}. {_summary(counts)}")


def restore(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="A backup, or - for standard input.")],
    replace: Annotated[bool, typer.Option("--replace", help="Discard all that the database holds.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Put a backup into an empty database, SQLite or PostgreSQL. The service must be stopped."""
    from app.doors.backup import restoring as restore
    from app.doors.backup.file import Reader

    settings, source = load_settings(data_dir), Reader(file)
    with progress("Restoring"):
        counts = restore.restore(settings, source, operator(), replace)
    taken = datetime.fromtimestamp(source.time, settings.timezone).isoformat(" ", "seconds")
    typer.echo(f"Restored the backup of {taken}. {_summary(counts)}")
    typer.echo("Start the service: each model answers once it has been refitted from its samples.")
