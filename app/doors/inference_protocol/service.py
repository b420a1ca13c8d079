"""What the protocol asks of a model, by the same path as `app.doors.api.predict`."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

import orjson
import sqlalchemy as sa
from fastapi import Response

from app.doors.api.predict import many_rows
from app.doors.inference_protocol import inputs, outputs, tensors
from app.doors.inference_protocol.schemas import ColumnMetadata, ModelMetadata, ModelReady, TensorMetadata
from app.doors.runtime import Runtime
from app.modelling.predictions.answers import not_trained
from app.modelling.predictions.record import SLICE_ROWS
from app.modelling.predictions.service import resolve, resolve_quickly
from app.modelling.training.artifacts import libraries
from app.modelling.training.tables import artifacts, versions
from app.terms.definition import Feature
from app.terms.errors import Problem

Result = TypeVar("Result")


async def _aside(rows: int, work: Callable[..., Result], *arguments: Any) -> Result:
    """Many rows are converted in a thread, so that they hold nobody up."""
    return work(*arguments) if rows <= SLICE_ROWS else await asyncio.to_thread(work, *arguments)


async def infer(
    runtime: Runtime, caller: str, model_id: str, version: int | None, body: bytes, json_length: int | None
) -> Response:
    async with runtime.line.turn(len(body)):
        request, raws = tensors.split(body, json_length)
        method = request.parameters.method if request.parameters else None
        served, choice = await resolve_quickly(runtime, model_id, method, version)
        wanted = outputs.requested((choice.version if choice else served).definition.target, request)
        count = inputs.count_rows(request.inputs)
        rows = await many_rows(
            served.inputs, await _aside(count, inputs.to_rows, served, request.inputs, raws)
        )
        if choice is None:
            raise not_trained(served, rows, range(count))
        slices = await runtime.line.predict(choice, caller, rows)

        def respond() -> Response:
            answers = [answer for part in slices for answer in orjson.loads(part)]
            return outputs.respond(request.id, choice, wanted, answers)

        return await _aside(count, respond)


def _column(feature: Feature) -> ColumnMetadata:
    return ColumnMetadata(**feature.model_dump(), codes=inputs.codes(feature))


def metadata(runtime: Runtime, model_id: str, version: int | None) -> ModelMetadata:
    served, choice = resolve(runtime, model_id, version=version)
    features, target = served.definition.features, (choice.version if choice else served).definition.target
    stored = (
        sa.select(versions.c.number, versions.c.libraries)
        .where(versions.c.model_key == served.key, artifacts.c.model_key == versions.c.model_key)
        .where(artifacts.c.number == versions.c.number, artifacts.c.kind == "predictor")
        .order_by(versions.c.number)
    )
    with runtime.database.read() as connection:
        usable = [str(row.number) for row in connection.execute(stored) if row.libraries == libraries()]
    return ModelMetadata(
        name=model_id,
        versions=usable,
        inputs=[TensorMetadata(name=inputs.FEATURES, datatype="FP64", shape=[-1, len(features)])],
        outputs=[TensorMetadata(**output.header(-1)) for output in outputs.offered(target)],
        features=list(map(_column, features)),
        check_factors=list(map(_column, served.inputs.check_factors)),
        levels=target.levels,
    )


async def readiness(runtime: Runtime, model_id: str, version: int | None) -> ModelReady:
    """Clients go by the status alone, so a model that cannot answer must not get a 200."""
    served, choice = await resolve_quickly(runtime, model_id, version=version)
    if choice is None:
        raise Problem(409, "model_not_trained", *served.not_trained, {"name": model_id, "ready": False})
    return ModelReady(name=model_id)
