"""Predictions as output tensors."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain, repeat
from typing import Any, NamedTuple

import orjson

from app.doors.inference_protocol.schemas import Datatype, InferenceRequest
from app.doors.inference_protocol.tensors import JSON_LENGTH_KEY, encode
from app.doors.web.calls import JSON, Answer
from app.modelling.training.registry import Choice
from app.platform.database import to_json
from app.terms.definition import Target
from app.terms.errors import invalid_field
from app.terms.messages import say


class Output(NamedTuple):
    """One field of the predictions."""

    name: str
    datatype: Datatype
    width: int | None = None
    convert: Callable[[Any], Any] | None = None

    def header(self, rows: int) -> dict[str, Any]:
        name, datatype, width, _ = self
        return {"name": name, "datatype": datatype, "shape": [rows, width] if width else [rows]}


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


def offered(target: Target) -> tuple[Output, ...]:
    return _offered(len(target.levels), bool(target.safe))


@cache
def _offered(levels: int, has_safe: bool) -> tuple[Output, ...]:
    if not levels:
        return Output("value", "FP64"), Output("interval", "FP64", 2), *_VERDICT
    shares = Output("probabilities", "FP64", levels, dict.values)
    return Output("label", "BYTES"), shares, *([Output("hazard", "FP64")] if has_safe else []), *_VERDICT


def requested(target: Target, request: InferenceRequest) -> list[tuple[Output, bool]]:
    """Each with whether it is wanted as bytes."""
    binary = bool(request.parameters and request.parameters.binary_data_output)
    if not request.outputs:
        return list(zip(offered(target), repeat(binary)))
    known, wanted = {output.name: output for output in offered(target)}, {}
    for one in request.outputs:
        if one.name not in known:
            raise invalid_field(one.name, say("invalid_tensor.unknown_output", outputs=", ".join(known)))
        own = one.parameters.binary_data if one.parameters else None
        wanted[known[one.name]] = binary if own is None else own
    return list(wanted.items())


def answer(
    request_id: str | None, choice: Choice, wanted: list[tuple[Output, bool]], slices: list[bytes]
) -> Answer:
    """`slices` are the predictions as they were recorded."""
    predictions: list[dict[str, Any]] = [one for part in slices for one in orjson.loads(part)]
    tensors, blocks, rows = [], [], len(predictions)
    for output, binary in wanted:
        name, datatype, width, convert = output
        values: Iterable[Any] = map(dict.get, predictions, repeat(name))
        values = map(convert, values) if convert else values
        data = list(chain.from_iterable(values) if width else values)
        tensors.append(tensor := output.header(rows))
        if binary:
            blocks.append(encode(datatype, data))
            tensor["parameters"] = {"binary_data_size": len(blocks[-1])}
        else:
            tensor["data"] = data
    head = orjson.dumps(
        {
            "id": predictions[0]["id"] if request_id is None else request_id,
            "model_name": choice.model,
            "model_version": str(choice.version.number),
            "parameters": {"method": choice.method_name},
            "outputs": tensors,
        }
    )
    if not blocks:
        return JSON, [head]
    headers = (b"content-type", b"application/octet-stream"), (JSON_LENGTH_KEY, b"%d" % len(head))
    return headers, [b"".join([head, *blocks])]
