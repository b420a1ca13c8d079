"""The stored formats, and databases opened without a service."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

from app.doors.backup.file import Reader
from app.doors.backup.restoring import restore
from app.doors.backup.tables import IN_RECORD_FILE, kept
from app.doors.backup.writing import back_up
from app.doors.tables import metadata
from app.platform.database import Database
from app.platform.settings import Settings

FOLDER = Path(__file__).parent
FORMATS = sorted(path.parent for path in FOLDER.glob("*/backup.gz"))
"""A folder for each format that a release has written, oldest first."""
SQLITE_FILES = ("seamwatch", "seamwatch-predictions")


def settings_of(service):
    return Settings(data_dir=service.data_dir, database_url=service.database_url)


def put(settings, path, replace=False):
    with path.open("rb") as file:
        return restore(settings, Reader(file), "test", replace)


def take(settings, path, overwrite=False):
    with closing(Database(settings)) as database:
        return back_up(database, path, overwrite)


def load_dumps(stored, data_dir):
    data_dir.mkdir()
    for name in SQLITE_FILES:
        with closing(sqlite3.connect(data_dir / f"{name}.db")) as connection:
            connection.executescript(gzip.decompress((stored / f"{name}.sql.gz").read_bytes()).decode())


def execute(settings, *statements):
    with closing(Database(settings)) as database, database.write() as connection:
        for statement in statements:
            connection.execute(statement)


def contents(settings):
    """Every row that a backup must keep, less the audit trail's entries for restores."""
    found = {}
    with closing(Database(settings)) as database:
        for table in kept(metadata):
            with (
                database.record_engine if table.name in IN_RECORD_FILE else database.engine
            ).connect() as one:
                rows = [row._asdict() for row in one.execute(table.select())]
            rows.sort(key=lambda row, table=table: [row[column.name] for column in table.primary_key])
            found[table.name] = [row for row in rows if row.get("action") != "backup.restored"]
    del found["installation"]  # each readiness check changes it
    return found
