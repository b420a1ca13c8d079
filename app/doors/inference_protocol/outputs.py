"""Predictions as output tensors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import orjson
from fastapi import Response

from app.doors.inference_protocol.schemas import Datatype, InferenceRequest
from app.doors.inference_protocol.tensors import JSON_LENGTH, encode
from app.doors.web.responses import json_response
from app.modelling.predictions.schemas import Prediction
from app.modelling.training.registry import Choice
from app.platform.database import to_json
from app.terms.definition import Target
from app.terms.errors import invalid_field
from app.terms.messages import say


@dataclass(frozen=True)
class Output:
    """One field of the predictions."""

    name: str
    datatype: Datatype
    width: int | None = None
    convert: Callable[[Any], Any] = lambda field: field

    def header(self, rows: int) -> dict[str, Any]:
        shape = [rows, self.width] if self.width else [rows]
        return {"name": self.name, "datatype": self.datatype, "shape": shape}

    def values(self, predictions: Sequence[Mapping[str, Any]]) -> list[Any]:
        fields = [self.convert(prediction.get(self.name)) for prediction in predictions]
        return [value for field in fields for value in field] if self.width else fields


_VERDICT = (
    Output("warning", "BYTES"),
    Output("alarm", "BOOL"),
    Output("model_warning", "BYTES"),
    Output("checks", "BYTES", convert=to_json),
    Output("flags", "BYTES", convert=",".join),
    Output("id", "BYTES"),
    Output("skipped", "BYTES", convert=to_json),
    Output("filled", "BYTES", convert=lambda filled: to_json(filled or {})),
)


def offered(target: Target) -> list[Output]:
    if target.type == "number":
        return [Output("value", "FP64"), Output("interval", "FP64", 2), *_VERDICT]
    shares = Output("probabilities", "FP64", len(target.levels), dict.values)
    return [Output("label", "BYTES"), shares, *([Output("hazard", "FP64")] if target.safe else []), *_VERDICT]


def requested(target: Target, request: InferenceRequest) -> dict[Output, bool]:
    """Each with whether it is wanted as bytes."""
    known = {output.name: output for output in offered(target)}
    binary = bool(request.parameters and request.parameters.binary_data_output)
    wanted = {}
    for one in request.outputs or []:
        if one.name not in known:
            raise invalid_field(one.name, say("invalid_tensor.unknown_output", outputs=", ".join(known)))
        own = one.parameters.binary_data if one.parameters else None
        wanted[known[one.name]] = binary if own is None else own
    return wanted or dict.fromkeys(known.values(), binary)


def respond(
    request_id: str | None, choice: Choice, wanted: dict[Output, bool], predictions: list[Prediction]
) -> Response:
    tensors, blocks = [], []
    for output, binary in wanted.items():
        tensors.append(tensor := output.header(len(predictions)))
        if binary:
            blocks.append(encode(output.datatype, output.values(predictions)))
            tensor["parameters"] = {"binary_data_size": len(blocks[-1])}
        else:
            tensor["data"] = output.values(predictions)
    content = {
        "id": predictions[0]["id"] if request_id is None else request_id,
        "model_name": choice.model,
        "model_version": str(choice.version.number),
        "parameters": {"method": choice.method_name},
        "outputs": tensors,
    }
    if not blocks:
        return json_response(content)
    head = orjson.dumps(content)
    return Response(
        b"".join([head, *blocks]),
        headers={JSON_LENGTH: str(len(head))},
        media_type="application/octet-stream",
    )
