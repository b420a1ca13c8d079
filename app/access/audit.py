"""Who changed what. An entry is written in the transaction of the change itself."""

import time
from typing import Any

import sqlalchemy as sa

from app.access.tables import audit
from app.platform.database import Database
from app.platform.paging import Page, Paging, page


def record(connection: sa.Connection, caller: str, action: str, subject: str, **detail: Any) -> None:
    """`subject` is a path such as `models/outburst-risk`; `action` is such as `samples.added`."""
    connection.execute(
        audit.insert(),
        {"time": time.time(), "caller": caller, "action": action, "subject": subject, "detail": detail},
    )


def entries(database: Database, paging: Paging, subject: str | None = None) -> Page[Any]:
    query = audit.select() if subject is None else audit.select().where(audit.c.subject == subject)
    with database.read() as connection:
        return page(connection, query, audit.c.id, paging, newest_first=True)
