"""Live keys and mines, held in memory and read again from the database twice a second."""

import hashlib

import sqlalchemy as sa

from app.access.callers import Caller
from app.access.scope import Scope
from app.access.tables import keys, mines
from app.platform.database import Database, Row

LIVE_KEY = keys.c.revoked_at.is_(None)


def digest(key: bytes) -> str:
    # Keys are long and random, so a slow password hash would buy nothing.
    return hashlib.sha256(key).hexdigest()


def holder_of(key: Row) -> Caller:
    return Caller(key.name, key.role, Scope(key.mine))


class Keyring:
    def __init__(self, database: Database, keyless: bool) -> None:
        self.database = database
        self.keyless = keyless
        self.callers: dict[str, Caller] = {}
        """By digest."""
        self.mines: set[str] = set()

    def refresh(self) -> None:
        self.callers = self._live(sa.true())
        self.read_mines()

    def read_mines(self) -> set[str]:
        with self.database.read() as connection:
            self.mines = set(connection.scalars(sa.select(mines.c.id)))
        return self.mines

    def look_up(self, key_digest: str) -> Caller | None:
        """Asks the database, as the key may be newer than the last refresh."""
        return self._live(keys.c.digest == key_digest).get(key_digest)

    def _live(self, which: sa.ColumnElement[bool]) -> dict[str, Caller]:
        with self.database.read() as connection:
            return {
                key.digest: holder_of(key) for key in connection.execute(keys.select().where(LIVE_KEY, which))
            }
