"""Forecasters as plain arrays and JSON, so that a backup can hold them. Nothing in them is run as code."""

import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from app.forecasting.features import WIDTH
from app.forecasting.forecaster import Forecaster, RiseModel
from app.methods import compiled

_KINDS: dict[str, Any] = {name: getattr(compiled, name) for name in compiled.__all__ if name != "Tree"}
_KINDS |= {kind.__name__: kind for kind in (Forecaster, RiseModel)}


def pack(forecasters: Mapping[str, Forecaster]) -> bytes:
    arrays: list[Any] = []

    def plain(thing: Any) -> Any:
        if isinstance(thing, np.ndarray):
            arrays.append(thing)
            return {"array": len(arrays) - 1}
        if isinstance(thing, list | tuple):
            return {type(thing).__name__: list(map(plain, thing))}
        if type(thing).__name__ in _KINDS:
            return {type(thing).__name__: {name: plain(one) for name, one in vars(thing).items()}}
        return thing

    outline = {name: [plain(one), _probe(one)] for name, one in forecasters.items()}
    np.savez_compressed(
        file := io.BytesIO(), *arrays, outline=np.frombuffer(json.dumps(outline).encode(), "u1")
    )
    return file.getvalue()


def unpack(data: bytes) -> dict[str, Forecaster]:
    """Raises if they are damaged, or if this release would not give the answers that they gave."""
    arrays = np.load(io.BytesIO(data), allow_pickle=False)

    def made(plain: Any) -> Any:
        if not isinstance(plain, dict):
            return plain
        ((kind, content),) = plain.items()
        if kind == "array":
            return arrays[f"arr_{content}"]
        if kind in ("list", "tuple"):
            return (list if kind == "list" else tuple)(map(made, content))
        thing = object.__new__(_KINDS[kind])
        vars(thing).update({name: made(one) for name, one in content.items()})
        return thing

    found = {}
    for name, (plain, answered) in json.loads(arrays["outline"].tobytes()).items():
        found[name] = made(plain)
        if not np.allclose(_probe(found[name]), answered):
            raise ValueError(f"the forecaster of {name} no longer answers as it did")
    return found


def _probe(forecaster: Forecaster) -> list[float]:
    X = np.linspace(-1, 1, WIDTH * (1 + len(forecaster.companions)))[None]
    return list(forecaster.model.chances(X)[0])
