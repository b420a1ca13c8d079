"""A model's samples as a ledger."""

from datetime import UTC

import sqlalchemy as sa

from app.access.scope import Scope
from app.modelling.catalog import rows
from app.modelling.samples.stores import LIVE, live_counts, outcome_of, stored_in
from app.modelling.samples.tables import samples
from app.platform.database import Database
from app.sheets.files import Presentation, limit_export
from app.sheets.writer import sample_table, write_table
from app.terms.errors import invalid_field
from app.terms.messages import say
from app.terms.times import moment_at


def export(database: Database, scope: Scope, model_id: str, output: Presentation) -> bytes:
    """Only of the mine that this scope imports into: another's samples would come back as duplicates."""
    with database.read() as connection:
        model = rows.find(connection, scope, model_id)
        mine = scope.home(model.mine)
        elsewhere = sa.exists().where(stored_in(model, scope), LIVE, samples.c.mine != mine)
        if connection.scalar(sa.select(elsewhere)):
            raise invalid_field("mine", say("samples.export_one_mine"))
        limit_export(sum(live_counts(connection, model, scope).values()))
        query = samples.select().where(stored_in(model, scope), LIVE).order_by(samples.c.id)
        live = (
            {
                "id": row.id,
                "features": row.features,
                "outcome": outcome_of(row),
                "status": row.status,
                "external_id": row.external_id,
                "observed_at": None if row.observed_at is None else moment_at(row.observed_at, UTC),
            }
            for row in connection.execute(query)
        )
        table = sample_table(rows.definition_of(model), live, output.language, output.zone)
    return write_table(*table, output.format)
