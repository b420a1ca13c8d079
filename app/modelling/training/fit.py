"""Samples in, a candidate version out. It runs in a child of the worker, and writes nothing."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa

from app.learning.encoding import TrainingSet, encode_features, encode_outcomes
from app.learning.errors import CannotLearn
from app.learning.gate import Criterion, judge
from app.modelling.catalog import rows
from app.modelling.samples.stores import outcome_of
from app.modelling.samples.tables import samples
from app.modelling.training import artifacts, versions
from app.modelling.training.tables import versions as version_table
from app.platform.database import Database, Row, in_parts
from app.terms.definition import Definition
from app.terms.messages import say

SEED = 0
"""The same samples and definition always give the same version."""


@dataclass(frozen=True)
class Candidate:
    record: dict[str, Any]
    """Columns of its version."""
    contents: dict[artifacts.ArtifactKind, bytes]


def _current_weights(connection: sa.Connection, model: Row, definition: Definition) -> dict[int, int]:
    """Each accepted sample's weight. One statement, so that no retirement can fall between two."""
    query = sa.select(samples.c.id, samples.c.status, samples.c.nearest).where(
        samples.c.model_key == model.key
    )
    stored = connection.execute(query.order_by(samples.c.id)).all()
    followers = Counter(twin for _, status, twin in stored if status == "redundant")
    weighted = definition.update_rule == "weighted"
    return {id: 1 + followers[id] * weighted for id, status, _ in stored if status == "accepted"}


def _training_set(
    connection: sa.Connection, model: Row, definition: Definition, weights: dict[int, int]
) -> TrainingSet:
    query = sa.select(*samples.c["features", "level", "value", "observed_at"]).order_by(samples.c.id)
    stored = [
        row
        for part in in_parts(weights)
        for row in connection.execute(query.where(samples.c.model_key == model.key, samples.c.id.in_(part)))
    ]
    return TrainingSet(
        np.array(list(weights), dtype=np.int64),
        encode_features(definition, [row.features for row in stored]),
        encode_outcomes(definition, [outcome_of(row) for row in stored]),
        np.array(list(weights.values()), dtype=np.float64),
        np.array([row.observed_at for row in stored], dtype=np.float64),
    )


def fit(database: Database, model: Row) -> Candidate:
    """From the store; or, if the model asks for a refit, from that version's own samples."""
    from app.learning.build import build  # scikit-learn is loaded only where it is used

    started, parent, active, evidence = time.perf_counter(), model.refit_version, None, None
    with database.read() as connection:
        if parent is None:
            definition, seed = rows.definition_of(model), SEED
            weights = _current_weights(connection, model, definition)
            if lacking := rows.lacks(definition, len(weights)):
                raise CannotLearn(lacking)
            if model.active_version is not None:
                active = versions.find(connection, model.key, model.active_version)
                with suppress(artifacts.Unusable):  # then it cannot serve either, and anything is better
                    evidence = artifacts.load(connection, active, "held_out")
        else:
            old = versions.find(
                connection, model.key, parent, version_table.c.definition, version_table.c.samples
            )
            definition, seed = Definition.model_validate(old.definition), old.seed
            weights = dict(zip(old.samples["ids"], old.samples["weights"], strict=True))
        training_set = _training_set(connection, model, definition, weights)
    built = build(definition, training_set, seed)
    versions.exercise(definition, built.predictor)
    if parent is not None:
        gate = [Criterion("refit", True, say("standing.refit", version=parent))]
    elif active and definition.methods and active.method not in [one.name for one in definition.methods]:
        gate = [Criterion("methods_changed", True, say("standing.methods_changed", method=active.method))]
    else:
        gate = judge(built.held_out, evidence)
    record = {
        "parent": parent,
        "method": built.predictor.method,
        "methods": list(built.predictor.methods),
        "seed": seed,
        "sample_count": len(weights),
        "samples": {"ids": list(weights), "weights": list(weights.values())},
        "gate": [
            {
                "name": one.name,
                "passed": bool(one.passed),
                "detail": one.detail.en,
                "detail_zh": one.detail.zh,
            }
            for one in gate
        ],
        "libraries": artifacts.libraries(),
        "definition": definition.model_dump(),
        "report": built.report,
        "seconds": round(time.perf_counter() - started, 2),
    }
    return Candidate(
        record, {"predictor": artifacts.dump(built.predictor), "held_out": artifacts.dump(built.held_out)}
    )
