"""Which tables a backup holds, in any format, and their rows in and out."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.script import ScriptDirectory

from app.doors.backup.file import Rows
from app.platform.database import Json, in_parts
from app.platform.migrate import alembic_config

LEFT_OUT = frozenset({"artifacts", "sessions", "workers", "alembic_version"})
"""Artifacts are pickles, and are refitted. The others describe processes and browsers that will be gone."""
IN_RECORD_FILE = frozenset({"predictions"})
"""On SQLite, these are in the second file."""
_ROWS_AT_ONCE = 200  # a row of predictions can be 100 KB


def latest_format() -> str | None:
    return ScriptDirectory.from_config(alembic_config()).get_current_head()


def kept(metadata: sa.MetaData) -> list[sa.Table]:
    """A table comes after those that it refers to."""
    return [table for table in metadata.sorted_tables if table.name not in LEFT_OUT]


def create(connection: sa.Connection, revision: str) -> list[sa.Table]:
    """Makes the tables of that format in an empty SQLite database, and returns those that are kept."""
    command.upgrade(alembic_config(connection), revision)
    metadata = sa.MetaData()

    @sa.event.listens_for(metadata, "column_reflect")
    def portable(inspector: object, table: object, column: dict[str, Any]) -> None:
        if isinstance(column["type"], sa.JSON):
            column["type"] = Json

    metadata.reflect(connection)
    return kept(metadata)


def select_rows(connection: sa.Connection, table: sa.Table) -> Iterator[Any]:
    query = table.select().order_by(*table.primary_key).execution_options(yield_per=_ROWS_AT_ONCE)
    with connection.execute(query) as result:
        yield from result


def insert_rows(connection: sa.Connection, table: sa.Table, rows: Rows, options: dict[str, Any]) -> int:
    names, count = table.c.keys(), 0
    for part in in_parts(rows, _ROWS_AT_ONCE):
        values = [dict(zip(names, row, strict=True)) for row in part]
        connection.execute(table.insert(), values, execution_options=options)
        count += len(part)
    return count
