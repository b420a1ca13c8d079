"""Choosing what answers, and predicting from code that may block."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from app.doors.runtime import Runtime
from app.learning.encoding import encode_features
from app.modelling.predictions import record
from app.modelling.predictions.answers import Answer, answer
from app.modelling.samples.service import by_id
from app.modelling.training.registry import Choice, ServedModel
from app.platform.database import in_parts
from app.terms.definition import Factors


def resolve(
    runtime: Runtime, model_id: str, method: str | None = None, version: int | None = None
) -> tuple[ServedModel, Choice | None]:
    """By the database. The choice is None while the model is untrained."""
    served = runtime.registry.read(model_id)
    return served, served.choose(
        method, None if version is None else runtime.registry.version(served, version)
    )


async def resolve_quickly(
    runtime: Runtime, model_id: str, method: str | None = None, version: int | None = None
) -> tuple[ServedModel, Choice | None]:
    """From memory, where the model is known and trained."""
    served = runtime.registry.models.get(model_id)
    if served and served.active and version in (None, served.active.number):
        return served, served.choose(method)
    return await asyncio.to_thread(resolve, runtime, model_id, method, version)


def predict(
    runtime: Runtime,
    choice: Choice,
    caller: str,
    rows: Sequence[Factors],
    limits: Mapping[str, float] | None = None,
    face: str | None = None,
) -> Iterator[Answer]:
    """Yields each answer once it is recorded. The event loop uses `runtime.line` instead."""
    for group in in_parts(in_parts(rows, record.SLICE_ROWS), 40):
        entries, answers = [], []
        for part in group:
            answers += (own := answer(choice, part, limits))
            entries.append(record.enter(choice, caller, part, own, face))
        record.commit(runtime.database, entries)
        yield from answers


def explain(runtime: Runtime, choice: Choice, caller: str, row: Factors) -> dict[str, Any]:
    version = choice.version
    why = version.predictor.explain(encode_features(version.definition, [row])[0], choice.method)
    with runtime.database.read() as connection:
        cases = by_id(connection, choice.model_key, [id for id, _ in why.similar])
    return next(predict(runtime, choice, caller, [row])) | {
        "contributions": why.contributions,
        "baseline": why.baseline,
        "explains": why.explains,
        "similar_cases": [cases[id] | {"similarity": similarity} for id, similarity in why.similar],
    }
