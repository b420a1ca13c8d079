"""An exchange file's name, header and records. What does not fit is refused, never guessed at."""

import re
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from app.monitoring.faces.batches import MAX_AHEAD_SECONDS
from app.terms.errors import Problem, field_error, too_large
from app.terms.messages import Message, say
from app.terms.times import latest_meanings

MAX_FILE_BYTES = 4 * 2**20
MAX_RECORDS = 20_000
FIELDS = {"CDDY": 24, "CDSS": 7, "CGKCDSS": 5, "YSLCDSS": 4}
"""The types that are read, and the fields in a record of each."""
UNNAMED = "?"
"""The type of a file whose name gives none."""
UNDECODED = "\ufffd"
_NAME = re.compile(r"(?<![A-Z0-9])([A-Z0-9]{12})_([A-Z]{2,16})(?![A-Z0-9])")
_STAMP = re.compile(r"(?<![0-9])20[0-9]{12}")
_CODE = re.compile(r"[A-Za-z0-9]{12}")
_TIME = re.compile(r"2[01][0-9]{2}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-9]{2}")


class FileName(NamedTuple):
    text: str
    """Fit to store and to show."""
    code: str
    type: str
    stamp: str
    """As written, so that it sorts; empty if there is none."""


class Framed(NamedTuple):
    code: str
    time: float
    records: list[list[str]]


class SiteClock:
    """Reads a file's times. Its records share a few, so each is worked out once."""

    def __init__(self, zone: ZoneInfo, now: float) -> None:
        self.latest = now + MAX_AHEAD_SECONDS
        self._zone, self._now, self._known = zone, now, dict[str, float]()

    def read(self, text: str) -> float | None:
        if text not in self._known and _TIME.fullmatch(text):
            with suppress(ValueError):
                moments = [datetime.fromisoformat(text)]
                (self._known[text],) = latest_meanings(moments, self._zone, self._now, MAX_AHEAD_SECONDS)
        return self._known.get(text)


def printable(text: str, longest: int) -> str:
    return (text if text.isprintable() else "".join(filter(str.isprintable, text)))[:longest]


def quoted(text: str) -> str:
    return repr(text[:40])


def file_name(name: str) -> FileName:
    base = re.split(r"[/\\]", name)[-1]
    if not (found := _NAME.search(upper := base.upper())):
        return FileName(printable(base, 200), "", UNNAMED, "")
    stamp = _STAMP.search(upper, found.end())
    return FileName(printable(base, 200), found[1], found[2], stamp[0] if stamp else "")


def unreadable(part: str, why: Message) -> Problem:
    return Problem(422, "unreadable_file", why, {"errors": [field_error(part, why)]})


def is_complete(content: bytes) -> bool:
    return content.rstrip().endswith(b"||")


def frame(name: FileName, content: bytes, clock: SiteClock) -> Framed:
    if len(content) > MAX_FILE_BYTES:
        raise too_large(MAX_FILE_BYTES)
    if not is_complete(content):
        raise unreadable("end", say("exchange.cut_off"))
    # A bad byte costs its own record, and not the hazard in the next.
    text = content.decode("utf-8-sig", errors="replace").replace("\r", "").replace("\n", "")
    first, *rest = text.rstrip()[:-2].split("~")
    rest = [record for record in rest if record.strip()]
    if len(rest) > MAX_RECORDS:
        raise unreadable("records", say("exchange.too_many_records", limit=MAX_RECORDS))
    if UNDECODED in first:
        raise unreadable("encoding", say("exchange.encoding"))
    header, wanted = _fields(first), 7 if name.type == "CDDY" else 3
    time = clock.read(header[-1])
    if len(header) != wanted or time is None or not _CODE.fullmatch(header[0]):
        raise unreadable("header", say("exchange.header", wanted=wanted, found=quoted(first)))
    if (code := header[0].upper()) != name.code:
        raise unreadable("code", say("exchange.two_codes", named=name.code, code=code))
    return Framed(code, time, list(map(_fields, rest)))


def _fields(record: str) -> list[str]:
    return list(map(str.strip, record.split(";")))
