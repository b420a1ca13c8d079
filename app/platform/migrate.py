"""Brings a database to this release's tables. Safe when several processes start at once."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from app import VERSION, bundled
from app.platform.database import Database, sibling
from app.terms.errors import Problem

_ADVISORY_LOCK = 0x5EA3_3A7C


def alembic_config(connection: sa.Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
    return config


@contextmanager
def file_lock(path: Path) -> Iterator[None]:
    """Waits until no other process holds this file. The system frees it if its holder is killed."""
    with closing(sqlite3.connect(path, timeout=2_000_000)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        yield


def upgrade(database: Database) -> None:
    if not database.is_sqlite:
        with database.engine.begin() as connection:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
            _upgrade(connection)
        return
    lock = sibling(database.url, "upgrade.lock")
    lock.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with file_lock(lock):
        for engine in (database.engine, database.record_engine):  # one set of migrations serves both files
            with engine.begin() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                connection.exec_driver_sql("BEGIN")
                _upgrade(connection)


def require_known(revision: str) -> None:
    known = ScriptDirectory.from_config(alembic_config()).walk_revisions()
    if revision not in {script.revision for script in known}:
        raise Problem(
            409,
            "newer_format",
            f"This data (format {revision}) was written by a newer release than Seamwatch {VERSION}. "
            "Nothing was changed. Install that release or a later one.",
            f"数据（格式 {revision}）由比 Seamwatch {VERSION} 更新的版本写入，请先升级。",
        )


def _upgrade(connection: sa.Connection) -> None:
    config = alembic_config(connection)
    current = MigrationContext.configure(connection).get_current_revision()
    if current == ScriptDirectory.from_config(config).get_current_head():
        return
    if current is not None:
        require_known(current)
    if connection.dialect.name == "sqlite":  # wait for the write lock now, rather than fail on it midway
        connection.exec_driver_sql("COMMIT")
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    command.upgrade(config, "head")
