"""Writes one moment of a database, which may be in use, to one file. The database is only read."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import sqlalchemy as sa
from alembic.runtime.migration import MigrationContext

from app.doors.backup import file as backup_file
from app.doors.backup.tables import IN_RECORD_FILE, create, select_rows
from app.platform.database import Database
from app.platform.migrate import require_known
from app.terms.errors import Problem
from app.terms.messages import say


def back_up(database: Database, path: Path, overwrite: bool) -> dict[str, int]:
    """In the database's own format, so that it can be taken before an upgrade. Returns the rows by table."""
    if database.is_sqlite and not Path(database.url.database or "").is_file():
        raise _no_database(database)
    with _whole_or_absent(path, overwrite) as file, _snapshot(database) as (main, record):
        if (revision := MigrationContext.configure(main).get_current_revision()) is None:
            raise _no_database(database)
        require_known(revision)
        with sa.create_engine("sqlite://", poolclass=sa.NullPool).begin() as blank:
            tables = create(blank, revision)
        contents = ((one, select_rows(record if one.name in IN_RECORD_FILE else main, one)) for one in tables)
        return backup_file.write(file, revision, contents)


def _no_database(database: Database) -> Problem:
    return Problem(404, "no_database", say("storage.no_database", name=database.url.database))


@contextmanager
def _snapshot(database: Database) -> Iterator[tuple[sa.Connection, sa.Connection]]:
    """Connections for the main tables and for the record, which see the same moment."""
    with database.read() as main:
        if not database.is_sqlite:
            main.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
            yield main, main
            return
        with database.record_engine.connect() as record, database.read() as watcher:
            # If the main file did not change while both were opened, they show one moment. A lock would
            # do the same, but might wait long for its turn on a busy service.
            while True:
                before = watcher.exec_driver_sql("PRAGMA data_version").scalar()
                for connection in (main, record):
                    connection.rollback()
                    connection.exec_driver_sql("BEGIN")
                    connection.exec_driver_sql("SELECT count(*) FROM sqlite_master").all()
                if watcher.exec_driver_sql("PRAGMA data_version").scalar() == before:
                    break
            yield main, record


def _refuse_to_overwrite(path: Path, overwrite: bool) -> None:
    if path.exists() and not (overwrite and path.is_file()):
        raise Problem(409, "file_exists", say("storage.file_exists", path=path))


@contextmanager
def _whole_or_absent(path: Path, overwrite: bool) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, and that gets its name once it is on the disk."""
    _refuse_to_overwrite(path, overwrite)
    descriptor, name = tempfile.mkstemp(".partial", f"{path.name}.", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        _refuse_to_overwrite(path, overwrite)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
