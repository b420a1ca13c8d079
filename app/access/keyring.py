"""Who is calling. Live keys are held in memory, and read again from the database twice a second."""

import hashlib
from dataclasses import dataclass
from typing import Literal, get_args

import sqlalchemy as sa

from app.access.tables import keys
from app.platform.database import Database
from app.terms.errors import Problem

Role = Literal["monitor", "engineer", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
LIVE_KEY = keys.c.revoked_at.is_(None)


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    role: Role

    def may_act_as(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def require(self, role: Role) -> None:
        if not self.may_act_as(role):
            raise Problem(
                403,
                "forbidden",
                f"This needs the role {role}; the key has the role {self.role}.",
                f"此操作需要 {role} 角色，当前密钥的角色是 {self.role}。",
            )


DEMO_CALLER = Caller("demo", "admin")


def digest(key: bytes) -> str:
    # Keys are long and random, so a slow password hash would buy nothing.
    return hashlib.sha256(key).hexdigest()


def unauthorized() -> Problem:
    return Problem(
        401, "unauthorized", "Send a valid key as `Authorization: Bearer KEY`.", "密钥缺失、无效或已被吊销。"
    )


class Keyring:
    def __init__(self, database: Database, keyless: bool) -> None:
        self.database = database
        self.keyless = keyless
        self.callers: dict[str, Caller] = {}
        """By digest."""

    def refresh(self) -> None:
        self.callers = self._live(sa.true())

    def look_up(self, key_digest: str) -> Caller | None:
        """Asks the database, as the key may be newer than the last refresh."""
        return self._live(keys.c.digest == key_digest).get(key_digest)

    def _live(self, which: sa.ColumnElement[bool]) -> dict[str, Caller]:
        with self.database.read() as connection:
            rows = connection.execute(keys.select().where(LIVE_KEY, which))
            return {row.digest: Caller(row.name, row.role) for row in rows}
