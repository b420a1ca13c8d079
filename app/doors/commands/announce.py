"""Tells the person who started the demo when it can answer, and how to ask."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import sqlalchemy as sa

from app.doors import server
from app.doors.application import FOLLOW_SECONDS
from app.doors.demo.seed import curl_line
from app.modelling.catalog import rows
from app.modelling.catalog.tables import models
from app.platform.database import Database


def when_ready(database: Database, host: str, port: int, keyed: bool, say: Callable[[str], None]) -> None:
    """Returns at once. What is printed works from the moment that it is printed."""
    host = "127.0.0.1" if host in ("0.0.0.0", "::") else host
    address = server.address(host, port)
    untrained = sa.select(models.c.id).where(rows.LIVE, rows.OWED, models.c.active_version.is_(None))

    def ready() -> bool:
        with suppress(OSError), socket.create_connection((host, port), 1), database.read() as connection:
            return connection.scalar(untrained) is None
        return False

    def announce() -> None:
        while not ready():
            time.sleep(0.25)
        time.sleep(3 * FOLLOW_SECONDS)
        say(
            "\nSeamwatch is serving generated demo data. Stop it with Ctrl-C.\n\n"
            f"  Console   {address}/\n  API docs  {address}/docs\n\n{curl_line(address, keyed)}\n"
        )

    threading.Thread(target=announce, daemon=True).start()
