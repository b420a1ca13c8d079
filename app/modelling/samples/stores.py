"""Each process keeps the samples of the models it has admitted to, so that one admission reads only news."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import sqlalchemy as sa

from app.learning.encoding import encode_features, encode_outcomes
from app.learning.similarity import Store
from app.modelling.samples.tables import samples
from app.platform.database import Row
from app.terms.definition import Definition, Value

LIVE = samples.c.retired_at.is_(None)


def outcome_of(sample: Row) -> Value:
    outcome: Value = sample.value if sample.level is None else sample.level
    return outcome


@dataclass
class KnownSamples:
    """A `Store`, and the id of the sample at each of its positions."""

    store: Store
    revision: int
    ids: list[int] = field(default_factory=list)

    def read(self, connection: sa.Connection, model: Row, which: sa.ColumnElement[bool]) -> None:
        query = (
            sa.select(samples.c.id, samples.c.features, samples.c.level, samples.c.value, samples.c.status)
            .where(samples.c.model_key == model.key, LIVE, which)
            .order_by(samples.c.id)
        )
        for part in connection.execute(query).partitions(10_000):
            self._extend(part)

    def _extend(self, part: Sequence[Row]) -> None:
        definition = self.store.definition
        self.store.extend(
            encode_features(definition, [row.features for row in part]),
            encode_outcomes(definition, [outcome_of(row) for row in part]),
            np.array([row.status == "accepted" for row in part]),
        )
        self.ids += [row.id for row in part]


class Stores:
    def __init__(self) -> None:
        self._known: dict[str, tuple[int, KnownSamples]] = {}
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    @contextmanager
    def guard(self, model_id: str) -> Iterator[None]:
        """Wraps the transaction. If that does not commit, memory is ahead of the database and is dropped."""
        with self._locks[model_id]:
            try:
                yield
            except BaseException:
                self.forget(model_id)
                raise

    def forget(self, model_id: str) -> None:
        self._known.pop(model_id, None)

    def current(self, connection: sa.Connection, model: Row, definition: Definition) -> KnownSamples:
        """Call it inside `guard`. It is only right if `model` is still the model's row when you commit."""
        key, known = self._known.get(model.id, (None, None))
        if not known or (key, known.revision, known.store.definition) != (
            model.key,
            model.store_revision,
            definition,
        ):
            known = KnownSamples(Store(definition), model.store_revision)
            self._known[model.id] = model.key, known
        if (last := known.ids[-1] if known.ids else 0) < model.last_sample:
            known.read(connection, model, samples.c.id > last)
        return known
