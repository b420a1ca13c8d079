"""An engineer sets an advisory alert aside for a while. The face keeps its colour."""

import time
from math import inf

from app.access.callers import Caller
from app.monitoring.alerts import life, service
from app.monitoring.alerts.raising import FaceAlerts
from app.monitoring.tables import faces
from app.platform.database import Database
from app.terms.errors import conflict, invalid_field
from app.terms.messages import say

MAX_DAYS = 30


def shelve(database: Database, caller: Caller, alert_id: int, until: float, note: str) -> None:
    now = time.time()
    with database.write() as connection:
        face, row = service.lock(connection, caller.scope, alert_id)
        if service.is_binding(row):
            raise conflict("statutory_alert")
        if row["cleared_at"] is not None:
            raise conflict("alert_closed" if row["closed_at"] else "cause_cleared")
        if not now < until <= now + MAX_DAYS * 86400:
            raise invalid_field("until", say("invalid.shelve_until", days=MAX_DAYS))
        alerts = FaceAlerts(connection, face, now)
        alert = alerts.live[row["cause"]]
        alert.state, alert.shelved_until, alert.shelved_warning = "shelved", until, alert.warning
        alerts.take(alert, ["shelved"], caller.name, note=note)
        alerts.save()
        connection.execute(
            faces.update().where(faces.c.key == face.key).values(due_at=min(until, face.due_at or inf))
        )


def unshelve(database: Database, caller: Caller, alert_id: int) -> None:
    with database.write() as connection:
        face, row = service.lock(connection, caller.scope, alert_id)
        if row["state"] == "shelved":
            alerts = FaceAlerts(connection, face, time.time())
            alert = alerts.live[row["cause"]]
            alerts.take(alert, life.unshelve(alert), caller.name)
            alerts.save()
