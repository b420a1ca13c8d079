"""A face's days as callers see them, and the output that an engineer gives for one."""

import time
from datetime import date
from typing import Any

import sqlalchemy as sa

from app.access import audit
from app.access.callers import Caller
from app.access.scope import Scope
from app.modelling.catalog import rows as model_rows
from app.modelling.samples.stores import stored_in
from app.modelling.samples.tables import samples
from app.monitoring.days.measuring import result_of
from app.monitoring.days.sampling import MODEL, DaySampler, of_day, put_day
from app.monitoring.days.schemas import DayEntry, DayResult, FaceDay
from app.monitoring.days.tables import face_days
from app.monitoring.faces.watch import find, lock
from app.platform.database import Database, Row
from app.platform.paging import Page, Paging, page
from app.terms.days import day_at
from app.terms.errors import invalid_field
from app.terms.messages import say


def _days(connection: sa.Connection, face: Row) -> sa.Select[*tuple[Any, ...]]:
    model = model_rows.find(connection, Scope(face.mine), MODEL)
    own = stored_in(model, Scope(face.mine)) & (samples.c.id == face_days.c.sample)
    joined = sa.select(face_days, samples.c.status).select_from(face_days.outerjoin(samples, own))
    return joined.where(face_days.c.face_key == face.key)


def _view(row: Row) -> FaceDay:
    result = DayResult.model_validate(row.result) if row.result else result_of("unfinished")
    shown = result.model_dump() | {"day": date.fromordinal(row.day), "sample": None, "prediction": None}
    if not row.result:
        shown |= {"features": row.entered, "sources": dict.fromkeys(row.entered, "entered")}
    if row.status:
        shown |= {"sample": {"id": row.sample, "status": row.status}, "prediction": row.prediction}
    if row.status == "retired":
        shown["message"], shown["message_zh"] = say("face_day.retired")
    return FaceDay.model_validate(shown)


def list_days(database: Database, scope: Scope, face_id: str, paging: Paging) -> Page[FaceDay]:
    with database.read() as connection:
        query = _days(connection, find(connection, scope, face_id))
        return page(connection, query, face_days.c.day, paging, _view, newest_first=True)


def enter(sampler: DaySampler, caller: Caller, face_id: str, entry: DayEntry) -> FaceDay:
    """It replaces an earlier entry, and outranks readings. A finished day is settled at once."""
    database, figures = sampler.watch.database, entry.model_dump(exclude={"day"}, exclude_none=True)
    with database.write() as connection:
        face = lock(connection, caller.scope, face_id)
        if entry.day > day_at(time.time(), sampler.zone):
            raise invalid_field("day", say("site_day.ahead"))
        if MODEL not in face.setup["models"]:
            raise invalid_field(None, say("face_day.not_listed", model=MODEL))
        model_rows.find(connection, caller.scope, MODEL, lock=True)
        put_day(connection, face.key, entry.day, entered=figures)
        detail = figures | {"day": entry.day.isoformat()}
        audit.record(connection, caller.name, "day.entered", f"faces/{face_id}", mine=face.mine, **detail)
    while not sampler.catch_up(face_id, [entry.day]):
        pass  # someone else wrote that day meanwhile
    with database.read() as connection:
        return _view(connection.execute(_days(connection, face).where(of_day(face.key, entry.day))).one())
