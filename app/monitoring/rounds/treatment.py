"""A passed effect check marks a face as treated. What its models read was measured before the measures."""

from app.access.scope import Scope
from app.modelling.predictions.schemas import RecordedPrediction
from app.monitoring.alerts import shelving
from app.monitoring.alerts.raising import SERVICE
from app.monitoring.faces import logbook
from app.monitoring.faces.sitting import Sitting
from app.monitoring.tables import faces
from app.platform.database import Database
from app.rules.standing import FaceStanding, steps
from app.terms.definition import Definition
from app.terms.messages import say
from app.terms.times import DAY


def follow(sitting: Sitting, before: FaceStanding | None, after: FaceStanding | None) -> None:
    """The alerts of its outburst models are shelved for as long as it is in treated ground."""
    was, now = (one["treated"] if one else None for one in (before, after))
    models = sitting.vocabulary.models
    causes = [f"model:{name}" for name, one in models.items() if one and one.definition.hazard == "outburst"]
    if now == was or not causes:
        return
    if now:
        note = " / ".join(say("standing_reason.treated", round=now["round"]))
        until = sitting.now + shelving.MAX_DAYS * DAY
        shelving.set_aside(sitting.connection, sitting.face, causes, SERVICE, until, note)
    else:
        shelving.bring_back(sitting.connection, sitting.face, causes, SERVICE)


def covers(database: Database, scope: Scope, prediction: RecordedPrediction, definition: Definition) -> bool:
    """Whether the ground that the prediction was about had been treated, or was afterwards."""
    if prediction["face"] is None or definition.hazard not in ("outburst", None):
        return False
    own = faces.select().where(faces.c.id == prediction["face"], scope.own_rows(faces.c.mine))
    with database.read() as connection:
        face = connection.execute(own).first()
        taken = list(steps(logbook.entries(connection, face.key))) if face else []
    if not taken:
        return False
    earlier = [step for step in taken if step.entry.time <= prediction["time"]]
    then = (earlier or taken[:1])[-1].after
    later = (step for step in taken[len(earlier) :] if step.entry.chainage <= then["allowed"])
    return bool(then["treated"]) or any(step.after["treated"] for step in later)
