"""Faces that were treated and then stayed quiet.

Their factors were measured before the treatment, so they show neither that such factors are safe nor that
the warning was false. They are kept, apart from the samples.
"""

import time
from typing import Any

import sqlalchemy as sa

from app.access import audit
from app.access.callers import Caller
from app.access.scope import Scope
from app.modelling.catalog import rows
from app.modelling.predictions.schemas import RecordedPrediction
from app.modelling.predictions.tables import treated_outcomes
from app.modelling.samples.admission import NewSample
from app.modelling.samples.stores import LIVE, outcome_of, stored_in
from app.modelling.samples.tables import samples
from app.platform.database import Database, Row
from app.platform.paging import Page, Paging, page
from app.terms.errors import Problem, conflict
from app.terms.messages import say


def already_reported() -> Problem:
    return Problem(409, "outcome_reported", say("outcome.treated_before"))


def _own(model: Row, scope: Scope) -> sa.ColumnElement[bool]:
    return sa.and_(treated_outcomes.c.model_key == model.key, scope.own_rows(treated_outcomes.c.mine))


def find(connection: sa.Connection, model: Row, prediction: RecordedPrediction) -> Row | None:
    own = _own(model, Scope(prediction["mine"])), treated_outcomes.c.prediction == prediction["id"]
    return connection.execute(treated_outcomes.select().where(*own)).first()


def keep(database: Database, caller: Caller, prediction: RecordedPrediction, quiet: NewSample) -> bool:
    """Returns whether it was kept already."""
    mine = prediction["mine"]
    with database.write() as connection:
        model = rows.find(connection, Scope(mine), prediction["model"], lock=True)
        as_sample = stored_in(model, Scope(mine)), LIVE, samples.c.external_id == quiet.external_id
        if sample := connection.scalar(sa.select(samples.c.id).where(*as_sample)):
            raise conflict("outcome_reported", sample=sample)
        if before := find(connection, model, prediction):
            if outcome_of(before) != quiet.outcome:
                raise already_reported()
            return True
        kept = {
            "model_key": model.key,
            "prediction": prediction["id"],
            "features": quiet.features,
            "level" if isinstance(quiet.outcome, str) else "value": quiet.outcome,
            "observed_at": quiet.observed_at,
            "caller": caller.name,
            "created_at": time.time(),
            "mine": mine,
        }
        connection.execute(treated_outcomes.insert(), kept)
        subject = f"models/{model.id}"
        audit.record(
            connection, caller.name, "outcome.treated", subject, mine=mine, prediction=prediction["id"]
        )
    return False


def forget(database: Database, treated: Row) -> None:
    with database.write() as connection:
        connection.execute(treated_outcomes.delete().where(treated_outcomes.c.id == treated.id))


def count(connection: sa.Connection, model: Row, scope: Scope) -> int:
    return connection.execute(sa.select(sa.func.count()).where(_own(model, scope))).scalar_one()


def list_treated(database: Database, caller: Caller, model_id: str, paging: Paging) -> Page[Any]:
    def view(row: Row) -> dict[str, Any]:
        features = row.features if caller.may_act_as("engineer") else None
        return row._asdict() | {"outcome": outcome_of(row), "features": features}

    with database.read() as connection:
        model = rows.find(connection, caller.scope, model_id)
        query = treated_outcomes.select().where(_own(model, caller.scope))
        return page(connection, query, treated_outcomes.c.id, paging, view)
