"""Puts a backup into a database that nothing else is using, in one transaction."""

import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command

from app.access import audit
from app.doors.backup import tables as backup_tables
from app.doors.backup.file import Contents, Reader, damaged
from app.doors.backup.tables import IN_RECORD_FILE, insert_rows, kept, select_rows
from app.doors.tables import metadata
from app.platform import migrate
from app.platform.database import UNAVAILABLE, Database
from app.platform.settings import Settings
from app.platform.tables import installation
from app.terms.errors import Problem
from app.terms.messages import Message, say

_FILLED_BY_STARTING = {"installation", "mines", "models", "keys", "audit"}
_OTHER_CONNECTIONS = sa.text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() "
    "AND application_name = 'seamwatch'"
)
_PATIENCE_SECONDS = 2


def restore(settings: Settings, backup: Reader, caller: str, replace: bool) -> dict[str, int]:
    """Returns the rows restored, by table."""
    migrate.require_known(backup.revision)
    with closing(Database(settings)) as database:
        migrate.upgrade(database)
        with _alone(database) as connection:
            _refuse_demo(connection, say("storage.demo_database"))
            if not replace and _holds_data(connection):
                raise Problem(409, "database_not_empty", say("storage.database_not_empty"))
            _clear(connection)
            counts = _load(connection, _in_latest_format(backup, settings.data_dir))
            _refuse_demo(connection, say("storage.demo_backup"))
            _continue_sequences(connection)
            audit.record(
                connection,
                caller,
                "backup.restored",
                "database",
                mine=None,
                taken_at=backup.time,
                release=backup.release,
            )
    return counts


def _in_use() -> Problem:
    # Its processes would go on answering from the models and samples that they hold in memory.
    return Problem(409, "database_in_use", say("storage.database_in_use"))


@contextmanager
def _alone(database: Database) -> Iterator[sa.Connection]:
    """A transaction over every table. A service that starts meanwhile waits for it."""
    if database.is_sqlite:
        with migrate.upgrade_lock(database), _both_files(database) as connection:
            yield connection
        return
    with database.read() as connection:
        deadline = time.monotonic() + _PATIENCE_SECONDS  # the server takes a moment to see that one has left
        while connection.scalar(_OTHER_CONNECTIONS):
            if time.monotonic() > deadline:
                raise _in_use()
            connection.rollback()
            time.sleep(0.1)
        connection.exec_driver_sql(f"LOCK TABLE {_all_tables(connection)}")
        yield connection
        connection.commit()


@contextmanager
def _both_files(database: Database) -> Iterator[sa.Connection]:
    """SQLite commits to two files as one only outside WAL mode, which it leaves only for their sole user."""
    database.close()
    with database.read() as connection:
        connection.exec_driver_sql("ATTACH ? AS record", (database.record_engine.url.database,))
        try:
            for schema in ("main", "record"):
                connection.exec_driver_sql(f"PRAGMA {schema}.journal_mode=DELETE")
        except sa.exc.OperationalError as error:
            if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise _in_use() from None
            raise
        connection.exec_driver_sql("BEGIN EXCLUSIVE")
        yield connection
        connection.commit()


def _all_tables(connection: sa.Connection) -> str:
    return ", ".join(map(connection.dialect.identifier_preparer.format_table, metadata.sorted_tables))


def _place(connection: sa.Connection, table: sa.Table) -> dict[str, Any]:
    """Execution options that send a statement to the file that holds the table."""
    apart = connection.dialect.name == "sqlite" and table.name in IN_RECORD_FILE
    return {"schema_translate_map": {None: "record"}} if apart else {}


def _refuse_demo(connection: sa.Connection, refusal: Message) -> None:
    if connection.scalar(sa.select(installation.c.value).where(installation.c.name == "kind")) == "demo":
        raise Problem(409, "wrong_database", refusal)


def _holds_data(connection: sa.Connection) -> bool:
    """More than a first start leaves. Any other change to models or keys is in the audit trail."""
    trail = metadata.tables["audit"].c
    changed = sa.exists().where(trail.caller != "start-up", trail.action != "console.signed_in")
    return bool(connection.scalar(sa.select(changed))) or any(
        connection.execute(table.select().limit(1), execution_options=_place(connection, table)).first()
        for table in kept(metadata)
        if table.name not in _FILLED_BY_STARTING
    )


def _clear(connection: sa.Connection) -> None:
    """Artifacts too: one that stayed would answer in the name of a restored version."""
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql(f"TRUNCATE {_all_tables(connection)}")
        return
    for table in reversed(metadata.sorted_tables):
        connection.execute(table.delete(), execution_options=_place(connection, table))


def _in_latest_format(backup: Reader, folder: Path) -> Contents:
    """An older backup goes through a scratch database of its own format, and the migrations since."""
    if backup.revision == backup_tables.latest_format():
        yield from backup.contents(kept(metadata))
        return
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="restoring-", dir=folder) as scratch:
        url = sa.URL.create("sqlite", database=str(Path(scratch, "scratch.db")))
        with sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True).begin() as connection:
            for table, rows in backup.contents(backup_tables.create(connection, backup.revision)):
                insert_rows(connection, table, rows, {})
            command.upgrade(migrate.alembic_config(connection), "head")
            for table in kept(metadata):
                yield table, select_rows(connection, table)


def _load(connection: sa.Connection, contents: Contents) -> dict[str, int]:
    try:
        return {
            table.name: insert_rows(connection, table, rows, _place(connection, table))
            for table, rows in contents
        }
    except UNAVAILABLE:
        raise
    except sa.exc.StatementError as error:
        raise damaged(f"the database refuses a row: {error.orig}") from None


def _continue_sequences(connection: sa.Connection) -> None:
    """SQLite counts on from the highest key by itself."""
    if connection.dialect.name == "sqlite":
        return
    for table in kept(metadata):
        if (column := table.autoincrement_column) is not None:
            sequence = connection.scalar(sa.select(sa.func.pg_get_serial_sequence(table.name, column.name)))
            highest = connection.scalar(sa.select(sa.func.max(column))) or 0
            # Unlike setval, this is undone if the transaction is.
            connection.exec_driver_sql(f"ALTER SEQUENCE {sequence} RESTART WITH {highest + 1}")
