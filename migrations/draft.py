"""Drafts the next migration from the tables: python migrations/draft.py 0002 "Add something"."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from alembic import command

from app.platform.database import Database
from app.platform.migrate import alembic_config, upgrade
from app.platform.settings import Settings

with TemporaryDirectory() as folder:
    database = Database(Settings(data_dir=Path(folder), database_url=None))
    upgrade(database)
    with database.write() as connection:
        command.revision(alembic_config(connection), sys.argv[2], autogenerate=True, rev_id=sys.argv[1])
    database.close()
