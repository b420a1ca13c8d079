"""Brings a database to this release's tables. Safe when several processes start at once."""

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from filelock import FileLock

from app import VERSION, bundled
from app.platform.database import Database, sibling
from app.terms.errors import Problem
from app.terms.messages import say

_ADVISORY_LOCK = 0x5EA3_3A7C


def alembic_config(connection: sa.Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
    return config


def upgrade_lock(database: Database) -> FileLock:
    """For SQLite. The system frees it if its holder is killed."""
    path = sibling(database.url, "upgrade.lock")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return FileLock(path)


def upgrade(database: Database) -> None:
    if not database.is_sqlite:
        with database.engine.begin() as connection:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
            _upgrade(connection)
        return
    with upgrade_lock(database):
        for engine in (database.engine, database.record_engine):  # one set of migrations serves both files
            with engine.begin() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                connection.exec_driver_sql("BEGIN")
                _upgrade(connection)


def require_known(revision: str) -> None:
    known = ScriptDirectory.from_config(alembic_config()).walk_revisions()
    if revision not in {script.revision for script in known}:
        raise Problem(409, "newer_format", say("storage.newer_format", format=revision, release=VERSION))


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
