"""Reads stored samples in the form in which they are compared with a file's rows."""

import sqlalchemy as sa

from app.access.scope import Scope
from app.modelling.catalog import rows
from app.modelling.samples.matching import Case
from app.modelling.samples.stores import LISTED, LIVE, stored_in
from app.modelling.samples.tables import samples
from app.platform.database import Row
from app.terms.definition import Definition


def feature_names(definition: Definition) -> list[str]:
    return [feature.name for feature in definition.features]


def read_cases(
    connection: sa.Connection, model: Row, mine: str, which: sa.ColumnElement[bool] = LISTED
) -> list[Case]:
    """The live ones come first, so that of two equal samples a row stands for the live one."""
    names = feature_names(rows.definition_of(model))
    wanted = samples.c[
        "id", "features", "level", "value", "observed_at", "external_id", "ledger", "retired_at"
    ]
    query = sa.select(*wanted).where(stored_in(model, Scope(mine)), which).order_by(~LIVE, samples.c.id)
    return [
        Case(
            id,
            (*map(features.get, names), value if level is None else level),
            moment and round(moment),
            external_id,
            ledger,
            retired_at is None,
        )
        for id, features, level, value, moment, external_id, ledger, retired_at in connection.execute(query)
    ]
