"""Asks for the refit of an active version that cannot be opened, and never in a circle."""

import sqlalchemy as sa

from app.modelling.catalog import rows, transitions
from app.modelling.catalog.tables import models
from app.modelling.training import versions
from app.modelling.training.artifacts import libraries
from app.modelling.training.tables import versions as table
from app.platform.database import Database, Row
from app.terms.messages import Message, say


def ask_for(database: Database, model: Row, why: Message) -> bool:
    """Returns whether a refit is on its way.

    A refit that is stored whole and still does not open comes from a worker with other releases than this
    process has. The next would be no better.
    """
    if model.refit_version is not None:
        return True
    with database.write() as connection:
        lost = why in (say("unusable.absent"), say("unusable.damaged"))
        if not lost and versions.find(connection, model.key, model.active_version).parent is not None:
            return False
        transitions.request_refit(connection, model)
    return True


def ask_for_outdated(connection: sa.Connection) -> None:
    """Once, when a process starts: its releases may be new."""
    active = (table.c.model_key == models.c.key) & (table.c.number == models.c.active_version)
    query = sa.select(*models.c["key", "active_version"], table.c.libraries).join(table, active)
    for model in connection.execute(query.where(rows.LIVE).order_by(models.c.key)).all():
        if model.libraries != libraries():
            transitions.request_refit(connection, model)
