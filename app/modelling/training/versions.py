"""A model's versions. They never change; the model's row says which one serves."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from app.learning.encoding import encode_features
from app.learning.predictor import Predictor
from app.modelling.catalog.inputs import example_of
from app.modelling.samples.stores import LIVE
from app.modelling.samples.tables import samples
from app.modelling.training import artifacts
from app.modelling.training.tables import versions
from app.platform.database import Row
from app.terms.definition import Definition
from app.terms.errors import not_found
from app.terms.messages import say

SUMMARY = [column for column in versions.c if column.name not in ("definition", "report", "samples")]


@dataclass(frozen=True, eq=False)
class Version:
    """A version in memory, ready to answer."""

    number: int
    definition: Definition
    predictor: Predictor


def find(connection: sa.Connection, model_key: int, number: int, *more: sa.Column[Any]) -> Row:
    query = sa.select(*SUMMARY, *more).where(versions.c.model_key == model_key, versions.c.number == number)
    if (found := connection.execute(query).first()) is None:
        raise not_found("version", number)
    return found


def newest(connection: sa.Connection, model_key: int) -> int:
    """Its number, or 0."""
    query = sa.select(sa.func.max(versions.c.number)).where(versions.c.model_key == model_key)
    return connection.scalar(query) or 0


def withdrawn(connection: sa.Connection, model_key: int, learnt: Iterable[int]) -> int:
    """How many of a version's samples have been retired since."""
    retired = sa.select(samples.c.id).where(samples.c.model_key == model_key, ~LIVE)
    gone = set(connection.scalars(retired))
    return len(gone.intersection(learnt)) if gone else 0


def exercise(definition: Definition, predictor: Predictor) -> None:
    """Run every method once: it proves them, and keeps compiling off the request path."""
    example = encode_features(
        definition, [{feature.name: example_of(feature) for feature in definition.features}]
    )
    for method in [None, *predictor.methods]:
        predictor.predict(example, method)


def load(connection: sa.Connection, model_key: int, number: int) -> Version:
    stored = find(connection, model_key, number, versions.c.definition)
    version = Version(
        number, Definition.model_validate(stored.definition), artifacts.load(connection, stored, "predictor")
    )
    try:
        exercise(version.definition, version.predictor)
    except Exception as error:
        raise artifacts.Unusable(say("unusable.unrunnable", error=error)) from error
    return version
