"""A folder that a mine fills, and which of its files are still to be dealt with. It is only ever read."""

import os
import stat
import time
from collections import deque
from dataclasses import dataclass, field
from hashlib import blake2b
from math import inf
from pathlib import Path

import sqlalchemy as sa

from app.monitoring.intake.framing import MAX_FILE_BYTES, FileName, file_name
from app.monitoring.intake.tables import followed_files
from app.platform.database import Database, in_parts, upsert

FORGET_SECONDS = 600
# A file may be written again. As a folder may hold years, each look checks only the latest and some others.
_LATEST, _OTHERS = 20, 50


def _digest(text: str) -> int:
    return int.from_bytes(blake2b(os.fsencode(text), digest_size=8).digest(), signed=True)


@dataclass
class FolderFile:
    path: Path
    name: FileName
    state: int
    changed_at: float
    unchanged_since: float = field(default_factory=time.monotonic)
    opened: bool = False

    @property
    def order(self) -> tuple[str, bool, float]:
        """By the time in its name, as copying changes a file's own. Definitions come before their values."""
        return self.name.stamp or "3", self.name.type != "CDDY", self.changed_at

    def read(self) -> bytes:
        self.opened = True
        with self.path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)


class Folder:
    def __init__(self, database: Database, mine: str, path: Path) -> None:
        self._database, self.path = database, path
        self._own = {"mine": mine, "folder": _digest(str(path))}
        self._rows = [followed_files.c[name] == value for name, value in self._own.items()]
        self._done: dict[str, int] = {}
        self._latest: deque[str] = deque(maxlen=_LATEST)
        self._unchecked: list[str] = []
        self._waiting: dict[str, FolderFile] = {}
        self._recalled_at = -inf

    def look(self) -> list[FolderFile]:
        """Those that are new or have changed, oldest first."""
        names = set(os.listdir(self.path))  # noqa: PTH208 (a path for each of 100,000 names is slow)
        # A share that is not mounted looks empty, which must not erase what is known of it.
        if names and time.monotonic() > self._recalled_at + FORGET_SECONDS:
            self._recall(names)
        self._unchecked = self._unchecked or sorted(self._done)
        others, self._unchecked[-_OTHERS:] = self._unchecked[-_OTHERS:], []
        doubtful = (names - self._done.keys()) | names.intersection([*self._latest, *others])
        self._waiting = {name: one for name in doubtful if (one := self._examine(name))}
        return sorted(self._waiting.values(), key=lambda one: one.order)

    def _examine(self, name: str) -> FolderFile | None:
        if (before := self._waiting.get(name)) and not before.opened and name not in self._done:
            return before
        try:
            about = (path := self.path / name).stat()
        except FileNotFoundError:  # the mine's own upload may take it away at any moment
            return None
        except OSError:  # it must hold up no other file, and reading it will say what is wrong
            return (
                None if name in self._done else before or FolderFile(self.path / name, file_name(name), 0, 0)
            )
        state = _digest(f"{about.st_size} {about.st_mtime_ns}")
        if state == self._done.get(name) or not stat.S_ISREG(about.st_mode):
            self._done[name] = state
            return None
        self._done.pop(name, None)
        if before and before.state == state:
            return before
        return FolderFile(path, file_name(name), state, about.st_mtime)

    def _recall(self, names: set[str]) -> None:
        """Learns which of these were dealt with before a restart, and forgets the files that are gone."""
        present = {_digest(name): name for name in names}
        query = sa.select(*followed_files.c["name", "state"]).where(*self._rows)
        with self._database.read() as connection:
            recorded: dict[int, int] = dict(connection.execute(query).all())
        for part in in_parts(recorded.keys() - present.keys()):
            with self._database.write() as connection:
                connection.execute(
                    followed_files.delete().where(*self._rows, followed_files.c.name.in_(part))
                )
        earlier = {present[name]: state for name, state in recorded.items() if name in present}
        self._done = earlier | {name: state for name, state in self._done.items() if name in names}
        self._recalled_at = time.monotonic()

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
