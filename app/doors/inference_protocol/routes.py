"""The Open Inference Protocol v2 over REST, with Triton's binary tensors."""

from typing import Any

from fastapi import APIRouter, Request, Response

from app import VERSION
from app.doors.api.health import probe
from app.doors.inference_protocol import service, tensors
from app.doors.inference_protocol.schemas import (
    InferenceResponse,
    ModelMetadata,
    ModelReady,
    ServerLive,
    ServerMetadata,
    ServerReady,
)
from app.doors.web.calls import as_response, call_of
from app.doors.web.dependencies import ModelId, Monitor, RowId, Service, Viewer
from app.doors.web.documenting import inlined, request_body
from app.doors.web.problems import MODEL_ERRORS, documented

router = APIRouter(tags=["Open Inference Protocol"])
_MODEL, _VERSION = "/v2/models/{id}", "/v2/models/{id}/versions/{version}"
_EXAMPLE = {"name": "features", "shape": [1, 5], "datatype": "FP64", "data": [1.4, 6, 3, 0.42, 426]}
_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_JSON_LENGTH = {
    "name": tensors.JSON_LENGTH,
    "in": "header",
    "description": "Where binary tensors follow the JSON.",
    "schema": {"type": "integer", "minimum": 0},
}


def _inference() -> dict[str, Any]:
    body = request_body(inlined(tensors.REQUEST), {"inputs": [_EXAMPLE]})
    body["content"] |= _BINARY
    answer = {"description": "JSON; if outputs were asked for as bytes, they follow it.", "content": _BINARY}
    return {
        "response_model": InferenceResponse,
        "responses": MODEL_ERRORS | {200: answer},
        "openapi_extra": {"requestBody": body, "parameters": [_JSON_LENGTH]},
    }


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
    probe(runtime)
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
async def infer(runtime: Service, caller: Monitor, id: ModelId, request: Request) -> Response:
    """One `features` tensor in the metadata's order, or one input a feature. Each answer is recorded."""
    return as_response(await service.infer(runtime, await call_of(request, caller, id)))


@router.post(f"{_VERSION}/infer", **_inference())
async def infer_with_version(
    runtime: Service, caller: Monitor, id: ModelId, version: RowId, request: Request
) -> Response:
    return as_response(await service.infer(runtime, await call_of(request, caller, id), version))
