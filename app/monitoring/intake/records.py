"""A file's records as definitions and reports. A bad one is refused by itself."""

import re
from collections.abc import Callable, Iterator
from math import inf
from typing import NamedTuple

from pydantic import ValidationError

from app.monitoring.faces.point_types import CODED_POINT, factor_of
from app.monitoring.intake.framing import FIELDS, UNDECODED, Framed, SiteClock, printable, quoted
from app.rules.evidence import Status
from app.rules.thresholds import SensorLimits
from app.terms.messages import Message, say

TEMPERATURE_SUFFIX = ".T"
"""A borehole's record has two values, and its temperature becomes a point of its own."""
_POINT = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,61}")
_NUMBER = re.compile(r"[+-]?([0-9]{1,15}(\.[0-9]{0,20})?|\.[0-9]{1,20})([eE][+-]?[0-9]{1,2})?")
_BIT_MAP, _DECIMAL = re.compile(r"[01]{8}"), re.compile(r"[0-9]{1,8}")
_CALIBRATION, _OVER_RANGE, _NOT_LIVE = 4, 8, 16 | 32 | 64 | 128
_ALARM_OR_POWER_CUT = 1 | 2
_LIMIT_FIELDS = {"high": 8, "low": 10, "high_cutoff": 12, "low_cutoff": 14}
_RESTORE_FIELDS = {"high": 9, "high_cutoff": 13}


class PointReport(NamedTuple):
    row: int
    point: str
    type: str | None
    """Its sensor type's code, if the record shows it."""
    title: str
    location: str
    value: float | None
    unit: str
    status: Status
    time: float
    alarmed: bool = False
    """Whether the monitoring system itself marks it with an alarm or a power cut."""


class PointDefinition(NamedTuple):
    row: int
    point: str
    type: str
    location: str
    unit: str
    limits: dict[str, float]
    """In its own unit."""


class Flaw(NamedTuple):
    row: int
    """The first record after the header is 1."""
    point: str
    field: str
    why: Message


class Contents(NamedTuple):
    definitions: list[PointDefinition]
    reports: list[PointReport]
    flaws: list[Flaw]


class _Unfit(Exception):
    def __init__(self, field: str, why: Message) -> None:
        self.field, self.why = field, why


def read(file_type: str, file: Framed, clock: SiteClock) -> Contents:
    reader = _Reader(file.code, clock)
    take: Callable[[int, list[str]], None] = {
        "CDDY": reader.definition,
        "CDSS": reader.live_value,
        "CGKCDSS": reader.borehole,
        "YSLCDSS": reader.inflow,
    }[file_type]
    wanted = FIELDS[file_type]
    for row, fields in enumerate(file.records, 1):
        try:
            if UNDECODED in "".join(fields):
                raise _Unfit("encoding", say("exchange.encoding"))
            if len(fields) != wanted:
                raise _Unfit("record", say("exchange.field_count", found=len(fields), wanted=wanted))
            take(row, fields)
        except _Unfit as unfit:
            reader.contents.flaws.append(Flaw(row, printable(fields[0], 64), unfit.field, unfit.why))
    return reader.contents


def _bits(text: str) -> int | None:
    if text == "0":
        return 0
    if not _DECIMAL.fullmatch(text) or (bits := int(text, 2 if _BIT_MAP.fullmatch(text) else 10)) > 255:
        return None
    return bits


def _alarmed(text: str) -> bool:
    return bool((_bits(text) or 0) & _ALARM_OR_POWER_CUT)


def status_of(text: str) -> Status | None:
    """Alarm and power cut are valid values. Over range outranks a fault, which flooding gas can cause."""
    if (bits := _bits(text)) is None:
        return None
    if bits & _OVER_RANGE and not bits & _CALIBRATION:
        return "over_range"
    return "fault" if bits & _NOT_LIVE else "calibrating" if bits & _CALIBRATION else "ok"


def _number(text: str) -> float | None:
    return float(text) if _NUMBER.fullmatch(text) else None


