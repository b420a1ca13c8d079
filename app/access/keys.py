"""Making and revoking keys. Only a key's hash is stored."""

import secrets
import time
from typing import Any

import sqlalchemy as sa

from app.access import audit, mines
from app.access.callers import Caller, Role
from app.access.keyring import LIVE_KEY, digest
from app.access.schemas import NewKey
from app.access.scope import Scope
from app.access.tables import keys
from app.platform.database import Database
from app.platform.logs import log
from app.platform.paging import Page, Paging, page
from app.terms.errors import conflict, not_found

SETTING_KEY = "SEAMWATCH_ADMIN_KEY"
"""The name of the key that the setting gives."""
_SHOWN = keys.c["id", "name", "role", "mine", "created_at", "revoked_at"]


def _store(
    connection: sa.Connection,
    caller: str,
    name: str,
    role: Role,
    mine: str | None = None,
    key: str | None = None,
) -> dict[str, Any]:
    key = key or f"sw_{secrets.token_urlsafe(32)}"
    values = {
        "name": name,
        "role": role,
        "mine": mine,
        "digest": digest(key.encode()),
        "created_at": time.time(),
    }
    row = connection.execute(keys.insert().values(values).returning(*_SHOWN)).one()
    audit.record(connection, caller, "key.created", f"keys/{row.id}", mine=mine, name=name, role=role)
    return {**row._asdict(), "key": key}


def _revoke(connection: sa.Connection, caller: str, which: sa.ColumnElement[bool]) -> None:
    revoked = keys.update().where(which, LIVE_KEY).values(revoked_at=time.time()).returning(*_SHOWN)
    for row in connection.execute(revoked).all():
        audit.record(connection, caller, "key.revoked", f"keys/{row.id}", mine=row.mine, name=row.name)


def create(database: Database, caller: Caller, new: NewKey) -> dict[str, Any]:
    try:
        with database.write() as connection:
            mine = mines.owner(connection, caller.scope, new.mine)
            return _store(connection, caller.name, new.name, new.role, mine)
    except sa.exc.IntegrityError:
        raise conflict("key_exists", name=new.name) from None


def revoke(database: Database, caller: Caller, key: int | str) -> dict[str, Any]:
    """By id, or by text: the name of a live key, else an id."""
    own = sa.select(keys.c.id).where(caller.scope.own_rows(keys.c.mine))
    by_name = own.where(keys.c.name == str(key), LIVE_KEY)
    by_id = own.where(sa.cast(keys.c.id, sa.Text) == str(key))
    with database.write() as connection:
        found = connection.scalar(by_name) if isinstance(key, str) else None
        if (found := found or connection.scalar(by_id)) is None:
            raise not_found("key", key)
        _revoke(connection, caller.name, keys.c.id == found)
        return connection.execute(sa.select(*_SHOWN).where(keys.c.id == found)).one()._asdict()


def list_keys(database: Database, scope: Scope, paging: Paging) -> Page[Any]:
    with database.read() as connection:
        return page(connection, sa.select(*_SHOWN).where(scope.own_rows(keys.c.mine)), keys.c.id, paging)


def ensure_admin(database: Database, configured: str | None) -> str | None:
    """Honour the setting, or make the first admin key. Returns a key that was made, to be shown once."""
    with database.write() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql("LOCK TABLE keys IN EXCLUSIVE MODE")
        if configured is None:
            if connection.scalar(
                sa.select(keys.c.id).where(keys.c.role == "admin", keys.c.mine.is_(None)).limit(1)
            ):
                return None
            return str(_store(connection, "start-up", f"admin-{secrets.token_hex(2)}", "admin")["key"])
        known = connection.execute(keys.select().where(keys.c.digest == digest(configured.encode()))).first()
        if known is None:  # changing the setting retires the key that it gave before
            _revoke(connection, "start-up", keys.c.name == SETTING_KEY)
            _store(connection, "start-up", SETTING_KEY, "admin", key=configured)
        elif known.revoked_at is not None:
            log.warning("%s holds a revoked key, which stays revoked. Set a new one.", SETTING_KEY)
        return None
