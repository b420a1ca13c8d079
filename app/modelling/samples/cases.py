"""Reads stored samples in the form in which they are compared with a file's rows."""

import sqlalchemy as sa

from app.access.scope import Scope
from app.modelling.catalog import rows
from app.modelling.samples.matching import Case
from app.modelling.samples.stores import LISTED, LIVE, stored_in
from app.modelling.samples.tables import samples
from app.platform.database import Row

_COLUMNS = samples.c["id", "features", "level", "value", "observed_at", "external_id", "ledger"]


def read_cases(
    connection: sa.Connection, model: Row, mine: str, which: sa.ColumnElement[bool] = LISTED
) -> list[Case]:
    """The live ones come first, so that of two equal samples a row stands for the live one."""
    names = rows.definition_of(model).feature_names
    query = sa.select(*_COLUMNS, LIVE).where(stored_in(model, Scope(mine)), which)
    return [
        Case(id, (*map(features.get, names), value if level is None else level), at and round(at), *rest)
        for id, features, level, value, at, *rest in connection.execute(query.order_by(~LIVE, _COLUMNS.id))
    ]
