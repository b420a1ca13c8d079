"""A folder that a mine fills, and which of its files are still to be dealt with. It is only ever read."""

import os
import stat
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from math import inf
from pathlib import Path

import sqlalchemy as sa

from app.monitoring.intake.framing import MAX_FILE_BYTES, FileName, file_name
from app.monitoring.intake.tables import followed_files
from app.platform.database import Database, in_parts, upsert

SWEEP_SECONDS = 60
"""How often every file is checked for having been written again. The latest are checked at each look."""
_LATEST = 20


def _digest(text: str) -> int:
    return int.from_bytes(blake2b(os.fsencode(text), digest_size=8).digest(), signed=True)


@dataclass
class FolderFile:
    path: Path
    name: FileName
    state: int
    changed_at: float
    unchanged_since: float = field(default_factory=time.monotonic)

    @property
    def order(self) -> tuple[str, bool, float]:
        """By the time in its name, as copying changes a file's own. Definitions come before their values."""
        return self.name.stamp or "3", self.name.type != "CDDY", self.changed_at

    def read(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)


class Folder:
    def __init__(self, database: Database, mine: str, path: Path) -> None:
        self._database, self.path = database, path
        self._own = {"mine": mine, "folder": _digest(str(path))}
        self._rows = [followed_files.c[name] == value for name, value in self._own.items()]
        self._recorded: dict[int, int] | None = None
        self._done: dict[str, int] = {}
        self._latest: deque[str] = deque(maxlen=_LATEST)
        self._waiting: dict[str, FolderFile] = {}
        self._swept_at = -inf

    def look(self) -> list[FolderFile]:
        """Those that are new or have changed, oldest first."""
        if self._recorded is None:
            with self._database.read() as connection:
                query = sa.select(*followed_files.c["name", "state"]).where(*self._rows)
                self._recorded = dict(connection.execute(query).all())
        names = set(os.listdir(self.path))  # noqa: PTH208 (a path for each of 100,000 names is slow)
        doubtful = (names - self._done.keys()) | names.intersection(self._latest)
        if time.monotonic() > self._swept_at + SWEEP_SECONDS:
            self._forget_all_but(names, self._recorded)
            doubtful, self._swept_at = names, time.monotonic()
        found = (self._examine(name, self._recorded) for name in doubtful)
        self._waiting = {one.path.name: one for one in found if one}
        return sorted(self._waiting.values(), key=lambda one: one.order)

    def _examine(self, name: str, recorded: dict[int, int]) -> FolderFile | None:
        with suppress(FileNotFoundError):  # the mine's own upload may take it away at any moment
            about = (path := self.path / name).stat()
            state = _digest(f"{about.st_size} {about.st_mtime_ns}")
            if state in (self._done.get(name), recorded.get(_digest(name))) or not stat.S_ISREG(
                about.st_mode
            ):
                self._done[name] = state
                return None
            self._done.pop(name, None)
            before = self._waiting.get(name)
            return (
                before
                if before and before.state == state
                else FolderFile(path, file_name(name), state, about.st_mtime)
            )
        return None

    def _forget_all_but(self, names: set[str], recorded: dict[int, int]) -> None:
        if not names:  # so looks a share that is not mounted
            return
        self._done = {name: state for name, state in self._done.items() if name in names}
        for part in in_parts(recorded.keys() - set(map(_digest, names))):
            with self._database.write() as connection:
                connection.execute(
                    followed_files.delete().where(*self._rows, followed_files.c.name.in_(part))
                )
            for name in part:
                del recorded[name]

    def record(self, connection: sa.Connection, file: FolderFile) -> None:
        """So that it is not taken again after a restart."""
        insert = upsert(connection, followed_files).values(
            **self._own, name=_digest(file.path.name), state=file.state
        )
        connection.execute(
            insert.on_conflict_do_update(
                index_elements=["mine", "folder", "name"], set_={"state": file.state}
            )
        )

    def finish(self, file: FolderFile) -> None:
        """It is left alone from now on, unless it changes."""
        self._done[file.path.name] = file.state
        self._latest.append(file.path.name)
        if self._recorded is not None:
            self._recorded[_digest(file.path.name)] = file.state
