"""Reads the record of predictions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import sqlalchemy as sa

from app.access.scope import Scope
from app.modelling.predictions.record import id_at, unpacked
from app.modelling.predictions.schemas import RecordedPrediction
from app.modelling.predictions.tables import predictions
from app.platform.database import Database, Row
from app.platform.paging import Page, Paging, bad_cursor
from app.terms.definition import Factors
from app.terms.errors import not_found

_ID = re.compile(r"([0-9a-f]{24})-(0|[1-9][0-9]{0,3})")


@dataclass(frozen=True)
class PredictionFilter:
    scope: Scope
    model: str | None = None
    face: str | None = None
    caller: str | None = None
    since: float | None = None
    until: float | None = None
    alarm: bool | None = None

    def conditions(self) -> list[sa.ColumnElement[bool]]:
        column = predictions.c
        equal = {column.model: self.model, column.face: self.face, column.caller: self.caller}
        conditions = [self.scope.own_rows(column.mine)]
        conditions += [name == value for name, value in equal.items() if value is not None]
        if self.since is not None:
            conditions.append(column.id >= id_at(self.since))
        if self.until is not None:
            conditions.append(column.id < id_at(self.until))
        return conditions if self.alarm is None else [*conditions, self.matches > 0]

    @property
    def matches(self) -> sa.ColumnElement[int]:
        """How many of an entry's predictions pass."""
        rows, alarms = predictions.c.rows, predictions.c.alarms
        return rows if self.alarm is None else alarms if self.alarm else rows - alarms


def _unpack(entry: Row) -> list[RecordedPrediction]:
    shared = {"time": entry.time, "caller": entry.caller, "mine": entry.mine, "face": entry.face}
    return [
        prediction | shared | {"features": features}
        for prediction, features in zip(unpacked(entry.answers), unpacked(entry.inputs), strict=True)
    ]


def newest_first(
    database: Database, wanted: PredictionFilter, after: str | None = None
) -> Iterator[RecordedPrediction]:
    query = predictions.select().where(*wanted.conditions()).order_by(predictions.c.id.desc())
    start, place = None, 0
    if after is not None:
        if not (parts := _ID.fullmatch(after)):
            raise bad_cursor()
        start, place = parts[1], int(parts[2])
    bound, size = sa.true() if start is None else predictions.c.id <= start, 8
    while True:
        with database.record_engine.connect() as connection:
            entries = connection.execute(query.where(bound).limit(size)).all()
        for entry in entries:
            for one in reversed(_unpack(entry)[: place if entry.id == start else None]):
                if wanted.alarm in (None, one["alarm"]):
                    yield one
        if len(entries) < size:
            return
        bound, size = predictions.c.id < entries[-1].id, min(2 * size, 500)


def total(database: Database, wanted: PredictionFilter) -> int:
    with database.record_engine.connect() as connection:
        return int(connection.scalar(sa.select(sa.func.sum(wanted.matches)).where(*wanted.conditions())) or 0)


def list_predictions(database: Database, wanted: PredictionFilter, paging: Paging) -> Page[Any]:
    items = list(islice(newest_first(database, wanted, paging.cursor), paging.limit + 1))
    following = items[-2]["id"] if len(items) > paging.limit else None
    return Page(items=items[: paging.limit], total=total(database, wanted), next=following)


def get(database: Database, among: PredictionFilter, prediction_id: str) -> tuple[RecordedPrediction, int]:
    """With its model's key."""
    if parts := _ID.fullmatch(prediction_id):
        query = predictions.select().where(predictions.c.id == parts[1], *among.conditions())
        with database.record_engine.connect() as connection:
            entry = connection.execute(query).first()
        if entry and int(parts[2]) < entry.rows:
            return _unpack(entry)[int(parts[2])], entry.model_key
    raise not_found("prediction", prediction_id)


def recent_inputs(database: Database, scope: Scope, model: Row, most: int) -> list[Factors]:
    """A face counts once: its surveyed factors repeat in every assessment, which is no drift."""
    recent = islice(newest_first(database, PredictionFilter(scope, model.id, since=model.created_at)), most)
    inputs: dict[str | int, Factors] = {}
    for place, one in enumerate(recent):
        inputs.setdefault(one["face"] or place, one["features"])
    return list(inputs.values())
