"""The backup file: gzipped lines of JSON, which hold data and never code.

A heading; for each table its name and columns, a line a row, and null; an ending. Bytes are in base64.
gzip's checksum covers it all.
"""

import gzip
import json
import time
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import IO, Any

import sqlalchemy as sa

from app import VERSION
from app.terms.errors import Problem
from app.terms.messages import say

Rows = Iterable[Sequence[Any]]
Contents = Iterable[tuple[sa.Table, Rows]]
"""Each table with its rows, which must be taken before the next table is."""
_END = {"end": True}
# Not orjson, which would write an infinity as null.
_JSON = json.JSONEncoder(
    separators=(",", ":"), ensure_ascii=False, default=lambda raw: b64encode(raw).decode()
)


def damaged(why: object) -> Problem:
    return Problem(422, "damaged_backup", say("storage.damaged_backup", why=why))


def write(file: IO[bytes], revision: str, contents: Contents) -> dict[str, int]:
    """Returns the rows written, by table."""
    counts = {}
    with gzip.open(file, "wt", compresslevel=3, encoding="utf-8", newline="\n") as text:

        def line(value: Any) -> None:
            text.write(_JSON.encode(value) + "\n")

        line({"seamwatch_backup": revision, "release": VERSION, "time": time.time()})
        for table, rows in contents:
            line({"table": table.name, "columns": table.c.keys()})
            counts[table.name] = 0
            for row in rows:
                line(tuple(row))
                counts[table.name] += 1
            line(None)
        line(_END)
    return counts


class Reader:
    """One pass, so the file is known to be whole only when `contents` has been read to its end."""

    def __init__(self, file: IO[bytes]) -> None:
        self._lines = self._parse(file)
        match next(self._lines, None):
            case {"seamwatch_backup": str(revision), "release": str(release), "time": float(taken)}:
                self.revision, self.release, self.time = revision, release, taken
            case _:
                raise damaged("it has no heading")

    @staticmethod
    def _parse(file: IO[bytes]) -> Iterator[Any]:
        try:
            with gzip.open(file, "rt", encoding="utf-8", newline="\n") as text:
                yield from map(json.loads, text)
        except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
            raise damaged(error) from None

    def contents(self, tables: Sequence[sa.Table]) -> Contents:
        """It must hold exactly these tables, so nothing else can be brought in through it."""
        expected = {table.name: table for table in tables}
        while expected:
            match next(self._lines, None):
                case {"table": str(name), "columns": list(columns)} if name in expected:
                    table = expected.pop(name)
                    yield table, self._rows(table, columns)
                case _:
                    raise damaged(f"{', '.join(expected)} should follow")
        if next(self._lines, None) != _END or next(self._lines, None) is not None:
            raise damaged("it does not end after its tables")

    def _rows(self, table: sa.Table, columns: list[Any]) -> Rows:
        if sorted(map(str, columns)) != sorted(table.c.keys()):
            raise damaged(f"the columns of {table.name} differ")
        places = [columns.index(column.name) for column in table.c]
        binary = [columns.index(column.name) for column in table.c if isinstance(column.type, sa.LargeBinary)]
        for row in takewhile(lambda line: line is not None, self._lines):
            if not isinstance(row, list) or len(row) != len(places):
                raise damaged(f"a row of {table.name} is malformed")
            try:
                for place in binary:
                    row[place] = None if row[place] is None else b64decode(row[place], validate=True)
            except (TypeError, ValueError) as error:
                raise damaged(f"in {table.name}: {error}") from None
            yield [row[place] for place in places]
