"""Generated exchange files, and a mine that sends them."""

import secrets
import time
from datetime import datetime
from random import Random
from zoneinfo import ZoneInfo

from tests.service import ok

ZONE = ZoneInfo("Asia/Shanghai")
# A mine's mix: the type, its name, unit, a calm value, and an upper alarm.
MIX = [
    *[("0043", "激光甲烷", "%CH4", 0.25, 0.8)] * 3,
    ("0002", "风速", "m/s", 1.8, ""),
    ("0004", "一氧化碳", "ppm", 3, 24),
    ("0003", "温度", "℃", 22, 34),
    ("0022", "管道甲烷", "%CH4", 35, ""),
    ("0006", "负压", "kPa", 18, ""),
    ("0013", "粉尘", "mg/m3", 4, 100),
    *[("1004", "设备开停", "", 1, "")] * 2,
    ("1002", "风门", "", 0, ""),
]


def written(moment):
    return f"{datetime.fromtimestamp(moment, ZONE):%Y-%m-%d %H:%M:%S}"


class Files:
    def __init__(self, code=None):
        self.code = code or f"14{secrets.randbelow(10**10):010}"
        self.start = int(time.time()) - 120

    def point(self, kind="0043", local="001A01"):
        return f"{self.code}01{'KG' if kind[0] == '1' else 'MN'}{kind}{local}"

    def file(self, kind, records, at=0):
        """Its name and content, `at` seconds from the start. Each record gets that time."""
        stamp = written(self.start + at)
        header = [self.code, "示例矿", *(["KJ90", "", "", ""] if kind == "CDDY" else [])]
        text = "".join(";".join(map(str, [*one, stamp])) + "~" for one in [header, *records]) + "||"
        return f"{self.code}_{kind}_{''.join(filter(str.isdigit, stamp))}.txt", text.encode()

    def value(self, value, kind="0043", local="001A01", unit="%CH4", status=0, location="1201工作面"):
        return [self.point(kind, local), "传感器", location, value, unit, status]

    def definition(
        self,
        kind="0043",
        local="001A01",
        unit="%CH4",
        location="1201工作面",
        high="",
        low="",
        cutoff="",
        restore=None,
    ):
        point, limits = (
            self.point(kind, local),
            [high, high, low, low, cutoff, high if restore is None else restore, "", ""],
        )
        return [
            point,
            "01",
            "001",
            kind,
            point[14:16],
            unit,
            "",
            0,
            *limits,
            "",
            "",
            location,
            "",
            "",
            "",
            "",
        ]

    def _points(self, points, places):
        return [(f"{n:06}", f"{n * places // points}号巷", *MIX[n % len(MIX)]) for n in range(points)]

    def all_definitions(self, points, places):
        listed = self._points(points, places)
        return self.file(
            "CDDY",
            [
                self.definition(kind, local, unit, where, high)
                for local, where, kind, _, unit, _, high in listed
            ],
        )

    def all_values(self, points, places, at, first=None):
        """A calm mine; `first` is the value of its first point, which is methane."""
        random, records = Random(at), []
        for local, where, kind, _, unit, calm, _ in self._points(points, places):
            value = round(calm * random.uniform(0.9, 1.1), 2) if unit else calm
            records.append(self.value(first if first and not records else value, kind, local, unit, 0, where))
        return self.file("CDSS", records, at)


def put_in(folder, file):
    (path := folder / file[0]).write_bytes(file[1])
    return path


class SendingMine(Files):
    def __init__(self, service, coded=True):
        super().__init__()
        self.api, self.id = service.api, f"mine-{secrets.token_hex(4)}"
        ok(self.api.put(f"/mines/{self.id}", json={"code": self.code} if coded else {}))

    def post(self, file, status=200):
        return ok(self.api.post(f"/mines/{self.id}/exchange", files={"file": file}), status)

    def send(self, *records, at=0, kind="CDSS", status=200):
        return self.post(self.file(kind, records, at), status)

    def define(self, *records, at=0):
        return self.send(*records, at=at, kind="CDDY")

    def items(self, path, **params):
        return ok(self.api.get(path, params={"mine": self.id, "limit": 1000, **params}))["items"]

    def faces(self):
        return {one["name"]: one for one in self.items("/faces")}

    def causes(self):
        return sorted(one["cause"] for one in self.items("/alerts"))

    def refusals(self):
        return self.items(f"/mines/{self.id}/exchange/refusals")

    def counts(self):
        types = ok(self.api.get(f"/mines/{self.id}/exchange"))["types"]
        return {one["type"]: (one["taken"], one["passed_over"], one["refused"]) for one in types}

    def readings(self):
        """Of every watched face, oldest first."""
        found = [one for face in self.items("/faces") for one in self.items(f"/faces/{face['id']}/readings")]
        return sorted(found, key=lambda one: (one["time"], one["sensor"]))

    def put_face(self, **sensors):
        body = {"mine": self.id, "name": "1201", "kind": "coal_face", "sensors": sensors}
        return ok(self.api.put(f"/faces/{self.id}-1201", json=body))
