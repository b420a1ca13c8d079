"""The demo's generated sensors, and the exchange files that a monitoring system would write of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import exp, pi, sin
from random import Random
from typing import NamedTuple
from zoneinfo import ZoneInfo

MINE_CODE, MINE_NAME = "990000000001", "Generated demo mine"
CYCLE_SECONDS = 600
"""A blast, a calibration and a dropout come this often, which is far more often than underground."""
_CUT_SECONDS = 150
_CALIBRATION, _SENSOR_FAULT = 4, 128


class Activity(NamedTuple):
    """What goes on in the mine at one time."""

    running: bool
    cutting: float
    """The gas that the shearer frees, from 0 to 1."""
    phase: float
    """Seconds into the cycle; negative before the demo began."""
    pocket_size: float
    pocket_age: float

    def pocket(self, delay: float = 0) -> float:
        """The shearer meets gassy coal. Its gas swells and ebbs, and is later to gather in the corner."""
        return self.pocket_size * exp(-(((self.pocket_age - 190 - delay) / 70) ** 2))

    def blast(self, delay: float = 0) -> float:
        """A sharp rise to 1 and a slow fall, later for a sensor downwind."""
        since = self.phase - 45 - delay
        return 0 if since < 0 else since / 15 if since < 15 else exp(-(since - 15) / 70)


@dataclass(frozen=True)
class DemoPoint:
    type: str
    local_id: str
    title: str
    location: str
    unit: str
    value: Callable[[Activity], float]
    noise: float = 0.0
    alarm: float | str = ""
    cutoff: float | str = ""
    trouble: tuple[int, int, int] | None = None
    """A status, and the seconds of each cycle between which it has it."""

    @property
    def kind(self) -> str:
        return "KG" if self.type.startswith("1") else "MN"

    @property
    def code(self) -> str:
        return f"{MINE_CODE}01{self.kind}{self.type}{self.local_id}"


def _methane(
    local_id: str,
    location: str,
    value: Callable[[Activity], float],
    cutoff: float = 1.5,
    trouble: tuple[int, int, int] | None = None,
) -> DemoPoint:
    return DemoPoint("0043", local_id, "激光甲烷", location, "%CH4", value, 0.008, 1.0, cutoff, trouble)


HEADING = {
    "T1": _methane("001A01", "3201掘进面T1", lambda now: 0.22 + 1.05 * now.blast()),
    "T2": _methane("001A02", "3201掘进面回风T2", lambda now: 0.26 + 0.55 * now.blast(25), 1.0),
    "V": DemoPoint("0002", "001A03", "风速", "3201掘进面回风", "m/s", lambda _: 0.72, 0.015),
    "CO": DemoPoint(
        "0004", "001A04", "一氧化碳", "3201掘进面回风", "ppm", lambda now: 2 + 16 * now.blast(25), 0.2
    ),
}
COAL_FACE = {
    "T0": _methane(
        "002A01", "2105综采面上隅角T0", lambda now: 0.3 + 0.1 * now.cutting + 0.9 * now.pocket(130)
    ),
    "T1": _methane(
        "002A02",
        "2105综采面T1",
        lambda now: 0.16 + 0.1 * now.cutting + 0.55 * now.pocket(),
        1.5,
        (_CALIBRATION, 500, 560),
    ),
    "T2": _methane("002A03", "2105综采面回风T2", lambda now: 0.2 + 0.12 * now.cutting, 1.0),
    "V": DemoPoint("0002", "002A04", "风速", "2105综采面回风", "m/s", lambda _: 1.75, 0.03),
    "Shearer": DemoPoint("1004", "002D01", "设备开停", "2105综采面采煤机", "", lambda now: now.running),
}
WATER = {
    "W1": DemoPoint(
        "0503",
        "003A01",
        "涌水量",
        "1408工作面水仓",
        "m3/h",
        lambda _: 34,
        0.4,
        60,
        "",
        (_SENSOR_FAULT, 390, 430),
    ),
}
UNPLACED = [
    DemoPoint(
        "0043", "004A01", "激光甲烷", "总回风巷", "%CH4", lambda now: 0.18 + 0.03 * now.cutting, 0.005, 0.7
    ),
    DemoPoint("0002", "004A02", "风速", "总回风巷", "m/s", lambda _: 5.2, 0.06),
    DemoPoint("0022", "005A01", "管道甲烷", "瓦斯抽采泵站", "%CH4", lambda _: 34, 0.3),
    DemoPoint("0003", "005A02", "温度", "瓦斯抽采泵站", "℃", lambda _: 23, 0.1, 34),
]


def activity(moment: float, started: float) -> Activity:
    """Before the demo began there were only the cuts, and gassy coal now and then."""
    age = moment - started
    share = age / _CUT_SECONDS % 1
    running = share < 0.7
    cycle, phase = divmod(age, CYCLE_SECONDS)
    luck = Random(f"cycle {cycle:.0f}")
    pocket = 1.0 if cycle == 0 else luck.uniform(0.4, 1.1) if abs(cycle) > 3 and luck.random() < 0.15 else 0.0
    return Activity(
        running, sin(pi * share / 0.7) if running else 0, phase if age >= 0 else -1, pocket, phase
    )


def past_values(point: DemoPoint, ages: Iterable[int]) -> list[float]:
    """At these seconds from the demo's start."""
    return [round(_polled(point, age, activity(age, 0))[0], 2) for age in ages]


def _polled(point: DemoPoint, moment: int, now: Activity) -> tuple[float, int]:
    status, start, end = point.trouble or (0, 0, 0)
    if start <= now.phase < end:
        return 2.0 if status == _CALIBRATION else 0, status  # test gas, or a dead sensor's placeholder
    return max(point.value(now) + Random(f"{point.code}{moment}").gauss(0, point.noise), 0), 0


def _written(moment: float, zone: ZoneInfo) -> str:
    return f"{datetime.fromtimestamp(moment, zone):%Y-%m-%d %H:%M:%S}"


def _file(file_type: str, time: str, records: Iterable[Sequence[object]]) -> tuple[str, bytes]:
    text = "".join(";".join(map(str, record)) + "~" for record in records) + "||"
    return f"{MINE_CODE}_{file_type}_{''.join(filter(str.isdigit, time))}.txt", text.encode()


def definitions_file(points: Iterable[DemoPoint], moment: int, zone: ZoneInfo) -> tuple[str, bytes]:
    time = _written(moment, zone)
    records: list[list[object]] = [[MINE_CODE, MINE_NAME, "", "", "", "", time]]
    for one in points:
        limits = [one.alarm, "", "", "", one.cutoff, "", "", ""]
        about = [one.code, "01", "001", one.type, one.kind, one.unit, "", ""]
        records.append([*about, *limits, "", "", one.location, "", "", "", "", time])
    return _file("CDDY", time, records)


def values_file(
    points: Sequence[DemoPoint], moment: int, started: float, zone: ZoneInfo
) -> tuple[str, bytes]:
    now, time = activity(moment, started), _written(moment, zone)
    records: list[list[object]] = [[MINE_CODE, MINE_NAME, time]]
    for one in points:
        value, status = _polled(one, moment, now)
        records.append([one.code, one.title, one.location, f"{round(value, 2):g}", one.unit, status, time])
    return _file("CDSS", time, records)
