"""Reading and locking a model's row, which every feature that changes a model begins with."""

import time
from typing import Any

import sqlalchemy as sa

from app.modelling.catalog.tables import models
from app.platform.database import Row
from app.terms.definition import Definition
from app.terms.errors import not_found

LIVE = models.c.deleted_at.is_(None)
OWED = (models.c.revision > models.c.built_revision) | models.c.refit_version.is_not(None)


def find(connection: sa.Connection, model_id: str, lock: bool = False) -> Row:
    query = models.select().where(models.c.id == model_id, LIVE)
    # FOR NO KEY UPDATE, so that rows which only refer to the model do not wait for it.
    if (row := connection.execute(query.with_for_update(key_share=True) if lock else query).first()) is None:
        raise not_found("model", model_id)
    return row


def definition_of(model: Row) -> Definition:
    return Definition.model_validate(model.definition | model.changes)


def update(connection: sa.Connection, key: int, **values: Any) -> None:
    connection.execute(models.update().where(models.c.key == key).values(values))


def rebuild_owed() -> dict[str, Any]:
    """Values for `update` that ask the worker for a rebuild, in the same transaction as its cause."""
    now = time.time()
    return {
        "revision": models.c.revision + 1,
        "owed_since": sa.func.coalesce(models.c.owed_since, now),
        "changed_at": now,
    }


def serving_changed() -> dict[str, Any]:
    """Values for `update` that make every process read the definition and the active version again."""
    return {"serving_revision": models.c.serving_revision + 1}


def lacks(definition: Definition, accepted: int) -> tuple[str, str] | None:
    """What stands between a model and its first version, in English and Chinese."""
    if accepted >= definition.min_samples:
        return None
    return (
        f"It needs at least {definition.min_samples} samples and has {accepted}. Import a ledger at "
        f"/api/v1/models/{definition.id}/samples/import, or post samples.",
        f"至少需要 {definition.min_samples} 个样本，现有 {accepted} 个。请先导入台账或提交样本。",
    )
