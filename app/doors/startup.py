"""Makes a database ready for use. Every command that touches one begins here."""

import sqlalchemy as sa

from app.access import mines
from app.modelling.catalog.service import install_built_ins
from app.modelling.training import refits
from app.platform import migrate
from app.platform.database import Database, wait_for_locks
from app.platform.settings import Settings
from app.platform.tables import installation
from app.terms.errors import Problem
from app.terms.messages import say


def prepare(settings: Settings) -> None:
    database = Database(settings)
    try:
        migrate.upgrade(database)
        with database.write() as connection:
            if not database.is_sqlite:
                wait_for_locks(connection)
                connection.exec_driver_sql("LOCK TABLE installation IN EXCLUSIVE MODE")
            _keep_demo_apart(connection, settings.is_demo)
            mines.install_default(connection)
            install_built_ins(connection)
            refits.ask_for_outdated(connection)
    finally:
        database.close()


def _keep_demo_apart(connection: sa.Connection, demo: bool) -> None:
    wanted = "demo" if demo else "mine"
    found = connection.scalar(sa.select(installation.c.value).where(installation.c.name == "kind"))
    if found is None:
        connection.execute(installation.insert().values(name="kind", value=wanted))
    elif found != wanted:
        raise Problem(409, "wrong_database", say("storage.holds_real" if demo else "storage.holds_demo"))
