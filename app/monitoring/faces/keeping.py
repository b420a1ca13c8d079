"""Writes a face's row, and the assessments that join its history."""

from math import inf
from typing import Any, Literal, NotRequired, TypedDict

import sqlalchemy as sa

from app.modelling.predictions.schemas import Prediction
from app.monitoring.tables import assessments, face_models, faces
from app.platform.database import Row, to_json
from app.rules.colours import Colour
from app.rules.evidence import CLOCK_SLACK_SECONDS
from app.rules.reasons import TracedReason
from app.rules.values import fresh_values
from app.rules.working import Working
from app.terms.definition import Factors, Hazard

Trigger = Literal["readings", "change", "silence", "model", "advice", "round"]
_BRIEF = ("id", "version", "warning", "label", "hazard", "value")
_UPDATE = faces.update().where(faces.c.key == sa.bindparam("face_key"))
_END_LAST = assessments.update().where(
    assessments.c.face_key == sa.bindparam("face"),
    assessments.c.id == sa.bindparam("last"),
    assessments.c.until.is_(None),
)
_ROUTINE = {"assessed_at", "sensors", "emission", "fresh_until", "due_at", "last_reading_at"}


class FaceState(TypedDict):
    """Its last assessment, as its row holds it."""

    warning: Colour
    hazards: dict[Hazard, Colour]
    reasons: list[TracedReason]
    notices: list[TracedReason]
    verdict: list[Any]
    assessments: dict[str, Prediction]
    """By model, the last that were recorded."""
    rows: dict[str, Factors]
    """What those were asked about."""
    behind: bool
    """Whether the factors have moved since."""
    emission_top: float | None
    basis: list[list[Any]]
    graded: bool
    quiet_until: float | None
    alerting: NotRequired[bool]


def keep(
    connection: sa.Connection, face: Row, trigger: Trigger, state: FaceState, shown: Working, now: float
) -> int:
    """Adds an assessment to the face's history, and returns its id."""
    number = int(now * 1e6)
    if number <= face.assessment <= number + CLOCK_SLACK_SECONDS * 1e6:  # another host's clock is ahead
        number = face.assessment + 1
    if face.assessment:
        until = min(face.fresh_until or inf, now)
        connection.execute(_END_LAST, {"face": face.key, "last": face.assessment, "until": until})
    briefs = {name: {key: one.get(key) for key in _BRIEF} for name, one in state["assessments"].items()}
    row = {"face_key": face.key, "id": number, "trigger": trigger, "warning": state["warning"]}
    row |= {"factors": fresh_values(shown.factors), "limits": shown.limits, "reasons": state["reasons"]}
    connection.execute(assessments.insert(), row | {"answers": briefs})
    if (basis := state["basis"]) != face.state.get("basis"):
        connection.execute(face_models.delete().where(face_models.c.face_key == face.key))
        if basis:
            connection.execute(face_models.insert().values([(face.key, *one) for one in basis]))
    return number


def save(
    connection: sa.Connection, face_key: int, columns: dict[str, Any], together: list[dict[str, Any]] | None
) -> None:
    """The row of a face whose state stands is left in `together`, if given, for `save_together`."""
    if together is not None and columns.keys() == _ROUTINE:
        together.append({"key": face_key, **columns})
    else:
        connection.execute(_UPDATE, {"face_key": face_key, **columns})


def save_together(connection: sa.Connection, rows: list[dict[str, Any]]) -> None:
    """A mine's file changes hundreds of faces, and a statement for each would be half its cost."""
    if len(rows) > 1 and connection.dialect.name == "postgresql":
        assigned = ", ".join(f"{name} = sent.{name}" for name in sorted(_ROUTINE))
        connection.exec_driver_sql(
            f"UPDATE faces SET {assigned} FROM json_populate_recordset(NULL::faces, %s) AS sent "
            "WHERE faces.key = sent.key AND faces.key = ANY(%s)",
            (to_json(rows), [row["key"] for row in rows]),
        )
    elif rows:
        connection.execute(_UPDATE, [{"face_key": row.pop("key"), **row} for row in rows])
