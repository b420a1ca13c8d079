"""Makes a database ready for use. Every command that touches one begins here."""

import sqlalchemy as sa

from app.modelling.catalog.service import install_built_ins
from app.platform import migrate
from app.platform.database import Database
from app.platform.settings import Settings
from app.platform.tables import installation
from app.terms.errors import Problem


def prepare(settings: Settings) -> None:
    database = Database(settings)
    try:
        migrate.upgrade(database)
        with database.write() as connection:
            if not database.is_sqlite:
                connection.exec_driver_sql("LOCK TABLE installation IN EXCLUSIVE MODE")
            _keep_demo_apart(connection, settings.is_demo)
            install_built_ins(connection)
    finally:
        database.close()


def _keep_demo_apart(connection: sa.Connection, demo: bool) -> None:
    wanted = "demo" if demo else "mine"
    found = connection.scalar(sa.select(installation.c.value).where(installation.c.name == "kind"))
    if found is None:
        connection.execute(installation.insert().values(name="kind", value=wanted))
    elif found != wanted:
        holds = (
            ("a mine's own data", "矿井的真实数据")
            if demo
            else ("a demo's generated data", "演示用的生成数据")
        )
        raise Problem(
            409,
            "wrong_database",
            f"This database holds {holds[0]}. Real and generated data never mix: use another folder.",
            f"此数据库保存的是{holds[1]}，真实数据与生成数据不能混用。请改用其他数据目录。",
        )
