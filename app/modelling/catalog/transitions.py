"""All that can happen to a model's row. Nothing else writes it. The caller holds its lock.

Four counters tell other processes what to do:

- `revision` counts causes for a rebuild, and `built_revision` those that a rebuild has taken in.
- `serving_revision` makes every process read the definition and the active version again.
- `store_revision` makes every process read the samples again.
"""

import time
from typing import Any

import sqlalchemy as sa

from app.modelling.catalog.rows import definition_of
from app.modelling.catalog.tables import models
from app.platform.database import Row
from app.terms.definition import Definition
from app.terms.messages import Message, say

_CHANGES_THE_FIT = ("features", "target", "methods", "miss_rate", "update_rule", "min_samples")
_SERVING_CHANGED = {"serving_revision": models.c.serving_revision + 1}
_NOT_REFUSED = {"refusals": 0, "suspects": []}


def _update(connection: sa.Connection, model: Row, values: dict[str, Any]) -> None:
    connection.execute(models.update().where(models.c.key == model.key).values(values))


def _rebuild_owed() -> dict[str, Any]:
    now = time.time()
    return {
        "revision": models.c.revision + 1,
        "owed_since": sa.func.coalesce(models.c.owed_since, now),
        "changed_at": now,
    }


def fits_differently(before: Definition, after: Definition) -> bool:
    return any(getattr(before, name) != getattr(after, name) for name in _CHANGES_THE_FIT)


def _said(column: str, message: Message | None) -> dict[str, Any]:
    return {column: message and message.en, f"{column}_zh": message and message.zh}


def create(
    connection: sa.Connection, definition: Definition, mine: str | None, built_in: bool = False
) -> Row:
    values = {"id": definition.id, "definition": definition.model_dump(), "changes": {}, "mine": mine}
    created = models.insert().values(**values, built_in=built_in, created_at=time.time())
    return connection.execute(created.returning(models)).one()


def upgrade_built_in(connection: sa.Connection, model: Row, definition: Definition) -> None:
    before, after = definition_of(model), Definition.model_validate(definition.model_dump() | model.changes)
    values = {"definition": definition.model_dump()} | _SERVING_CHANGED
    if model.active_version and fits_differently(before, after):
        values |= _rebuild_owed()
    _update(connection, model, values)


def change(connection: sa.Connection, model: Row, changes: dict[str, Any], after: Definition) -> None:
    before, values = definition_of(model), {"changes": model.changes | changes} | _SERVING_CHANGED
    refit = fits_differently(before, after)
    resumed = (before.promotion, after.promotion) == ("manual", "auto") and model.held
    if (refit or resumed) and model.accepted >= after.min_samples:
        values |= _rebuild_owed()
    _update(connection, model, values)


def delete(connection: sa.Connection, model: Row) -> None:
    _update(connection, model, {"deleted_at": time.time()})


def add_samples(
    connection: sa.Connection, model: Row, accepted: int, redundant: int, last_sample: int
) -> None:
    values = {
        "last_sample": last_sample,
        "accepted": model.accepted + accepted,
        "redundant": model.redundant + redundant,
    }
    if accepted and values["accepted"] >= definition_of(model).min_samples:
        values |= _rebuild_owed()
    _update(connection, model, values)


def retire_samples(connection: sa.Connection, model: Row, accepted: int, redundant: int) -> None:
    """The counts are of the samples that are left."""
    values = {"accepted": accepted, "redundant": redundant, "store_revision": models.c.store_revision + 1}
    if accepted >= definition_of(model).min_samples:
        values |= _rebuild_owed()
    else:  # too few are left for a version to stand on, or for an owed rebuild to make one
        values |= {"active_version": None, "refit_version": None} | _SERVING_CHANGED
        values |= {"built_revision": models.c.revision, "owed_since": None}
        values |= _said("failure", None) | _said("held", None) | _NOT_REFUSED
    _update(connection, model, values)


def request_rebuild(connection: sa.Connection, model: Row) -> None:
    _update(connection, model, _rebuild_owed())


def request_refit(connection: sa.Connection, model: Row) -> None:
    """Of the active version, unless the row has moved on. It needs no lock."""
    still_wanted = (models.c.active_version == model.active_version) & models.c.refit_version.is_(None)
    refit = models.update().where(models.c.key == model.key, still_wanted)
    connection.execute(refit.values(refit_version=model.active_version))


def activate(connection: sa.Connection, model: Row, number: int, loadable: bool, newest: int) -> bool:
    """One that cannot be loaded is refitted, and its successor serves. Returns whether it is a rollback."""
    values: dict[str, Any] = {"refit_version": number}
    if loadable:
        values = {"active_version": number, "refit_version": None} | _SERVING_CHANGED
    if rollback := number < (model.active_version or 0):  # or the next rebuild would undo it
        values |= {"changes": model.changes | {"promotion": "manual"}} | _SERVING_CHANGED
        values |= _said("held", say("standing.rolled_back", version=model.active_version))
    elif number == newest:
        values |= _said("held", None) | _NOT_REFUSED
    elif number != model.active_version:  # a switch to automatic goes by this to know that it must rebuild
        values |= _said("held", say("model_state.chosen", version=number, newest=newest))
    _update(connection, model, values)
    return rollback


def begin_fit(connection: sa.Connection, model: Row, worker: str) -> None:
    _update(connection, model, {"fitting_by": worker})


def end_fit(connection: sa.Connection, model: Row, slow: bool) -> None:
    _update(connection, model, {"fitting_by": None, "slow": slow})


def end_rebuild(connection: sa.Connection, model: Row, began: Row) -> None:
    """`began` is the row that the fit started from. What has come since is still owed."""
    if began.refit_version is not None:
        _update(connection, model, {"refit_version": None})
    else:
        owed_since = time.time() if model.revision > began.revision else None
        _update(connection, model, {"built_revision": began.revision, "owed_since": owed_since})


def fail_rebuild(connection: sa.Connection, model: Row, why: Message) -> None:
    _update(connection, model, _said("failure", why) | {"failed_rebuilds": models.c.failed_rebuilds + 1})


def stop_serving(connection: sa.Connection, model: Row) -> None:
    """The active version learnt from withdrawn samples, and a rebuild has just found no successor."""
    values = {"active_version": None} | _said("held", None) | _NOT_REFUSED | _SERVING_CHANGED
    if model.accepted < definition_of(model).min_samples:
        values |= _said("failure", None)
    elif model.refit_version is not None:  # the store as a whole has not been tried
        values |= _rebuild_owed()
    _update(connection, model, values)


def hold_version(connection: sa.Connection, model: Row, why: Message, suspects: list[int] | None) -> None:
    """`suspects` is None unless it was the gate that held it."""
    refused = _NOT_REFUSED if suspects is None else {"refusals": models.c.refusals + 1, "suspects": suspects}
    _update(connection, model, _said("failure", None) | _said("held", why) | refused)


def serve_version(connection: sa.Connection, model: Row, number: int, refit: bool) -> None:
    values = {"active_version": number} | _said("failure", None) | _SERVING_CHANGED
    # A refit says nothing about a newer candidate that is still held.
    _update(connection, model, values if refit else values | _said("held", None) | _NOT_REFUSED)
