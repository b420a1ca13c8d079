"""Makes a face's alerts follow its reasons: one live alert for each cause."""

from collections.abc import Iterable, Mapping
from typing import Any

import sqlalchemy as sa

from app.monitoring.alerts import steps
from app.monitoring.alerts.schemas import StepKind
from app.monitoring.alerts.tables import alerts
from app.platform.database import Row
from app.rules.colours import RANK, Colour, highest
from app.rules.reasons import Reason, cause_of

SERVICE = "seamwatch"
"""Who takes the steps that no person takes."""
SETTLE_SECONDS = 120.0
"""How long a model that is near its threshold, or has just bounced, must stay lower for its alert to fall."""

_LIVE = alerts.select().where(alerts.c.face == sa.bindparam("face"), alerts.c.closed_at.is_(None))
_UPDATE = alerts.update().where(alerts.c.id == sa.bindparam("alert"))


def follow(
    connection: sa.Connection,
    face: Row,
    reasons: Iterable[Reason],
    near: Mapping[str, Colour],
    now: float,
    caller: str = SERVICE,
) -> float | None:
    """`near` has the causes that may linger. The face is locked. Returns when the next alert settles."""
    causes: dict[str, list[Reason]] = {}
    for reason in reasons:
        causes.setdefault(cause_of(reason), []).append(reason)
    settling = []
    for row in connection.execute(_LIVE, {"face": face.id}).all():
        alert = row._asdict()
        event, changes = next_step(alert, causes.pop(row.cause, []), near.get(row.cause), now)
        if changes := {name: value for name, value in changes.items() if value != alert[name]}:
            connection.execute(_UPDATE, {"alert": row.id, **changes})
        alert |= changes
        if event:
            steps.take(connection, face.mine, alert, event, caller, now)
        settling.append(alert["settles_at"])
    for cause, own in causes.items():
        colour = own[0]["warning"]
        new = {"face": face.id, "cause": cause, "state": "open", "warning": colour, "peak": colour}
        created = connection.execute(
            alerts.insert().returning(alerts), new | {"raised_at": now, "reasons": own}
        )
        steps.take(connection, face.mine, created.one()._asdict(), "raised", caller, now)
    return min(filter(None, settling), default=None)


def next_step(
    alert: Mapping[str, Any], reasons: list[Reason], near: Colour | None, now: float
) -> tuple[StepKind | None, dict[str, Any]]:
    """What these reasons do to a live alert, and the columns that change."""
    was = "none" if alert["cleared_at"] else alert["warning"]
    colour = highest(reason["warning"] for reason in reasons)
    if RANK[colour] > RANK[was]:
        bounced = alert["fell_at"] is not None and now - alert["fell_at"] < SETTLE_SECONDS
        risen = {"warning": colour, "peak": highest([colour, alert["peak"]]), "reasons": reasons}
        return "returned" if was == "none" else "escalated", risen | {
            "state": "open",
            "cleared_at": None,
            "settles_at": None,
            "unsteady": bounced,
        }
    if colour == was:
        if not reasons:
            return None, {}
        same = {"reasons": reasons, "settles_at": None}
        # An acknowledged "untrained" must not swallow the death of a sensor.
        if _subjects(reasons) - _subjects(alert["reasons"]):
            return "widened", same | {"state": "open"}
        return None, same
    if near is not None and (alert["unsteady"] or RANK[near] >= RANK[was]):
        settles_at = alert["settles_at"] or now + SETTLE_SECONDS
        if now < settles_at:
            return None, {"settles_at": settles_at}
    fallen = {"fell_at": now, "settles_at": None, "unsteady": False}
    if reasons:
        return "eased", fallen | {"warning": colour, "reasons": reasons}
    return "cleared", fallen | {"cleared_at": now}


def _subjects(reasons: Iterable[Reason]) -> set[tuple[str, str | None]]:
    """A factor that goes from faulty to stale is the same trouble."""
    return {(reason["code"].partition("_")[0], reason["subject"]) for reason in reasons}
