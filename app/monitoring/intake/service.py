"""Takes in one exchange file. Every step can be done again, so a file that is resent stores nothing twice."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from app.access import mines
from app.access.callers import Caller
from app.access.tables import mines as mine_rows
from app.monitoring.faces import readings
from app.monitoring.faces.enlisting import enlist
from app.monitoring.faces.point_types import factor_of
from app.monitoring.faces.watch import Watch
from app.monitoring.intake import catalogue, former, framing, journal, placing, records, routing, waiting
from app.monitoring.intake.framing import FIELDS, UNNAMED, FileName, SiteClock, unreadable
from app.monitoring.intake.journal import JournalEntry
from app.monitoring.intake.layout import FEATURES, MineLayout, multiplier, read_layout
from app.monitoring.intake.records import Contents, Flaw, PointReport
from app.monitoring.intake.schemas import FileReceipt, RefusedRecord
from app.monitoring.intake.stand_ins import stand_ins
from app.rules.colours import Colour, highest
from app.terms.errors import MAX_LISTED_ERRORS, Problem, field_error, overloaded
from app.terms.messages import Message, say

ATTEMPTS = 5
"""For a step that an engineer's change, or another file, can overtake."""


class FileOutcome(NamedTuple):
    entry: JournalEntry
    answer: FileReceipt | Problem


def refusal(name: FileName, problem: Problem) -> FileOutcome:
    part = problem.extra["errors"][0]["field"] if "errors" in problem.extra else "size"
    whole: RefusedRecord = {**field_error(part, problem.message), "point": ""}
    return FileOutcome(JournalEntry(name, "refused", [whole]), problem)


def passed_over(name: FileName) -> FileOutcome:
    return FileOutcome(JournalEntry(name, "passed_over"), FileReceipt(type=name.type, passed_over=True))


