"""Writes predictions to the database. None leaves before its entry is committed."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, count
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import orjson
import sqlalchemy as sa
import zstandard

from app.methods.arrays import Floats
from app.modelling.predictions.forms import Answers, Form, filled_in
from app.modelling.predictions.questions import Question
from app.modelling.predictions.tables import predictions
from app.platform.database import UNAVAILABLE, Database, in_parts, insert_sql
from app.platform.logs import log
from app.platform.tables import installation
from app.terms.errors import storage_unavailable

SLICE_ROWS = 256
"""The most rows in one entry: few enough that answering them holds nobody else up."""
PLAIN_ROWS = 2
"""More are packed. They shrink up to tenfold, in less time than the disk would take over them."""
# Figures repeat little, so this hardly searches, and gains by coding the digits.
_PACKING = zstandard.ZstdCompressionParameters.from_level(1, min_match=7, hash_log=10)
_TABLE = b"#"

# It starts at random, so ids from different processes differ even within one microsecond.
_serial = count(secrets.randbits(39))
_PLACES = [f"-{place}" for place in range(SLICE_ROWS)]
_ALARM, _TEXT = attrgetter("alarm"), attrgetter("text")


class _Packer(threading.local):
    """One a thread, as making one takes longer than packing a few rows."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(compression_params=_PACKING).compress


_zstd = _Packer()


class Entry(NamedTuple):
    id: str
    time: float
    model: str
    model_key: int
    version: int
    caller: str
    mine: str
    face: str | None
    rows: int
    alarms: int
    inputs: bytes
    answers: bytes


class Entered(NamedTuple):
    entry: Entry
    ids: list[str]
    answers: Answers
    figures: bytes

    def part(self, start: int, end: int) -> "Entered":
        if end - start == len(self.ids):
            return self
        ids, answers = self.ids[start:end], self.answers.part(start, end)
        return Entered(self.entry, ids, answers, answers.figures(ids))

    def json(self, *before: bytes) -> bytes:
        """The predictions as items of an array, after those `before`."""
        return filled_in([*before, *map(_TEXT, self.answers.forms)], self.figures)


def id_at(moment: float) -> str:
    """What the ids of that moment begin with."""
    return f"{max(int(moment * 1e6), 0):014x}"


def enter(question: Question, answers: Answers) -> Entered:
    """Gives the predictions their ids."""
    now, choice, rows = time.time(), question.choice, len(answers.forms)
    entry_id = f"{id_at(now)}{next(_serial):010x}"
    ids = [entry_id + place for place in _PLACES[:rows]]
    figures = answers.figures(ids)
    if rows <= PLAIN_ROWS:
        inputs, stored = orjson.dumps(question.rows), b"[%b]" % filled_in(map(_TEXT, answers.forms), figures)
    else:
        inputs = _zstd.compress(_packed_inputs(question, answers.numbers))
        stored = _zstd.compress(_packed(answers.forms, figures))
    entry = Entry(
        entry_id,
        now,
        choice.model,
        choice.model_key,
        choice.version.number,
        question.caller,
        question.mine,
        question.face,
        rows,
        sum(map(_ALARM, answers.forms)),
        inputs,
        stored,
    )
    return Entered(entry, ids, answers, figures)


def _packed_inputs(question: Question, numbers: Floats | None) -> bytes:
    """A table of numbers is kept as a mark, a line of names and its bytes, which saves writing each out."""
    if numbers is None:
        return orjson.dumps(question.rows)
    names = orjson.dumps(question.choice.version.definition.feature_names)
    return b"%b%b\n%b" % (_TABLE, names, numbers.astype("<f8", copy=False).tobytes())


def _packed(forms: list[Form], figures: bytes) -> bytes:
    """Lines: the figures, each row's form by its place, and then each form once."""
    places = dict(zip(dict.fromkeys(forms), count()))
    order = orjson.dumps(list(map(places.get, forms)))
    return b"\n".join([figures, order, *map(_TEXT, places)])


def unpacked(stored: bytes) -> list[Any]:
    plain = zstandard.decompress(stored) if stored[:4] == zstandard.FRAME_HEADER else stored
    if plain.startswith(_TABLE):
        line, _, cells = plain.removeprefix(_TABLE).partition(b"\n")
        names = orjson.loads(line)
        rows = np.frombuffer(cells, "<f8").reshape(-1, len(names)).tolist()
        return [dict(zip(names, row, strict=True)) for row in rows]
    if b"\n" in plain:
        figures, order, *texts = plain.split(b"\n")
        plain = b"[%b]" % filled_in([texts[place] for place in orjson.loads(order)], figures)
    return list(orjson.loads(plain))


@contextmanager
def opened(database: Database) -> Iterator[Callable[[Sequence[Entry]], None]]:
    """Gives a function that commits entries, on one connection.

    A group is one statement that commits itself, so the thread gives up the interpreter only once.
    """

    def write(entries: Sequence[Entry]) -> None:
        for group in in_parts(entries, 100):
            statement = insert_sql(database.record_engine.dialect, predictions, Entry._fields, len(group))
            cursor.execute(statement, tuple(chain.from_iterable(group)))

    try:
        with database.record_cursor() as cursor:
            yield write
    except UNAVAILABLE as error:
        log.error("Predictions cannot be recorded: %s", getattr(error, "orig", error))
        raise storage_unavailable() from None


def probe(database: Database) -> None:
    """Raises unless the record takes a write now. A full or read-only database still answers reads."""
    mine, now = installation.c.name == "probed_at", str(time.time())
    with database.record_engine.connect() as connection, suppress(sa.exc.IntegrityError):
        if not connection.execute(installation.update().where(mine).values(value=now)).rowcount:
            connection.execute(installation.insert().values(name="probed_at", value=now))