class _Reader:
    def __init__(self, code: str, clock: SiteClock) -> None:
        self.contents, self._code, self._clock = Contents([], [], []), code, clock

    def live_value(self, row: int, fields: list[str]) -> None:
        point, title, location, value, unit, status, time = fields
        sensor_type, at = self._type_in(point), self._time(time)
        figure, state = self._value(row, point, value, status)
        self.contents.reports.append(
            PointReport(
                row, point, sensor_type, title, location, figure, unit[:40], state, at, _alarmed(status)
            )
        )

    def borehole(self, row: int, fields: list[str]) -> None:
        point, status, level, temperature, time = fields
        self._water(row, [point, status, level, time], "0502", "m")
        if temperature:
            self._water(row, [point + TEMPERATURE_SUFFIX, status, temperature, time], "0507", "°C", point)

    def inflow(self, row: int, fields: list[str]) -> None:
        self._water(row, fields, "0503", "m³/h")

    def _water(self, row: int, fields: list[str], sensor_type: str, unit: str, hole: str = "") -> None:
        point, status, value, time = fields
        self._type_in(hole or point)
        at, (figure, state) = self._time(time), self._value(row, point, value, status)
        self.contents.reports.append(
            PointReport(row, point, sensor_type, "", "", figure, unit, state, at, _alarmed(status))
        )

    def definition(self, row: int, fields: list[str]) -> None:
        point, sensor_type, kind, unit, location = (fields[at] for at in (0, 3, 4, 5, 18))
        coded = self._type_in(point)
        if not re.fullmatch("[0-9]{4}", sensor_type):
            raise _Unfit("type", say("exchange.type", found=quoted(sensor_type)))
        if coded and factor_of(coded) != factor_of(sensor_type):
            raise _Unfit("type", say("exchange.two_types", coded=coded, found=sensor_type))
        limits = {} if kind in ("KG", "DT") else _limits(fields)
        self.contents.definitions.append(
            PointDefinition(row, point, sensor_type, printable(location, 100), printable(unit, 40), limits)
        )

    def _type_in(self, point: str) -> str | None:
        """Also checks the code. That of a water point has no type in it."""
        if coded := CODED_POINT.fullmatch(point):
            if coded[1].upper() != self._code:
                raise _Unfit("point", say("exchange.foreign_point", code=self._code))
            return coded[2]
        if not _POINT.fullmatch(point):
            raise _Unfit("point", say("exchange.point", found=quoted(point)))
        return None

    def _time(self, text: str) -> float:
        if (time := self._clock.read(text)) is None:
            raise _Unfit("time", say("exchange.time", found=quoted(text)))
        return time

    def _value(self, row: int, point: str, value: str, status: str) -> tuple[float | None, Status]:
        """What cannot be read is a fault, so the sensor's earlier value does not go on reading as safe."""
        figure, state = _number(value), status_of(status)
        if state is None:
            self.contents.flaws.append(
                Flaw(row, point, "status", say("exchange.status", found=quoted(status)))
            )
        elif figure is None and state == "ok":
            self.contents.flaws.append(Flaw(row, point, "value", say("exchange.value", found=quoted(value))))
        else:
            return figure, state
        return figure, "fault"


def _limits(fields: list[str]) -> dict[str, float]:
    """A limit of 0, or a lower one at the bottom of the range, is how a system writes that it has none."""
    bottom = _number(fields[7])
    limits = {
        side: limit
        for side, limit in _figures(fields)
        if limit and not (side.startswith("low") and bottom is not None and limit <= bottom)
    }
    restores = ((_number(fields[at]), limits.get(side, -inf)) for side, at in _RESTORE_FIELDS.items())
    if below := [restore for restore, limit in restores if restore and restore < limit]:
        limits["restore"] = min(below)
    try:
        SensorLimits.model_validate(limits)
    except ValidationError:
        raise _Unfit("limits", say("exchange.limits")) from None
    return limits


def _figures(fields: list[str]) -> Iterator[tuple[str, float]]:
    for side, at in _LIMIT_FIELDS.items():
        if fields[at]:
            if (limit := _number(fields[at])) is None:
                raise _Unfit("limits", say("exchange.limit", found=quoted(fields[at])))
            yield side, limit
