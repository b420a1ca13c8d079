"""Holds go to the sensors that showed them, and alerts get spans in the readings' own time."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_SPAN = ("began_at", "ended_at", "first_value", "worst_value")
_JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    for name in (*_SPAN, "lasted_to", "lower_since", "shelved_until"):
        op.add_column("alerts", sa.Column(name, sa.Double()))
    op.add_column("alerts", sa.Column("shelved_warning", sa.Text()))
    op.add_column("alerts", sa.Column("unwatched", sa.Boolean(), nullable=False, server_default=sa.false()))
    for name in (*_SPAN, "happened_at"):
        op.add_column("alert_steps", sa.Column(name, sa.Double()))
    # Only the server's times were kept.
    op.execute(
        "UPDATE alerts SET began_at = raised_at, ended_at = cleared_at, "
        "lasted_to = coalesce(cleared_at, raised_at)"
    )

    op.add_column("faces", sa.Column("said", _JSON))
    op.add_column("faces", sa.Column("refusal", _JSON))
    op.add_column("faces", sa.Column("graded_as", sa.Text()))
    json_columns = (sa.column(name, _JSON) for name in ("state", "sensors", "said"))
    faces = sa.table("faces", sa.column("key"), sa.column("due_at"), sa.column("deleted_at"), *json_columns)
    connection = op.get_bind()
    for face in connection.execute(faces.select().where(faces.c.deleted_at.is_(None))).all():
        sensors, said = _evidence(face.sensors, face.state["reasons"])
        # It is assessed again before anyone reads it.
        connection.execute(
            faces.update().where(faces.c.key == face.key).values(sensors=sensors, said=said, due_at=1)
        )


def _evidence(sensors: dict, reasons: list[dict]) -> tuple[dict, dict]:
    for own in sensors.values():
        for last in own.values():
            last |= {"measured": last["time"], "over_range": last["status"] == "over_range", "holds": []}
    said: dict[str, list[dict]] = {}
    for reason in reasons:
        if reason["model"]:
            said.setdefault(reason["model"], []).append(reason)
        for factor, name in reason["sensors"]:
            if last := sensors.get(factor, {}).get(name):
                if reason["code"] == "over_range":
                    last["over_range"] = True
                elif reason["held"] and not reason["model"]:
                    last["holds"].append(reason | {"sensors": [[factor, name]]})
    return sensors, said
