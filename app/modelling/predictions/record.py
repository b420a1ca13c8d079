"""Writes predictions to the database. None leaves before its entry is committed."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, count
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa
import zstandard

from app.modelling.predictions.questions import Question
from app.modelling.predictions.schemas import Prediction
from app.modelling.predictions.tables import predictions
from app.platform.compression import compress
from app.platform.database import UNAVAILABLE, Database, in_parts, insert_sql
from app.platform.logs import log
from app.platform.tables import installation
from app.terms.errors import storage_unavailable

SLICE_ROWS = 200
"""The most rows in one entry: few enough that answering them holds nobody else up."""
PLAIN_BYTES = 8192
"""Longer arrays are compressed. They shrink tenfold, in less time than the disk would take over them."""

# It starts at random, so ids from different processes differ even within one microsecond.
_serial = count(secrets.randbits(39))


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


def id_at(moment: float) -> str:
    """What the ids of that moment begin with."""
    return f"{max(int(moment * 1e6), 0):014x}"


def enter(question: Question, answers: list[Prediction]) -> Entry:
    """Gives the predictions their ids. The caller is later sent the very text that is stored."""
    now, choice = time.time(), question.choice
    entry_id, alarms = f"{id_at(now)}{next(_serial):010x}", 0
    for place, prediction in enumerate(answers):
        prediction["id"] = f"{entry_id}-{place}"
        alarms += prediction["alarm"]
    return Entry(
        entry_id,
        now,
        choice.model,
        choice.model_key,
        choice.version.number,
        question.caller,
        question.mine,
        question.face,
        len(answers),
        alarms,
        orjson.dumps(question.rows),
        orjson.dumps(answers),
    )


def _packed(entry: Entry) -> tuple[Any, ...]:
    if len(entry.answers) <= PLAIN_BYTES:
        return entry
    return *entry[:-2], compress(entry.inputs), compress(entry.answers)


def unpacked(stored: bytes) -> list[Any]:
    plain = zstandard.decompress(stored) if stored[:4] == zstandard.FRAME_HEADER else stored
    return list(orjson.loads(plain))


@contextmanager
def opened(database: Database) -> Iterator[Callable[[Sequence[Entry]], None]]:
    """Gives a function that commits entries, on one connection.

    A group is one statement that commits itself, so the thread gives up the interpreter only once.
    """

    def write(entries: Sequence[Entry]) -> None:
        for group in in_parts(map(_packed, entries), 100):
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
