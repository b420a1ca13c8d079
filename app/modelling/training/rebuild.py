"""One rebuild, from the model's row to a published version. Running it twice publishes once."""

import time
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import sqlalchemy as sa

from app.access import audit
from app.learning.errors import CannotLearn
from app.modelling.catalog import rows, transitions
from app.modelling.catalog.tables import models
from app.modelling.training import artifacts, tables, versions
from app.modelling.training.fit import Candidate
from app.platform.database import UNAVAILABLE, Database, Row, allow_long_work
from app.platform.logs import log
from app.terms.messages import Message, say, sentences

ATTEMPTS = 3


def _owed(model_key: int) -> sa.Select[*tuple[Any, ...]]:
    return models.select().where(models.c.key == model_key, rows.LIVE, rows.OWED)


def is_wanted(connection: sa.Connection, before: Row) -> bool:
    """Whether a fit that began from this row is still of use."""
    model = connection.execute(_owed(before.key)).first()
    if model is None or _overtaken(before, model):
        return False
    redefined = transitions.fits_differently(rows.definition_of(before), rows.definition_of(model))
    return before.refit_version is not None or not redefined  # a refit has its version's definition


def rebuild(database: Database, fit: Callable[[Row], Candidate], model_key: int) -> None:
    """`fit` runs in a child process, which may be killed."""
    owed = _owed(model_key)
    with database.read() as connection:
        if (before := connection.execute(owed).first()) is None:
            return
    result = _try(fit, before)
    with database.write() as connection:
        allow_long_work(connection)  # the server counts the sending of a large version as silence
        model = connection.execute(owed.with_for_update(key_share=True)).first()
        if model is None or _overtaken(before, model):
            return
        transitions.end_rebuild(connection, model, before)
        if isinstance(result, Candidate):
            _publish(connection, model, result)
            return
        why = result.reason if isinstance(result, CannotLearn) else result
        transitions.fail_rebuild(connection, model, why)
        log.warning("The rebuild of %s failed: %s", model.id, why.en)
        if isinstance(result, CannotLearn) and _serves_withdrawn(connection, model):
            transitions.stop_serving(connection, model)


def _serves_withdrawn(connection: sa.Connection, model: Row) -> bool:
    if model.active_version is None:
        return False
    active = versions.find(connection, model.key, model.active_version, tables.versions.c.samples)
    return versions.withdrawn(connection, model.key, active.samples["ids"]) > 0


def _overtaken(before: Row, now: Row) -> bool:
    """Another worker published, someone chose a version, or samples that the fit read were withdrawn."""
    return any(
        before._mapping[name] != now._mapping[name]
        for name in ("built_revision", "refit_version", "active_version", "store_revision")
    )


def _try(fit: Callable[[Row], Candidate], model: Row) -> Candidate | CannotLearn | Message:
    """The candidate, or why there is none: the samples allow none, or something broke."""
    for _ in range(ATTEMPTS):
        try:
            return fit(model)
        except BrokenProcessPool:
            time.sleep(1)  # if the whole service is being killed, that is not this rebuild's failure
        except UNAVAILABLE:
            raise  # it stays owed
        except CannotLearn as error:
            return error
        except Exception as error:
            log.exception("The rebuild of %s raised", model.id)
            return say("standing.raised", error=f"{type(error).__name__}: {error}")
    return say("standing.killed", times=ATTEMPTS)


def _publish(connection: sa.Connection, model: Row, candidate: Candidate) -> None:
    record = candidate.record
    number, held = versions.newest(connection, model.key) + 1, None
    if failed := [Message(one["detail"], one["detail_zh"]) for one in record["gate"] if not one["passed"]]:
        held = say("standing.refused", version=number, why=sentences(*failed))
    elif record["parent"] is None and rows.definition_of(model).promotion == "manual":
        held = say("standing.manual", version=number)
    place = {"model_key": model.key, "number": number, "created_at": time.time()}
    connection.execute(tables.versions.insert(), {**record, **place, "promoted": held is None})
    artifacts.save(connection, model, number, candidate.contents)
    built = {"version": number, "promoted": held is None}
    audit.record(connection, "worker", "version.built", f"models/{model.id}", mine=model.mine, **built)
    fields = {"model": model.id, "seconds": record["seconds"]}
    log.info(held.en if held else f"Version {number} serves.", extra={"fields": fields})
    if held:
        transitions.hold_version(connection, model, held, candidate.suspects if failed else None)
    else:
        transitions.serve_version(connection, model, number, refit=record["parent"] is not None)
    if candidate.partial:
        transitions.request_rebuild(connection, model)
