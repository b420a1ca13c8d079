"""Who changed what. An entry is written in the transaction of the change itself."""

import time
from typing import Any

import sqlalchemy as sa

from app.access.scope import Scope
from app.access.tables import audit
from app.platform.database import Database
from app.platform.paging import Page, Paging, page


def record(
    connection: sa.Connection, caller: str, action: str, subject: str, *, mine: str | None, **detail: Any
) -> None:
    """`action` is such as `samples.added`, and `subject` a path such as `models/outburst-risk`.

    `mine` is the one that may read the entry, besides the whole group.
    """
    entry = {"caller": caller, "action": action, "subject": subject, "mine": mine, "detail": detail}
    connection.execute(audit.insert(), entry | {"time": time.time()})


def entries(database: Database, scope: Scope, paging: Paging, subject: str | None = None) -> Page[Any]:
    query = audit.select().where(scope.own_rows(audit.c.mine))
    if subject is not None:
        query = query.where(audit.c.subject == subject)
    with database.read() as connection:
        return page(connection, query, audit.c.id, paging, newest_first=True)
