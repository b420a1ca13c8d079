"""Fitted objects as joblib bytes. They are a cache: only bytes that these very libraries wrote are opened."""

import hashlib
import io
import sys
from functools import cache
from importlib.metadata import version
from typing import Any, Literal

import joblib
import sqlalchemy as sa

from app import VERSION
from app.modelling.training.tables import artifacts
from app.platform.database import Row
from app.terms.messages import Message, say

ArtifactKind = Literal["predictor", "held_out"]
KEPT_VERSIONS = 100
"""Older versions keep their record, and are refitted if they are activated."""


class Unusable(Exception):
    """Says why an artifact cannot be opened here."""

    def __init__(self, why: Message) -> None:
        super().__init__(why)
        self.why = why


@cache
def libraries() -> dict[str, str]:
    installed = {name: version(name) for name in ("scikit-learn", "numpy", "scipy", "numba", "joblib")}
    return {"seamwatch": VERSION, "python": "{}.{}".format(*sys.version_info), **installed}


def dump(fitted: object) -> bytes:
    joblib.dump(fitted, buffer := io.BytesIO(), compress=1)
    return buffer.getvalue()


def save(connection: sa.Connection, model: Row, number: int, contents: dict[ArtifactKind, bytes]) -> None:
    for kind, content in contents.items():
        place = {"model_key": model.key, "number": number, "kind": kind}
        connection.execute(
            artifacts.insert(), {**place, "sha256": hashlib.sha256(content).hexdigest(), "content": content}
        )
    old = (artifacts.c.number <= number - KEPT_VERSIONS) & (artifacts.c.number != (model.active_version or 0))
    connection.execute(artifacts.delete().where(artifacts.c.model_key == model.key, old))


def load(connection: sa.Connection, of: Row, kind: ArtifactKind) -> Any:
    if changed := [name for name, installed in libraries().items() if of.libraries.get(name) != installed]:
        raise Unusable(say("unusable.libraries", names=", ".join(changed)))
    which = artifacts.c.model_key == of.model_key, artifacts.c.number == of.number, artifacts.c.kind == kind
    if (stored := connection.execute(artifacts.select().where(*which)).first()) is None:
        raise Unusable(say("unusable.absent"))
    if hashlib.sha256(stored.content).hexdigest() != stored.sha256:
        raise Unusable(say("unusable.damaged"))
    try:
        return joblib.load(io.BytesIO(stored.content))
    except Exception as error:
        raise Unusable(say("unusable.unloadable", error=error)) from error
