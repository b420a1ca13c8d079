"""Console sign-ins. The cookie holds a random token, never the key, and only the token's hash is stored."""

import secrets
import time

import sqlalchemy as sa

from app.access import audit
from app.access.callers import Caller, unauthorized
from app.access.keyring import LIVE_KEY, digest, holder_of
from app.access.tables import keys, sessions
from app.platform.database import Database
from app.terms.times import DAY

COOKIE = "seamwatch_session"
IDLE_SECONDS = 14 * DAY
"""Use renews a session, so a control room's screen stays signed in."""


def csrf_token(token: str) -> str:
    """What a page sends beside the cookie. Another site can make a browser send the cookie, but not this."""
    return digest(f"csrf:{token}".encode())


def start(database: Database, key: str) -> str:
    """The token of a new session."""
    with database.read() as connection:  # a wrong key must not take the write lock
        holder = connection.execute(
            keys.select().where(keys.c.digest == digest(key.strip().encode()), LIVE_KEY)
        ).first()
    if holder is None:
        raise unauthorized()
    token, now = secrets.token_urlsafe(32), time.time()
    with database.write() as connection:
        connection.execute(sessions.delete().where(sessions.c.expires_at <= now))
        values = {"digest": digest(token.encode()), "key_id": holder.id, "expires_at": now + IDLE_SECONDS}
        connection.execute(sessions.insert(), values)
        audit.record(connection, holder.name, "console.signed_in", f"keys/{holder.id}", mine=holder.mine)
    return token


def end(database: Database, token: str) -> None:
    with database.write() as connection:
        connection.execute(sessions.delete().where(sessions.c.digest == digest(token.encode())))


def caller_of(database: Database, token: str) -> Caller | None:
    """Asks the database each time, so a sign-out or a revocation holds at once in every process."""
    now, this = time.time(), sessions.c.digest == digest(token.encode())
    query = sa.select(keys, sessions.c.expires_at).join_from(sessions, keys)
    with database.read() as connection:
        found = connection.execute(query.where(this, LIVE_KEY, sessions.c.expires_at > now)).first()
    if found is None:
        return None
    if found.expires_at < now + IDLE_SECONDS - DAY:
        with database.write() as connection:
            connection.execute(sessions.update().where(this).values(expires_at=now + IDLE_SECONDS))
    return holder_of(found)