class Intake:
    def __init__(self, watch: Watch, zone: ZoneInfo) -> None:
        self.database, self._watch, self._zone = watch.database, watch, zone
        self._layouts: dict[str, MineLayout] = {}
        """By mine: the last one in which nothing was left to do."""

    def receive(self, caller: Caller, mine: str, name: str, content: bytes) -> FileReceipt:
        entry, answer = self.take(caller, mine, framing.file_name(name), content)
        with self.database.write() as connection:
            journal.write(connection, mine, entry)
        if isinstance(answer, Problem):
            raise answer
        return answer

    def take(self, caller: Caller, mine: str, name: FileName, content: bytes) -> FileOutcome:
        """The caller writes the outcome's entry in the journal."""
        with self.database.read() as connection:
            mines.find(connection, caller.scope, mine)
            wrong_code = _wrong_code(connection, mine, name.code)
        if name.type == UNNAMED:
            return refusal(name, unreadable("name", say("exchange.name")))
        if name.type not in FIELDS:
            return passed_over(name)
        clock = SiteClock(self._zone, time.time())
        try:
            file = framing.frame(name, content, clock)
            if wrong_code:
                raise unreadable("code", wrong_code)
            if name.type == "CDDY" and file.time > clock.latest:  # it would outrank the true ones that follow
                raise unreadable("header", say("exchange.ahead"))
        except Problem as problem:
            return refusal(name, problem)
        contents = records.read(name.type, file, clock)
        receipt = FileReceipt(type=name.type, records=len(file.records))
        if name.type == "CDDY":
            self._define(caller, mine, contents, file.time, receipt)
        else:
            warnings = self._report(caller, mine, contents.reports, contents.flaws, receipt)
            if faults := stand_ins(self._layouts[mine], name.type, file, contents, clock):
                warnings |= self._report(caller, mine, faults, [], FileReceipt(type=name.type))
            receipt.warning = highest(warnings.values()) if warnings else None
        return _outcome(name, receipt, contents.flaws)

    def _define(self, caller: Caller, mine: str, contents: Contents, at: float, receipt: FileReceipt) -> None:
        good = []
        for one in contents.definitions:
            feature = FEATURES[factor_of(one.type)]
            if one.limits and multiplier(one.unit, one.unit, feature) is None:
                contents.flaws.append(
                    Flaw(one.row, one.point, "unit", routing.wrong_unit(one.unit, feature.unit))
                )
            else:
                good.append(one)
        left_out = catalogue.define(self.database, mine, good, at)
        contents.flaws.extend(
            Flaw(one.row, one.point, "point", routing.no_room()) for one in good if one.point in left_out
        )
        receipt.defined = sum(one.point not in left_out for one in good)
        self._arrange(caller, mine, self._layout(mine), ())
        self._take_waiting(caller, mine, receipt)

    def _take_waiting(self, caller: Caller, mine: str, receipt: FileReceipt) -> None:
        if reports := waiting.defined(self.database, mine):
            self._report(caller, mine, reports, [], receipt)
            waiting.forget(self.database, mine, reports)

    def _report(
        self,
        caller: Caller,
        mine: str,
        reports: Sequence[PointReport],
        flaws: list[Flaw],
        receipt: FileReceipt,
    ) -> dict[str, Colour]:
        """Returns each face's warning. It adds to `flaws`, and to the receipt's counts."""
        untold, warnings, layout = list(flaws), dict[str, Colour](), self._layout(mine)
        if stored := former.left_behind(self.database, layout, reports):
            reports = [one for one in reports if one not in stored]
            receipt.duplicates += len(stored)
        for _ in range(ATTEMPTS):
            routed = routing.route(self._arrange(caller, mine, layout, reports), reports, untold)
            receipts = readings.receive_many(self._watch, caller, routed.batches)
            flaws.extend(routed.flaws + routed.refused_by(receipts))
            for face, own in receipts.items():
                receipt.stored += own["stored"]
                receipt.duplicates += own["duplicates"]
                warnings[face] = own["warning"]
            if routed.undefined:
                waiting.keep(self.database, mine, routed.undefined)
                self._take_waiting(caller, mine, receipt)  # their CDDY file may have come meanwhile
            reports = [one for face, own in routed.reports.items() if face not in receipts for one in own]
            if not reports:
                return warnings
            untold, layout = [], self._layout(mine)
        raise overloaded()

    def _layout(self, mine: str) -> MineLayout:
        return read_layout(self._watch, mine, self._layouts.get(mine))

    def _arrange(
        self, caller: Caller, mine: str, layout: MineLayout, reports: Sequence[PointReport]
    ) -> MineLayout:
        """Brings the faces up to date with the points, these ones included."""
        if strangers := [one for one in reports if _is_news(layout, one)]:
            catalogue.introduce(self.database, mine, strangers)
            layout = read_layout(self._watch, mine, layout)
        unlisted = {one.point for one in reports if one.point not in layout.listings}
        if layout is not self._layouts.get(mine) or unlisted:
            layout = self._layouts[mine] = self._enlist(caller, mine, layout, unlisted)
        return layout

    def _enlist(self, caller: Caller, mine: str, layout: MineLayout, unlisted: Collection[str]) -> MineLayout:
        for _ in range(ATTEMPTS):
            if not (wanted := placing.plan(self.database, mine, layout, unlisted)):
                if placed := [
                    one for one in layout.points.values() if one.unplaced and one.point in layout.listings
                ]:
                    catalogue.mark_placed(self.database, mine, placed)
                return layout
            with suppress(sa.exc.IntegrityError):  # someone has just listed one of these points
                enlist(
                    self._watch,
                    caller,
                    mine,
                    wanted,
                    {name: one.revision for name, one in layout.faces.items()},
                )
            layout = read_layout(self._watch, mine, None)
        raise overloaded()


def _is_news(layout: MineLayout, report: PointReport) -> bool:
    """Only readings give the name of a point's type."""
    if known := layout.points.get(report.point):
        return not known.title and bool(framing.printable(report.title, 1))
    return report.type is not None and layout.has_room


def _wrong_code(connection: sa.Connection, mine: str, code: str) -> Message | None:
    if expected := journal.expected_code(connection, mine):
        return None if code == expected else say("exchange.wrong_code", code=code, expected=expected)
    taken = connection.scalar(sa.select(mine_rows.c.id).where(sa.func.upper(mine_rows.c.code) == code))
    return say("exchange.foreign_code", code=code) if taken else None


def _outcome(name: FileName, receipt: FileReceipt, flaws: list[Flaw]) -> FileOutcome:
    distinct = sorted(set(flaws))
    receipt.refused_count = len({one.row for one in distinct})
    receipt.refused = [
        {**field_error(one.field, one.why, one.row), "point": one.point or "?"}
        for one in distinct[:MAX_LISTED_ERRORS]
    ]
    if not distinct or receipt.defined or receipt.stored or receipt.duplicates:
        return FileOutcome(JournalEntry(name, "taken", receipt.refused), receipt)
    why = say("exchange.no_good_record", row=distinct[0].row, why=distinct[0].why)
    problem = Problem(422, "unreadable_file", why, {"errors": receipt.refused})
    return FileOutcome(JournalEntry(name, "refused", receipt.refused), problem)
