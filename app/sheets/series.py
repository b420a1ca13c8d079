"""Reads a monitoring system's export. A cell that cannot be read is refused by itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import repeat
from operator import itemgetter
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from app.sheets.asides import aside
from app.sheets.cells import decimal_marks, is_figure, is_gap, narrow, parse_id, quoted, text_of, unit_of
from app.sheets.columns import ColumnPlan
from app.sheets.errors import Fault, Unreadable, check_limit
from app.sheets.files import LedgerFile
from app.sheets.grid import Book, Cell, letter
from app.sheets.headers import OBSERVED_AT, Detail, HeaderMatcher
from app.sheets.series_cells import parse_column, parse_status, parse_times, status_in, value_parser
from app.sheets.series_layout import Found, KnownSensor, find_table, status_column
from app.terms.definition import Feature
from app.terms.messages import Message, say
from app.terms.units import ratio

MAX_TEXT_ROWS = 1_000_000
MAX_READINGS = 2_000_000
MAX_NAMES = 5000
LISTED_ROWS = 1000
Places = NDArray[np.intp]


class SensorColumn(NamedTuple):
    """Some of one sensor's readings, in the order of the file."""

    factor: str
    sensor: str
    letter: str
    rows: Places
    """As Excel numbers them."""
    times: NDArray[np.float64]
    values: NDArray[np.float64]
    """NaN where there is none."""
    statuses: NDArray[np.uint8]
    """Places in `STATUS_WORDS`."""


@dataclass
class Refusals:
    count: int = 0
    listed: list[Fault] = field(default_factory=list)

    def add(self, rows: Sequence[int], column: str | None, name: str | None, why: Message) -> None:
        self.count += len(rows)
        self.listed += (Fault(None, row, column, name, why) for row in rows[: LISTED_ROWS - len(self.listed)])


class SeriesTable:
    def __init__(
        self, found: Found, sources: Sequence[KnownSensor], features: Mapping[str, Feature], zone: ZoneInfo
    ) -> None:
        self.grid, self._layout, plan, self.is_long = found
        self._rows, self._first = self.grid.rows[self._layout.body :], self._layout.body + 1
        self._sources, self._features = sources, features
        self.columns: list[SensorColumn] = []
        self._cells: dict[int, list[Cell]] = {}
        self.refusals = Refusals()
        self.skipped: list[dict[str, Any]] = []
        self._fields = {one.field.name: one for one in plan.columns if not isinstance(one.field, Detail)}
        dates = next(one.index for one in plan.columns if one.field is OBSERVED_AT)
        sensed = {one.name: one for one in sources if one.name in self._fields}
        self._valued = [self._fields[name].index for name in (["value"] if self.is_long else sensed)]
        filled = sum(len(self._rows) - self._column(index).count("") for index in self._valued)
        check_limit(filled, MAX_READINGS, say("reading_file.readings"), self.grid.sheet)
        self._marks = decimal_marks(set(self._column(index)) for index in self._valued)
        self._times, usable = self._read_times(dates, plan.clock, zone)
        if self.is_long:
            self._read_long(usable)
        else:
            for name, source in sensed.items():
                column = self._fields[name]
                self._read(source, usable, column, column.scale, self._fields.get(status_column(name)))
        read = {dates, plan.clock, *(one.index for one in self._fields.values())}
        self.report = [self._described(one, at in read) for at, one in enumerate(plan.report)]

    @staticmethod
    def _described(column: dict[str, Any], is_read: bool) -> dict[str, Any]:
        if not is_read and column["read_as"]:  # a serial number
            note = say("sheet_note.ignored")
            return column | {"read_as": None, "note": note.en, "note_zh": note.zh}
        return column | {"read_as": "time"} if column["read_as"] == OBSERVED_AT.name else column

    def _column(self, index: int) -> list[Cell]:
        if index not in self._cells:
            self._cells[index] = list(map(itemgetter(index), self._rows))
        return self._cells[index]

    def _refuse(self, places: Sequence[int], index: int, name: str | None, why: Message) -> None:
        self.refusals.add([self._first + place for place in places], letter(index), name, why)

    def _read_times(
        self, dates: int, clocks: int | None, zone: ZoneInfo
    ) -> tuple[NDArray[np.float64], Places]:
        """Each row's time, and the rows that are records."""
        times, faults = parse_times(
            self._column(dates), None if clocks is None else self._column(clocks), zone
        )
        header = self.grid.rows[self._layout.top : self._layout.body]
        for place, why in faults.items():
            row = self._rows[place]
            if reason := aside(row, [at for at in self._valued if is_figure(row[at])], None, header):
                if len(self.skipped) < LISTED_ROWS:
                    self.skipped.append({"row": self._first + place, "reason": reason})
            else:
                self._refuse([place], dates, "time", why)
        usable = ~np.isnan(times)
        width = len(self._layout.headers)
        for index in range(
            max(self.grid.lengths[self._layout.top : self._layout.body], default=width), width
        ):
            shifted = [at for at, row in enumerate(self._rows) if usable[at] and text_of(row[index])]
            self._refuse(shifted, index, None, say("sheet.too_many_cells"))
            usable[shifted] = False
        return times, np.flatnonzero(usable)

    def _read_long(self, usable: Places) -> None:
        own, value = self._fields, self._fields["value"]
        naming = (
            self._column(own[name].index) if name in own else repeat("")
            for name in ("sensor", "factor", "unit")
        )
        groups: dict[tuple[Cell, ...], int] = {}
        numbers = np.array(
            [groups.setdefault(cells, len(groups)) for cells in zip(*naming, strict=False)], int
        )[usable]
        check_limit(len(groups), MAX_NAMES, say("reading_file.sensors"), self.grid.sheet)
        order = numbers.argsort(kind="stable")
        parts = np.split(usable[order], numbers[order].searchsorted(np.arange(1, len(groups))))
        names = _Names(self._sources, self._features)
        for (sensor, factor, unit), places in zip(groups, parts, strict=False):
            at_fault = "factor"
            try:
                feature = names.feature(factor)
                at_fault = "sensor"
                source = names.source(sensor, feature)
                at_fault = "unit" if "unit" in own else "value"
                scale = _scale(source.feature, value.unit if is_gap(unit) else narrow(unit))
            except Unreadable as why:
                self._refuse(places.tolist(), own[at_fault].index, at_fault, why.message)
            else:
                self._read(source, places, value, scale, own.get("status"))

    def _read(
        self,
        source: KnownSensor,
        places: Places,
        column: ColumnPlan,
        scale: Fraction,
        status: ColumnPlan | None,
    ) -> None:
        listed = places.tolist()
        cells = list(map(self._column(column.index).__getitem__, listed))
        values, faults = parse_column(cells, value_parser(source.feature, scale, self._marks))
        statuses, bad = np.zeros(len(cells)), np.zeros(len(cells), bool)
        if status:
            words = list(map(self._column(status.index).__getitem__, listed))
            statuses, unknown = parse_column(words, parse_status)
            for at in np.flatnonzero(np.isnan(statuses) & ~np.isnan(values)).tolist():
                # A line that ends before its status may have been cut off within its value.
                if self.grid.lengths and self.grid.lengths[self._first - 1 + listed[at]] <= status.index:
                    unknown[at] = say("reading_file.cut_off")
            for at, why in unknown.items():
                self._refuse([listed[at]], status.index, source.name, why)
            statuses, bad[list(unknown)] = np.nan_to_num(statuses), True
        for at, why in faults.items():
            if word := status_in(cells[at]):  # such as 故障 in place of a figure
                statuses[at] = word
            elif not bad[at]:
                self._refuse([listed[at]], column.index, source.name, why)
                bad[at] = True
        gaps = np.isnan(values) & (statuses == 0) & ~bad
        if self.is_long:
            self._refuse(places[gaps].tolist(), column.index, source.name, say("sheet_cell.required"))
        if (kept := ~(gaps | bad)).any():
            about = source.feature.name, source.name, letter(column.index), places[kept] + self._first
            figures = self._times[places[kept]], values[kept], statuses[kept].astype(np.uint8)
            self.columns.append(SensorColumn(*about, *figures))


