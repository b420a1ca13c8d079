"""The Open Inference Protocol v2 over REST, with Triton's binary tensors."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Request, Response

from app import VERSION
from app.doors.api.health import ready
from app.doors.inference_protocol import service, tensors
from app.doors.inference_protocol.schemas import (
    InferenceResponse,
    ModelMetadata,
    ModelReady,
    ServerLive,
    ServerMetadata,
    ServerReady,
)
from app.doors.web.bodies import body_limit
from app.doors.web.dependencies import ModelId, Monitor, RowId, Service, Viewer
from app.doors.web.documenting import inlined, request_body
from app.doors.web.problems import MODEL_ERRORS, documented

router = APIRouter(tags=["Open Inference Protocol"])
_MODEL, _VERSION = "/v2/models/{id}", "/v2/models/{id}/versions/{version}"
_EXAMPLE = {"name": "features", "shape": [1, 5], "datatype": "FP64", "data": [1.4, 6, 3, 0.42, 426]}
_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


def _inference() -> dict[str, Any]:
    body = request_body(inlined(tensors.REQUEST), {"inputs": [_EXAMPLE]})
    body["content"] |= _BINARY
    answer = {"description": "JSON; if outputs were asked for as bytes, they follow it.", "content": _BINARY}
    return {
        "response_model": InferenceResponse,
        "responses": MODEL_ERRORS | {200: answer},
        "openapi_extra": {"requestBody": body},
    }


async def _body(request: Request) -> bytes:
    body = await request.body()
    if request.headers.get("content-encoding", "").lower() in ("gzip", "deflate"):
        return tensors.inflate(body, body_limit(request.scope["path"]))
    return body


Body = Annotated[bytes, Depends(_body)]
JsonLength = Annotated[
    int | None, Header(alias=tensors.JSON_LENGTH, ge=0, description="Where binary tensors follow the JSON.")
]


@router.get("/v2")
@router.get("/v2/", include_in_schema=False)
async def server_metadata() -> ServerMetadata:
    return ServerMetadata(version=VERSION)


@router.get("/v2/health/live")
async def server_live() -> ServerLive:
    return ServerLive()


@router.get("/v2/health/ready", responses=documented("storage_unavailable"))
def server_ready(runtime: Service) -> ServerReady:
    """The same test as `/health/ready`. A model that has no samples yet does not fail it."""
    ready(runtime)
    return ServerReady()


@router.get(_MODEL, responses=documented("model_not_found"))
def model_metadata(runtime: Service, caller: Viewer, id: ModelId) -> ModelMetadata:
    return service.metadata(runtime.registry, caller.scope, id, None)


@router.get(_VERSION, responses=documented("model_not_found", "version_not_found", "version_unavailable"))
def version_metadata(runtime: Service, caller: Viewer, id: ModelId, version: RowId) -> ModelMetadata:
    return service.metadata(runtime.registry, caller.scope, id, version)


@router.get(f"{_MODEL}/ready", responses=documented("model_not_found", "model_not_trained"))
async def model_ready(runtime: Service, caller: Viewer, id: ModelId) -> ModelReady:
    return await service.readiness(runtime.registry, caller.scope, id, None)


@router.get(f"{_VERSION}/ready", responses=MODEL_ERRORS)
async def version_ready(runtime: Service, caller: Viewer, id: ModelId, version: RowId) -> ModelReady:
    return await service.readiness(runtime.registry, caller.scope, id, version)


@router.post(f"{_MODEL}/infer", **_inference())
async def infer(
    runtime: Service, caller: Monitor, id: ModelId, body: Body, length: JsonLength = None
) -> Response:
    """One `features` tensor in the metadata's order, or one input a feature. Each answer is recorded."""
    return await service.infer(runtime, caller, id, None, body, length)


@router.post(f"{_VERSION}/infer", **_inference())
async def infer_with_version(
    runtime: Service, caller: Monitor, id: ModelId, version: RowId, body: Body, length: JsonLength = None
) -> Response:
    return await service.infer(runtime, caller, id, version, body, length)
