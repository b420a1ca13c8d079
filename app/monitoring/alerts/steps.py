"""Keeps each step of an alert, and puts its messages in the outbox in the same transaction."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from app.monitoring.alerts import outbox
from app.monitoring.alerts.schemas import StepKind
from app.monitoring.alerts.tables import alert_steps, alerts
from app.monitoring.tables import faces
from app.platform.database import Row
from app.rules.reasons import message_of

_KEPT = ("state", "warning", "reasons", "began_at", "ended_at", "first_value", "worst_value")
WITH_ALERT = sa.select(
    alert_steps, alerts.c.face, alerts.c.cause, faces.c.mine, faces.c.name.label("face_name")
).select_from(alert_steps.join(alerts).join(faces))
_IN_TURN = sa.select(sa.func.pg_advisory_xact_lock(0x5EA3_A1E7))


def with_messages(row: Row) -> dict[str, Any]:
    message = message_of(row.reasons)
    return row._asdict() | {"message": message.en, "message_zh": message.zh}


def take_turn(connection: sa.Connection) -> None:
    """Steps commit in the order of their ids, or a poller could pass one that is not yet visible.

    SQLite has one writer anyway. Lock the face first.
    """
    if connection.dialect.name == "postgresql":
        connection.execute(_IN_TURN)


def take(
    connection: sa.Connection,
    mine: str,
    alert: Mapping[str, Any],
    event: StepKind,
    caller: str,
    now: float,
    action: str | None = None,
    note: str | None = None,
    at: float | None = None,
) -> None:
    """`alert` is the row as the step leaves it, and `at` the time of the reading that led to it."""
    take_turn(connection)
    step = connection.execute(
        alert_steps.insert().returning(alert_steps.c.id),
        {"alert": alert["id"], "event": event, "time": now, "caller": caller, "action": action, "note": note}
        | {name: alert[name] for name in _KEPT}
        | {"happened_at": now if at is None else at},
    ).scalar_one()
    if event != "recorded":
        outbox.post(connection, mine, alert, event, step, now)
