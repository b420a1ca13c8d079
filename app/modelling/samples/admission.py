"""Stores new samples by the similarity rule, and retires old ones. The caller holds the model's row."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from app.learning.encoding import encode_features, encode_outcomes
from app.learning.similarity import Store
from app.modelling.catalog import rows
from app.modelling.catalog.tables import models
from app.modelling.samples.stores import LIVE, KnownSamples, Stores, outcome_of
from app.modelling.samples.tables import samples
from app.platform.database import Row, in_parts, insert_many
from app.terms.definition import Definition, Factors, Value


@dataclass(slots=True)
class NewSample:
    features: Factors
    outcome: Value
    observed_at: float | None = None
    external_id: str | None = None
    sheet_row: int | None = None
    serial: str | None = None
    verdict: str | None = None
    error: float | None = None


class Judged(NamedTuple):
    id: int
    status: str
    similarity: float | None
    nearest: int | None


_COLUMNS = (
    *Judged._fields,
    *("features", "level", "value", "observed_at", "external_id", "sheet_row", "serial", "verdict", "error"),
    *("model_key", "caller", "created_at", "import_id"),
)


def judge(known: KnownSamples, ids: Sequence[int], new: Sequence[NewSample], whole: bool) -> list[Judged]:
    """Adds them to `known`. `whole` is for a first training set, which is not filtered."""
    store = known.store
    X = encode_features(store.definition, [sample.features for sample in new])
    y = encode_outcomes(store.definition, [sample.outcome for sample in new])
    known.ids += ids
    if whole:
        store.extend(X, y, True)
        return [Judged(id, "accepted", None, None) for id in ids]
    verdicts = store.admit(X, y)
    columns = verdicts.accepted.tolist(), verdicts.similarity.round(6).tolist(), verdicts.nearest.tolist()
    return [
        Judged(id, "accepted" if accepted else "redundant", similarity, known.ids[at] if at >= 0 else None)
        for id, accepted, similarity, at in zip(ids, *columns, strict=True)
    ]


def judge_new(
    connection: sa.Connection, stores: Stores, model: Row, new: Sequence[NewSample]
) -> list[Judged]:
    definition = rows.definition_of(model)
    ids = range(model.last_sample + 1, model.last_sample + 1 + len(new))
    known = stores.current(connection, model, definition)
    return judge(known, ids, new, whole=model.accepted < definition.min_samples)


def counts(judged: Sequence[Judged]) -> dict[str, int]:
    accepted = sum(one.status == "accepted" for one in judged)
    return {"accepted": accepted, "redundant": len(judged) - accepted}


def store(
    connection: sa.Connection,
    model: Row,
    caller: str,
    new: Sequence[NewSample],
    judged: Sequence[Judged],
    import_id: int | None = None,
) -> None:
    shared = model.key, caller, time.time(), import_id
    insert_many(
        connection,
        samples,
        _COLUMNS,
        (
            (
                *verdict,
                sample.features,
                *((sample.outcome, None) if isinstance(sample.outcome, str) else (None, sample.outcome)),
                *(sample.observed_at, sample.external_id, sample.sheet_row, sample.serial),
                *(sample.verdict, sample.error, *shared),
            )
            for sample, verdict in zip(new, judged, strict=True)
        ),
    )
    added = counts(judged)
    enough = model.accepted + added["accepted"] >= rows.definition_of(model).min_samples
    rows.update(
        connection,
        model.key,
        last_sample=models.c.last_sample + len(new),
        accepted=models.c.accepted + added["accepted"],
        redundant=models.c.redundant + added["redundant"],
        **(rows.rebuild_owed() if added["accepted"] and enough else {}),
    )


def retire(connection: sa.Connection, model: Row, ids: Sequence[int]) -> None:
    """Their records stay. Redundant samples that followed one of them are judged again."""
    own, definition = samples.c.model_key == model.key, rows.definition_of(model)
    for part in in_parts(ids):
        chosen = samples.update().where(own, LIVE, samples.c.id.in_(part))
        connection.execute(chosen.values(status="retired", retired_at=time.time()))
    twins = samples.alias()
    gone = sa.select(twins.c.id).where(twins.c.model_key == model.key, twins.c.retired_at.is_not(None))
    orphaned = (samples.c.status == "redundant") & samples.c.nearest.in_(gone)
    if followers := connection.execute(samples.select().where(own, orphaned).order_by(samples.c.id)).all():
        _judge_again(connection, model, definition, followers, ~orphaned)
    by_status = sa.select(samples.c.status, sa.func.count()).where(own).group_by(samples.c.status)
    left = Counter({row[0]: row[1] for row in connection.execute(by_status)})
    values: dict[str, Any] = {"accepted": left["accepted"], "redundant": left["redundant"]}
    if not left["accepted"]:  # nothing is left for a version to stand on
        values |= {"active_version": None, "refit_version": None, "failure": None, "held": None}
        values |= rows.serving_changed()
    elif model.active_version or left["accepted"] >= definition.min_samples:
        values |= rows.rebuild_owed()
    rows.update(connection, model.key, store_revision=models.c.store_revision + 1, **values)


def _judge_again(
    connection: sa.Connection,
    model: Row,
    definition: Definition,
    followers: Sequence[Row],
    others: sa.ColumnElement[bool],
) -> None:
    known = KnownSamples(Store(definition), model.store_revision)
    known.read(connection, model, others)
    again = [NewSample(row.features, outcome_of(row)) for row in followers]
    connection.execute(
        samples.update().where(samples.c.model_key == model.key, samples.c.id == sa.bindparam("sample")),
        [
            {"sample": one.id, "status": one.status, "similarity": one.similarity, "nearest": one.nearest}
            for one in judge(known, [row.id for row in followers], again, whole=False)
        ],
    )
