"""The OpenAPI document: FastAPI's, with every error, and with each model's own operations."""

from copy import deepcopy
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import TypeAdapter

from app.doors.web.documenting import JsonObject, inlined, request_body
from app.doors.web.problems import ProblemDetails, documented
from app.modelling.catalog.built_ins import built_ins
from app.modelling.catalog.inputs import MAX_BATCH_ROWS, Inputs, checks_request, example_of
from app.modelling.predictions.schemas import Predictions
from app.modelling.training.registry import ServedModel
from app.terms.definition import Definition

_MODEL = "/api/v1/models/{id}"
_EXAMPLE_MODEL = "outburst-risk"
_VALUE = {"type": ["number", "boolean", "string", "null"]}
_FEATURES = {
    "type": "object",
    "additionalProperties": _VALUE,
    "description": "See the model's own operation.",
}


def _object(**properties: Any) -> JsonObject:
    return {"type": "object", "required": list(properties), "properties": properties}


def _bodies(definition: Definition, inputs: Inputs, named: bool) -> dict[str, JsonObject]:
    """Request bodies by path below a model: with its named fields, or in the form common to all models."""
    row, outcome = inputs.example(), example_of(definition.target)
    many = {"type": "array", "minItems": 1, "maxItems": MAX_BATCH_ROWS}
    single = inlined(inputs.single) if named else _object(features=_FEATURES)
    batch = inlined(inputs.batch) if named else _object(rows=many | {"items": _FEATURES})
    sample = _object(features=_FEATURES, outcome={"type": ["number", "string"]})
    samples = inlined(inputs.samples) if named else _object(samples=many | {"items": sample})
    return {
        "/predict": request_body(single, {"features": row}),
        "/predict/batch": request_body(batch, {"rows": [row]}),
        "/explain": request_body(single, {"features": row}),
        "/samples": request_body(samples, {"samples": [{"features": row, "outcome": outcome}]}),
    }


def _add_predict(paths: JsonObject) -> None:
    """The gateway serves these two ahead of FastAPI. They take the parameters and errors of `explain`."""
    for path, name, summary, schema in (
        ("/predict", "predict", "Predict", "Prediction"),
        ("/predict/batch", "predict_batch", f"Predict up to {MAX_BATCH_ROWS:,} rows", "Predictions"),
    ):
        operation = deepcopy(paths[f"{_MODEL}/explain"]["post"])
        description = "Each answer is committed to the database before it is sent."
        operation |= {"operationId": name, "summary": summary, "description": description}
        operation["responses"]["200"]["content"]["application/json"]["schema"] = {
            "$ref": f"#/components/schemas/{schema}"
        }
        paths[_MODEL + path] = {"post": operation}


def _add_common_errors(path: str, operation: JsonObject) -> None:
    responses, codes = operation["responses"], []
    if "HTTPValidationError" in str(responses.get("422")):
        del responses["422"]
    if "parameters" in operation or "requestBody" in operation:
        codes += ["invalid_input", *["not_found"] * ("{" in path)]
    if "requestBody" in operation:
        codes += ["bad_request", "too_large"]
    for needed in operation.get("security", []):
        role = needed["key"][0]
        codes += [
            "unauthorized",
            *["forbidden"] * (role != "viewer"),
            "mine_not_found",
            "overloaded",
            "storage_unavailable",
        ]
        operation["description"] = f"{operation.get('description', '')}\n\nLeast role: `{role}`.".strip()
    for status, common in documented(*codes).items():
        own = responses.get(str(status), {}).get("description", "")
        responses[str(status)] = common | {"description": f"{own} {common['description']}".strip()}
    if path.startswith("/v2"):
        for status in responses:
            if status >= "400":
                responses[status]["content"] = {
                    "application/json": {"schema": _object(error={"type": "string"})}
                }


def common_document(app: FastAPI) -> JsonObject:
    document = get_openapi(
        title=app.title, version=app.version, description=app.description, routes=app.routes
    )
    paths, schemas = document["paths"], document["components"]["schemas"]
    extra: list[tuple[Any, Any, TypeAdapter[Any]]] = [
        (shape, "validation", TypeAdapter(shape)) for shape in (Predictions, ProblemDetails)
    ]
    schemas |= TypeAdapter.json_schemas(extra, ref_template="#/components/schemas/{model}")[1]["$defs"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    _add_predict(paths)
    example = next(definition for definition in built_ins() if definition.id == _EXAMPLE_MODEL)
    for path, body in _bodies(example, Inputs(example), named=False).items():
        paths[_MODEL + path]["post"]["requestBody"] = body
    for parameter in paths[f"{_MODEL}/samples"]["post"]["parameters"]:
        if parameter["name"] == "dry_run":  # or "Try it out" would teach a live model the made-up example
            parameter["example"] = True
    paths["/api/v1/checks"]["post"]["requestBody"] = request_body(
        inlined(checks_request()), {"features": {"gas_pressure": 1.4, "firmness": 0.42}}
    )
    outcome = _object(outcome={"type": ["number", "string"]})
    outcome["properties"] |= {
        "treated": {"type": "boolean", "description": "Whether measures were taken after the warning."},
        "observed_at": {"type": "string", "format": "date-time"},
    }
    paths["/api/v1/predictions/{id}/outcome"]["post"]["requestBody"] = request_body(
        outcome, {"outcome": example_of(example.target)}
    )
    for path, operations in paths.items():
        for operation in operations.values():
            _add_common_errors(path, operation)
    return document


def with_models(common: JsonObject, models: list[ServedModel]) -> JsonObject:
    paths, tags = {}, []
    for served in sorted(models, key=lambda served: served.key):
        definition = served.definition
        about = " · ".join(filter(None, [definition.title, definition.title_zh, definition.description]))
        tags.append({"name": definition.id, "description": about})
        for path, body in _bodies(definition, served.inputs, named=True).items():
            operation = common["paths"][_MODEL + path]["post"]
            paths[f"/api/v1/models/{definition.id}{path}"] = {
                "post": operation
                | {
                    "tags": [definition.id],
                    "operationId": f"{definition.id}.{operation['operationId']}",
                    "parameters": [one for one in operation["parameters"] if one["in"] != "path"],
                    "requestBody": body,
                }
            }
    return common | {"tags": tags, "paths": paths | common["paths"]}
