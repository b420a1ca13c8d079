"""Inserts many rows in one transaction, and keeps SQLite's one writer for as short a time as can be."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from app.platform.database import Database, insert_many

Insert = Callable[..., None]
"""Inserts its rows. It is given, by name, the values that they all share."""


def inserter(
    connection: sa.Connection, table: sa.Table, columns: tuple[str, ...], rows: Iterable[Sequence[Any]]
) -> Insert:
    def insert(**shared: Any) -> None:
        insert_many(connection, table, (*columns, *shared), ((*row, *shared.values()) for row in rows))

    return insert


@contextmanager
def write_staged(
    database: Database, table: sa.Table, columns: tuple[str, ...], rows: Iterable[Sequence[Any]]
) -> Iterator[tuple[sa.Connection, Insert | None]]:
    """A transaction, before which the rows go into a temporary table: copying them is the quick part.

    PostgreSQL's writers do not wait for each other, so there nothing is staged.
    """
    if not database.is_sqlite:
        with database.write() as connection:
            yield connection, None
        return
    own = (sa.Column(name, table.c[name].type) for name in columns)
    staged = sa.Table("staged", sa.MetaData(), *own, prefixes=["TEMPORARY"])

    def insert(**shared: Any) -> None:
        whole = sa.select(staged, *map(sa.literal, shared.values()))
        connection.execute(table.insert().from_select([*columns, *shared], whole))

    with database.read() as connection:
        connection.detach()  # it is closed afterwards, and its table goes with it
        connection.exec_driver_sql("BEGIN")
        staged.create(connection)
        insert_many(connection, staged, columns, rows)
        connection.commit()
        with database.write(on=connection):
            yield connection, insert
