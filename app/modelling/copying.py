"""A mine's own copy of a model: its definition, with that mine's samples."""

import sqlalchemy as sa

from app.access import audit, mines
from app.access.callers import Caller
from app.access.scope import Scope
from app.modelling.catalog import rows, transitions
from app.modelling.catalog import service as catalog
from app.modelling.catalog.schemas import ModelCopy
from app.modelling.samples.stores import LISTED, count_by_status, stored_in
from app.modelling.samples.tables import samples
from app.platform.database import Database

# Imports and the track record stay with the original.
_LEFT_BEHIND = ("model_key", "import_id", "verdict", "error")


def copy(database: Database, caller: Caller, model_id: str, wanted: ModelCopy) -> str:
    """Returns the copy's id. Samples keep theirs, so a redundant one still names its twin.

    They also keep their ledgers, and those retired by hand come along so that they stay so.
    """
    with database.write() as connection:
        named = mines.owner(connection, caller.scope, wanted.mine)
        original = rows.find(connection, Scope(named), model_id, lock=True)
        scope = Scope(mine := named or original.mine)  # a mine's own model is never published by a copy
        copy_id = wanted.id or f"{model_id}-{mine or 'copy'}"
        titles = wanted.model_dump(include={"title", "title_zh"}, exclude_none=True)
        model = catalog.insert(connection, catalog.changed(original, titles | {"id": copy_id}), mine)
        kept = [column for column in samples.c if column.name not in _LEFT_BEHIND]
        own = sa.select(sa.literal(model.key), *kept).where(stored_in(original, scope), LISTED)
        connection.execute(samples.insert().from_select([samples.c.model_key, *kept], own))
        counts = count_by_status(connection, model, scope)
        last = connection.scalar(sa.select(sa.func.max(samples.c.id)).where(stored_in(model, scope)))
        transitions.add_samples(connection, model, counts["accepted"], counts["redundant"], last or 0)
        audit.record(
            connection, caller.name, "model.created", f"models/{copy_id}", mine=mine, copy_of=model_id
        )
    return copy_id
