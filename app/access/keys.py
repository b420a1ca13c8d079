"""Making and revoking keys. Only a key's hash is stored."""

import secrets
import time
from typing import Any

import sqlalchemy as sa

from app.access import audit
from app.access.keyring import LIVE_KEY, Role, digest
from app.access.tables import keys
from app.platform.database import Database
from app.platform.logs import log
from app.platform.paging import Page, Paging, page
from app.terms.errors import Problem, not_found

SETTING_KEY = "SEAMWATCH_ADMIN_KEY"
"""The name of the key that the setting gives."""
_SHOWN = (keys.c.id, keys.c.name, keys.c.role, keys.c.created_at, keys.c.revoked_at)


def _store(
    connection: sa.Connection, caller: str, name: str, role: Role, key: str | None = None
) -> dict[str, Any]:
    key = key or f"sw_{secrets.token_urlsafe(32)}"
    values = {"name": name, "role": role, "digest": digest(key.encode()), "created_at": time.time()}
    row = connection.execute(keys.insert().values(values).returning(*_SHOWN)).one()
    audit.record(connection, caller, "key.created", f"keys/{row.id}", name=name, role=role)
    return {**row._asdict(), "key": key}


def _revoke(connection: sa.Connection, caller: str, which: sa.ColumnElement[bool]) -> None:
    revoked = keys.update().where(which, LIVE_KEY).values(revoked_at=time.time()).returning(*_SHOWN)
    for row in connection.execute(revoked).all():
        audit.record(connection, caller, "key.revoked", f"keys/{row.id}", name=row.name)


def create(database: Database, caller: str, name: str, role: Role) -> dict[str, Any]:
    try:
        with database.write() as connection:
            return _store(connection, caller, name, role)
    except sa.exc.IntegrityError:
        raise Problem(
            409, "key_exists", f"A key named {name!r} is in use.", f"名为 {name!r} 的密钥已存在。"
        ) from None


def revoke(database: Database, caller: str, key: int | str) -> dict[str, Any]:
    """By id, or by text: the name of a live key, else an id."""
    by_name = sa.select(keys.c.id).where(keys.c.name == str(key), LIVE_KEY)
    by_id = sa.select(keys.c.id).where(sa.cast(keys.c.id, sa.Text) == str(key))
    with database.write() as connection:
        found = connection.scalar(by_name) if isinstance(key, str) else None
        if (found := found or connection.scalar(by_id)) is None:
            raise not_found("key", key)
        _revoke(connection, caller, keys.c.id == found)
        return connection.execute(sa.select(*_SHOWN).where(keys.c.id == found)).one()._asdict()


def list_keys(database: Database, paging: Paging) -> Page[Any]:
    with database.read() as connection:
        return page(connection, sa.select(*_SHOWN), keys.c.id, paging)


def ensure_admin(database: Database, configured: str | None) -> str | None:
    """Honour the setting, or make the first admin key. Returns a key that was made, to be shown once."""
    with database.write() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql("LOCK TABLE keys IN EXCLUSIVE MODE")
        if configured is None:
            if connection.scalar(sa.select(keys.c.id).where(keys.c.role == "admin").limit(1)):
                return None
            return str(_store(connection, "start-up", f"admin-{secrets.token_hex(2)}", "admin")["key"])
        known = connection.execute(keys.select().where(keys.c.digest == digest(configured.encode()))).first()
        if known is None:  # changing the setting retires the key that it gave before
            _revoke(connection, "start-up", keys.c.name == SETTING_KEY)
            _store(connection, "start-up", SETTING_KEY, "admin", configured)
        elif known.revoked_at is not None:
            log.warning("%s holds a revoked key, which stays revoked. Set a new one.", SETTING_KEY)
        return None
