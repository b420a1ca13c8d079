"""Takes a folder's files as they appear. It polls, as a network share tells nobody of a change."""

import threading
import time
from collections.abc import Sequence

from app.access.callers import Caller
from app.monitoring.intake import journal
from app.monitoring.intake.folder import Folder, FolderFile
from app.monitoring.intake.framing import FIELDS, MAX_FILE_BYTES, is_complete, unreadable
from app.monitoring.intake.service import FileOutcome, Intake, passed_over, refusal
from app.platform.database import UNAVAILABLE
from app.platform.logs import log
from app.terms.errors import Problem
from app.terms.messages import say

POLL_SECONDS = 0.25
RETRY_SECONDS = 1.0
PATIENCE_SECONDS = 60.0
"""A file that has not changed for this long, and still has no end mark or cannot be opened, is refused."""
TURN_SECONDS = 0.5
"""A backlog is worked on for this long between looks at the folder."""
SHORT_BACKLOG_SECONDS = 1.0
"""One that will be finished within this is taken strictly in order."""
LONG_BACKLOG_FILES = 20
"""One of more is known to be long before it is begun."""


class Follower:
    def __init__(
        self, intake: Intake, caller: Caller, mine: str, folder: Folder, patience: float = PATIENCE_SECONDS
    ) -> None:
        self._intake, self._caller, self._mine, self._folder = intake, caller, mine, folder
        self._patience = patience
        self._newest: dict[str, tuple[str, bool, float]] = {}
        """By type, the order of the newest file that was taken."""
        self._behind, self._look_took = False, 0.0

    def run(self, stopping: threading.Event) -> None:
        """Outlasts an outage of the folder or the database, and says when each begins and ends."""
        trouble = None
        while not stopping.is_set():
            try:
                # A huge folder is looked at less often.
                pause = 0 if self.turn() else min(max(POLL_SECONDS, 10 * self._look_took), 1)
            except (OSError, Problem, *UNAVAILABLE) as error:
                if isinstance(error, Problem) and error.status != 503:
                    raise
                if trouble != (trouble := str(getattr(error, "orig", error))):
                    log.error("Following is held up, and will go on by itself: %s", trouble)
                pause = RETRY_SECONDS
            else:
                if trouble:
                    log.warning("Following goes on.")
                trouble = None
            stopping.wait(pause)

    def turn(self) -> bool:
        """Returns whether a backlog is left."""
        looked, waiting = time.monotonic(), self._folder.look()
        self._look_took = time.monotonic() - looked
        # The present must not queue behind the past. Older readings are then judged in their own time.
        long = self._behind or sum(one.name.type in FIELDS for one in waiting) > LONG_BACKLOG_FILES
        ahead = self._take_newest(waiting) if long else []
        started = time.monotonic()
        taken = 0
        for at, file in enumerate(waiting, 1):
            taken += not any(file is one for one in ahead) and self._take(file)
            if taken and at < len(waiting) and (spent := time.monotonic() - started) > TURN_SECONDS:
                self._behind = spent / taken * (len(waiting) - at) > SHORT_BACKLOG_SECONDS
                return True
        self._behind = False
        return False

    def _take_newest(self, waiting: Sequence[FolderFile]) -> list[FolderFile]:
        taken = []
        for file_type in FIELDS:
            for file in reversed(waiting):
                if (
                    file.name.type == file_type
                    and file.order > self._newest.get(file_type, ("",))
                    and self._take(file)
                ):
                    taken.append(file)
        return taken

    def _take(self, file: FolderFile) -> bool:
        """Returns whether it was dealt with. One that is not ready holds up no other."""
        if (outcome := self._outcome(file)) is None:
            return False
        entry, answer = outcome
        with self._intake.database.write() as connection:
            journal.write(connection, self._mine, entry)
            if entry.result != "refused":  # a restart tries those again, as their cause may have been mended
                self._folder.record(connection, file)
        self._folder.finish(file)
        if entry.result == "taken":
            self._newest[file.name.type] = max(file.order, self._newest.get(file.name.type, file.order))
        if isinstance(answer, Problem):
            log.warning("%s was refused: %s", file.name.text, answer)
        else:
            log.debug("%s: %d stored, %d refused", file.name.text, answer.stored, answer.refused_count)
        return True

    def _outcome(self, file: FolderFile) -> FileOutcome | None:
        if file.name.type not in FIELDS:
            return passed_over(file.name)
        overdue = time.monotonic() >= file.unchanged_since + self._patience
        try:
            content = file.read()
        except FileNotFoundError:
            return None
        except OSError as error:  # on Windows, its writer may hold it
            if overdue:
                self._unopened(file, error)
            return None
        if not (is_complete(content) or overdue or len(content) > MAX_FILE_BYTES):
            return None
        try:
            return self._intake.take(self._caller, self._mine, file.name, content)
        except (Problem, *UNAVAILABLE):
            raise
        except Exception:  # a fault of ours on one file must not stop the watch
            log.exception("%s could not be taken", file.name.text)
            return refusal(file.name, unreadable("file", say("exchange.failed")))

    def _unopened(self, file: FolderFile, error: OSError) -> None:
        """It is reported, and still tried: mending its permissions would not show as a change."""
        file.unchanged_since = time.monotonic()
        outcome = refusal(file.name, unreadable("file", say("exchange.unopened", why=error.strerror)))
        log.warning("%s was refused: %s", file.name.text, outcome.answer)
        with self._intake.database.write() as connection:
            journal.write(connection, self._mine, outcome.entry)
