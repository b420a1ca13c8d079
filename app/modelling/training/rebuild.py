"""One rebuild, from the model's row to a published version. Running it twice publishes once."""

import time
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import sqlalchemy as sa

from app.access import audit
from app.doors.runtime import Runtime, in_child
from app.learning.errors import CannotLearn
from app.modelling.catalog import rows
from app.modelling.catalog.tables import models
from app.modelling.training import artifacts
from app.modelling.training.fit import Candidate, fit
from app.modelling.training.tables import versions
from app.platform.database import UNAVAILABLE, Row
from app.platform.logs import log
from app.platform.processes import Pool

ATTEMPTS = 3


def rebuild(runtime: Runtime, pool: Pool, model_key: int) -> None:
    owed = models.select().where(models.c.key == model_key, rows.LIVE, rows.OWED)
    with runtime.database.read() as connection:
        if (before := connection.execute(owed).first()) is None:
            return
    result = _fit(runtime, pool, before)
    with runtime.database.write() as connection:
        model = connection.execute(owed.with_for_update(key_share=True)).first()
        if model is None or _overtaken(before, model):
            return
        if before.refit_version is None:
            still_owed = model.revision > before.revision
            values = {"built_revision": before.revision, "owed_since": time.time() if still_owed else None}
        else:
            values = {"refit_version": None}
        if isinstance(result, Candidate) and model.accepted:
            values |= _publish(connection, model, result)
        elif model.accepted:
            values |= {"failure": result, "failed_rebuilds": models.c.failed_rebuilds + 1}
            log.warning("The rebuild of %s failed: %s", model.id, result)
        rows.update(connection, model_key, **values)


def _overtaken(before: Row, now: Row) -> bool:
    """Another worker published, or someone chose a version, so the gate judged against the wrong one."""
    return any(
        before._mapping[name] != now._mapping[name]
        for name in ("built_revision", "refit_version", "active_version")
    )


def _fit(runtime: Runtime, pool: Pool, model: Row) -> Candidate | str:
    """The candidate, or why there is none."""
    for _ in range(ATTEMPTS):
        try:
            result: Candidate = pool.submit(in_child, runtime.settings, fit, (model,), {}).result()
        except BrokenProcessPool:
            time.sleep(1)  # if the whole service is being killed, that is not this rebuild's failure
        except UNAVAILABLE:
            raise  # it stays owed
        except CannotLearn as error:
            return str(error)
        except Exception as error:
            log.exception("The rebuild of %s raised", model.id)
            return f"{type(error).__name__}: {error}"
        else:
            return result
    return f"The fitting process was killed {ATTEMPTS} times. The machine may be short of memory."


def _publish(connection: sa.Connection, model: Row, candidate: Candidate) -> dict[str, Any]:
    record = candidate.record
    latest = connection.scalar(
        sa.select(sa.func.max(versions.c.number)).where(versions.c.model_key == model.key)
    )
    number, held = (latest or 0) + 1, None
    if failed := [check["detail"] for check in record["gate"] if not check["passed"]]:
        held = f"Version {number} is kept but not served. {' '.join(failed)}"
    elif record["parent"] is None and rows.definition_of(model).promotion == "manual":
        held = f"Version {number} waits to be activated, as promotion is manual."
    place = {"model_key": model.key, "number": number, "created_at": time.time()}
    connection.execute(versions.insert(), {**record, **place, "promoted": held is None})
    artifacts.save(connection, model, number, candidate.contents)
    audit.record(
        connection, "worker", "version.built", f"models/{model.id}", version=number, promoted=held is None
    )
    log.info(
        held or f"Version {number} serves.",
        extra={"fields": {"model": model.id, "seconds": record["seconds"]}},
    )
    if held:
        return {"failure": None, "held": held}
    # A refit says nothing about a newer candidate that is still held.
    still_held = model.held if record["parent"] else None
    return {"failure": None, "held": still_held, "active_version": number, **rows.serving_changed()}
