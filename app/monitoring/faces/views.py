"""Faces and their sensors, as callers see them."""

import re
import time
from typing import Any

import sqlalchemy as sa

from app.access.scope import Scope
from app.monitoring.faces.batches import MAX_AHEAD_SECONDS
from app.monitoring.faces.watch import LIVE, Watch, find
from app.monitoring.tables import faces
from app.platform.database import Row
from app.platform.paging import Page, Paging, bad_cursor, page
from app.rules.evidence import state_of
from app.rules.reasons import gap, message_of
from app.rules.values import typed
from app.terms.errors import not_found

_SHOWN = sa.select(*(column for column in faces.c if column.name not in ("sensors", "said", "refusal")))


def _view(face: Row) -> dict[str, Any]:
    state: dict[str, Any] = face.state if face.deleted_at is None else _unwatched()
    last_reading_at = face.last_reading_at
    if (
        last_reading_at and last_reading_at > time.time() + MAX_AHEAD_SECONDS
    ):  # by a clock that has been set back
        last_reading_at = state.get("heard")
    return {
        **face._asdict(),
        **face.setup,
        **state,
        "watched": face.deleted_at is None,
        "alarm": state["warning"] != "none",
        "reason": message_of(state["reasons"]).en or None,
        "assessed_at": face.assessment / 1e6,
        "last_reading_at": last_reading_at,
    }


def _unwatched() -> dict[str, Any]:
    nothing: dict[str, Any] = {
        "hazards": {},
        "notices": [],
        "current": {},
        "assessments": {},
        "checks": [],
        "skipped": [],
    }
    return nothing | {
        "warning": "unassessed",
        "reasons": [gap("unwatched")],
        "fresh_until": None,
        "stale": False,
    }


def get(watch: Watch, scope: Scope, face_id: str, or_unwatched: bool = False) -> dict[str, Any]:
    watch.catch_up(scope, face_id)
    query = _SHOWN.where(faces.c.id == face_id, scope.own_rows(faces.c.mine))
    with watch.database.read() as connection:
        if (face := connection.execute(query if or_unwatched else query.where(LIVE)).first()) is None:
            raise not_found("face", face_id)
    return _view(face)


def list_faces(watch: Watch, scope: Scope, paging: Paging, or_unwatched: bool) -> Page[Any]:
    watch.catch_up(scope)
    query = _SHOWN.where(scope.own_rows(faces.c.mine))
    with watch.database.read() as connection:
        return page(connection, query if or_unwatched else query.where(LIVE), faces.c.key, paging, _view)


def list_sensors(watch: Watch, scope: Scope, face_id: str, paging: Paging) -> Page[Any]:
    features = watch.vocabulary_of(scope, face_id).features
    with watch.database.read() as connection:
        key = find(connection, scope, face_id).key
        face = connection.execute(sa.select(faces.c.setup, faces.c.sensors).where(faces.c.key == key)).one()
    fresh_from, listed = time.time() - face.setup["stale_after_s"], []
    for factor in sorted(face.sensors.keys() & features.keys()):
        for name, last in sorted(face.sensors[factor].items()):
            calibrating = last["calibrated"] > max(last["time"], fresh_from)
            listed.append(
                {
                    "sensor": name,
                    "factor": factor,
                    "state": "calibrating" if calibrating else state_of(last, fresh_from),
                    "value": None if last["value"] is None else typed(features[factor], last["value"]),
                    "time": last["time"] or None,
                }
            )
    if not re.fullmatch(r"[0-9]{1,9}", cursor := paging.cursor or "0"):
        raise bad_cursor()
    start, end = int(cursor), int(cursor) + paging.limit
    return Page(items=listed[start:end], total=len(listed), next=str(end) if end < len(listed) else None)
