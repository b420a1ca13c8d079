"""Faces and their sensors, as callers see them."""

import re
import time
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from app.access.scope import Scope
from app.monitoring.alerts.raising import SERVICE
from app.monitoring.faces.batches import MAX_AHEAD_SECONDS
from app.monitoring.faces.vocabulary import described, look_up, remembered
from app.monitoring.faces.watch import GRADE, LIVE, Watch
from app.monitoring.tables import faces
from app.platform.database import Row
from app.platform.paging import Page, Paging, bad_cursor, page
from app.rules.evidence import LastWord, each_sensor, state_of
from app.rules.reasons import SensorId, gap, message_of
from app.rules.setup import FaceSetup
from app.rules.standing import FaceStanding
from app.rules.values import typed
from app.rules.working import working
from app.terms.errors import not_found

_SHOWN = sa.select(
    *(column for column in faces.c if column.name not in ("said", "refusal", "emission")), GRADE
)


def _setup(watch: Watch, face: Row) -> FaceSetup:
    vocabulary = remembered(watch.registry, face) or look_up(watch.registry, face.mine, face.setup["models"])
    return watch.setup_of(face, vocabulary)


def _view(watch: Watch, face: Row) -> dict[str, Any]:
    state = face.state | _working(watch, face) if face.deleted_at is None else _unwatched()
    last_reading_at = face.last_reading_at
    if (
        last_reading_at and last_reading_at > time.time() + MAX_AHEAD_SECONDS
    ):  # by a clock that has been set back
        last_reading_at = max((last["heard"] for _, last in each_sensor(face.sensors)), default=0) or None
    return {
        **face._asdict(),
        "sensors": {},
        **face.setup,
        **state,
        "allowance": face.standing and allowance(face.standing),
        "watched": face.deleted_at is None,
        "alarm": state["warning"] != "none",
        "reason": message_of(state["reasons"]).en or None,
        "last_reading_at": last_reading_at,
    }


def allowance(standing: FaceStanding) -> dict[str, Any]:
    return {
        "chainage_m": standing["chainage"],
        "time": standing["time"],
        "allowed_to_m": standing["allowed"],
        "remaining_m": round(standing["allowed"] - standing["chainage"], 6),
        "round": standing["last"] and standing["last"]["id"],
        "treated": standing["treated"] is not None,
        "daily_advance": standing["daily_advance"],
    }


def _working(watch: Watch, face: Row) -> dict[str, Any]:
    """It changes with every reading, so it is worked out for whoever asks, and not stored."""
    setup = _setup(watch, face)
    found = working(face.sensors, setup, face.state.get("emission_top"), face.assessed_at)
    shown = {}
    for name, factor in found.factors.items():
        value, sensor, measured, _ = factor.shown or (None, None, 0, False)
        own = {"state": factor.state, "value": value, "sensor": sensor, "time": measured or None}
        shown[name] = described(setup.features[name]) | own | {"limit": found.limits.get(name)}
    return {"current": shown, "checks": found.checks, "skipped": found.skipped}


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


def _read(watch: Watch, scope: Scope, face_id: str, or_unwatched: bool) -> Row:
    query = _SHOWN.where(faces.c.id == face_id, scope.own_rows(faces.c.mine))
    with watch.database.read() as connection:
        if (face := connection.execute(query if or_unwatched else query.where(LIVE)).first()) is None:
            raise not_found("face", face_id)
    return face


def get(watch: Watch, scope: Scope, face_id: str, or_unwatched: bool = False) -> dict[str, Any]:
    """Its predictions are for its present values, and so are recorded now if they were not."""
    watch.catch_up(scope, face_id)
    if (face := _read(watch, scope, face_id, or_unwatched)).state.get("behind"):
        with watch.sitting(scope, face_id, SERVICE) as sitting:
            sitting.assess("readings", record=True)
        face = _read(watch, scope, face_id, or_unwatched)
    return _view(watch, face)


def list_faces(watch: Watch, scope: Scope, paging: Paging, or_unwatched: bool) -> Page[Any]:
    watch.catch_up(scope)
    query = _SHOWN.where(scope.own_rows(faces.c.mine))
    with watch.database.read() as connection:
        listed = page(
            connection, query if or_unwatched else query.where(LIVE), faces.c.key, paging, lambda row: row
        )
    return Page(items=[_view(watch, face) for face in listed.items], total=listed.total, next=listed.next)


def each_of(watch: Watch, scope: Scope, face_ids: list[str]) -> Iterator[dict[str, Any]]:
    query = _SHOWN.where(faces.c.id.in_(face_ids), scope.own_rows(faces.c.mine))
    with watch.database.read() as connection:
        found = {face.id: face for face in connection.execute(query)}
    return (_view(watch, found[face_id]) for face_id in face_ids if face_id in found)


def limit_lines(setup: FaceSetup, factor: str, name: str) -> list[dict[str, Any]]:
    return [one._asdict() for one in setup.rules_of(factor, name).thresholds]


def list_sensors(watch: Watch, scope: Scope, face_id: str, paging: Paging) -> Page[Any]:
    face, now = _read(watch, scope, face_id, or_unwatched=True), time.time()
    setup = _setup(watch, face)
    known = sorted(
        (one for one in each_sensor(face.sensors) if one[0][0] in setup.features), key=itemgetter(0)
    )
    if not re.fullmatch(r"[0-9]{1,9}", cursor := paging.cursor or "0"):
        raise bad_cursor()
    start, end = int(cursor), int(cursor) + paging.limit
    items = [_sensor(setup, sensor, last, now) for sensor, last in known[start:end]]
    return Page(items=items, total=len(known), next=str(end) if end < len(known) else None)


def _sensor(setup: FaceSetup, sensor: SensorId, last: LastWord, now: float) -> dict[str, Any]:
    (factor, name), stale_after = sensor, setup.rules_of(*sensor).stale_after
    calibrating, own = last["calibrated"] > max(last["time"], now - stale_after), setup.sensors.get(name)
    return {
        "sensor": name,
        "factor": factor,
        "position": own and own.position,
        "point": own and own.point,
        "limits": limit_lines(setup, factor, name),
        "stale_after_s": stale_after,
        "state": "calibrating" if calibrating else state_of(setup, sensor, last, now),
        "value": None if last["value"] is None else typed(setup.features[factor], last["value"]),
        "time": last["time"] or None,
    }