class _Names:
    """What the cells of a long table say of a reading's sensor."""

    def __init__(self, sources: Sequence[KnownSensor], features: Mapping[str, Feature]) -> None:
        self._factors = HeaderMatcher([one for one in features.values() if one.type != "category"])
        self._known: dict[str, list[KnownSensor]] = {one.point: [one] for one in sources if one.point}
        for name in {one.name for one in sources}:
            self._known[name] = []
        for source in sources:
            self._known[source.name].append(source)

    def feature(self, cell: Cell) -> Feature | None:
        if not text_of(cell):
            return None
        if not isinstance(feature := self._factors.named(text_of(cell)), Feature):
            raise Unreadable(say("invalid_reading.factor"))
        return feature

    def source(self, cell: Cell, feature: Feature | None) -> KnownSensor:
        if (name := parse_id(cell)) is None:
            raise Unreadable(say("sheet_cell.required"))
        known = [
            one for one in self._known.get(name, ()) if feature is None or one.feature.name == feature.name
        ]
        if len(known) == 1:
            return known[0]
        if feature is None:
            raise Unreadable(say("reading_file.sensor", cell=quoted(cell)))
        return KnownSensor(name, feature)


def _scale(feature: Feature, unit: str | None) -> Fraction:
    if unit is None or (wanted := unit_of(feature)) is None:
        return Fraction(1)
    if not (scale := ratio(unit, wanted)):
        raise Unreadable(say("sheet_column.wrong_unit", unit=unit[:40], wanted=wanted))
    return scale


def read_series(
    file: LedgerFile, sources: Sequence[KnownSensor], features: Mapping[str, Feature], zone: ZoneInfo
) -> SeriesTable:
    """Raises a SheetError if the file as a whole cannot be read."""
    book = Book(file.data, file.encoding, MAX_TEXT_ROWS)
    return SeriesTable(find_table(book, file.sheet, sources, file.mapping or {}), sources, features, zone)
