"""Random days on a face, against a reference that is plainly right."""

from itertools import groupby
from random import Random

import pytest

from app.doors.runtime import Runtime
from app.monitoring.faces.sitting import Sitting
from app.rules.colours import RANK, highest
from app.rules.reasons import cause_of, is_statutory
from tests.monitoring.faces.bench import BenchFace, summary
from tests.monitoring.faces.mine import APPROVAL

STALE_AFTER = 300
SENSORS = {
    "P1": ("gas_pressure", [0.2, 0.3, 0.5, 0.7, 0.8, 1.5]),
    "P2": ("gas_pressure", [0.2, 0.3, 0.4, 0.6, 0.74, 1.1]),
    "E": ("absolute_emission", [1.0, 2.0, 2.5, 4.0]),
    "V": ("air_supply", [1000.0, 900.0, 700.0, 500.0]),
}
STATUSES = ["ok"] * 14 + ["fault", "fault", "calibrating", "over_range"]


def settings(limit=0.74):
    factors = {"emission_unevenness": 1.5}
    return {"kind": "coal_face", "factors": factors, "limits": {"gas_pressure": limit}, "approval": APPROVAL}


def poll(random, time, names=tuple(SENSORS)):
    chosen = [name for name in names if random.random() < 0.75] or [names[0]]
    return [
        (time, SENSORS[name][0], name, random.choice(SENSORS[name][1]), random.choice(STATUSES))
        for name in chosen
    ]


def statutory_colour(face):
    return highest(one["warning"] for one in face.get()["reasons"] if is_statutory(cause_of(one)))


class Reference:
    """Pressure sensors only. Each is orange from a valid reading over the limit until its next valid one."""

    def __init__(self):
        self.limit, self.readings, self.held, self.exceeding = 0.74, {}, set(), []

    def newest(self, name, *statuses):
        return max((one for one in self.readings.get(name, []) if one[4] in statuses), default=None)

    def hear(self, reading):
        time, _, name, value, status = reading
        before = self.newest(name, "ok")
        if status == "ok" and (before is None or time > before[0]):
            self.held.discard(name)
        self.readings.setdefault(name, []).append(reading)
        if status == "ok" and value >= self.limit:
            self.exceeding.append(time)

    def over(self):
        valid = filter(None, (self.newest(name, "ok") for name in self.readings))
        return {name for _, _, name, value, _ in valid if value >= self.limit}

    def change_limit(self, limit, now):
        last = {name: self.newest(name, "ok", "fault") for name in self.over()}
        if limit != self.limit:
            self.held |= {
                name for name, one in last.items() if one[4] == "fault" or one[0] <= now - STALE_AFTER
            }
        self.limit = limit

    def retire(self, name):
        del self.readings[name]
        self.held.discard(name)

    def set_clock_back(self, now):
        """What was dated ahead is older than whatever comes next."""
        for name, own in self.readings.items():
            if (newest := self.newest(name, "ok", "fault")) and newest[0] > now + 30:
                own[:] = [(one[0] - 1e9, *one[1:]) for one in own]

    @property
    def colour(self):
        return "orange" if self.over() or self.held else "none"


@pytest.mark.parametrize("seed", range(6))
def test_no_danger_is_lost_and_a_hold_ends_only_with_its_own_sensor(bench, seed):
    random, face, reference, sent = Random(seed), BenchFace(bench, **settings()), Reference(), []
    for _ in range(120):
        step = random.choices(
            ["send", "resend", "silence", "edit", "retire", "restart", "clock"], [14, 2, 2, 2, 1, 1, 0.5]
        )[0]
        bench.now += 30
        if step == "send":
            delay = random.choice([0, 0, 0, 45, 400, 4000])
            times = [bench.now - delay - 25 * random.random() - 30 * at for at in range(random.randint(1, 4))]
            batch = [
                one for time in times for one in poll(random, time, ("P1", "P2")) if one[4] != "over_range"
            ]
            for reading in sorted(batch):
                reference.hear(reading)
            random.shuffle(batch)
            if batch:
                face.send(*batch)
                sent.append(batch)
        elif step == "resend" and sent:
            face.send(*random.choice(sent))
        elif step == "silence":
            bench.now += random.choice([400, 700])
        elif step == "edit":
            reference.change_limit(limit := random.choice([0.6, 0.74, 1.2]), bench.now)
            face.edit(**settings(limit))
        elif step == "retire" and reference.readings:
            reference.retire(name := random.choice(sorted(reference.readings)))
            face.retire(name)
        elif step == "restart":
            bench.runtime.close()
            bench.runtime = Runtime(bench.settings)
        elif step == "clock":
            bench.now -= 20_000
            reference.set_clock_back(bench.now)
            sent.clear()
        assert statutory_colour(face) == reference.colour, step
        spans = [(one["began_at"], one["ended_at"] or float("inf")) for one in face.alerts()]
        assert all(any(began <= time <= ended for began, ended in spans) for time in reference.exceeding), (
            step
        )
        if random.random() < 0.2:
            face.close_what_has_cleared()


def day(random, start):
    time, readings = start, []
    for _ in range(40):
        time += random.choice([30, 30, 30, 30, 400, 700])
        readings += poll(random, time)
    return readings


@pytest.mark.parametrize("seed", range(6))
def test_batching_and_resending_change_no_statutory_alert_and_no_colour(bench, seed):
    random = Random(seed)
    readings = day(random, bench.now)
    polls = [list(together) for _, together in groupby(readings, key=lambda one: one[0])]
    bench.now = readings[-1][0] + random.choice([1, 1000])
    whole, single, cut = (BenchFace(bench, **settings()) for _ in range(3))
    whole.send(*random.sample(readings, len(readings)))
    batch = []
    for at, together in enumerate(polls):
        single.send(*together)
        batch += together
        if random.random() < 0.3 or together is polls[-1]:
            cut.send(*batch, *random.choice(polls[: at + 1]))
            batch = []
    assert summary(whole) == summary(single) == summary(cut) != {}
    assert whole.get()["hazards"] == single.get()["hazards"] == cut.get()["hazards"]


@pytest.mark.parametrize("seed", range(3))
def test_a_worse_value_never_gives_a_lower_statutory_colour(bench, seed):
    random = Random(seed)
    for _ in range(12):
        readings = day(random, bench.now)[: random.randint(1, 16)]
        bench.now = readings[-1][0] + random.choice([1, 1000])
        worse, at = list(readings), random.randrange(len(readings))
        time, factor, name, value, status = readings[at]
        values = SENSORS[name][1]
        worse[at] = time, factor, name, random.choice(values[values.index(value) :]), status
        faces = BenchFace(bench, **settings()), BenchFace(bench, **settings())
        for face, sent in zip(faces, (readings, worse), strict=True):
            face.send(*sent)
        assert RANK[statutory_colour(faces[1])] >= RANK[statutory_colour(faces[0])]
        assert summary(faces[1]).keys() >= summary(faces[0]).keys()


@pytest.mark.parametrize("seed", range(3))
def test_a_quiet_face_stands_as_one_that_is_assessed_at_every_batch(bench, seed, monkeypatch):
    sensors = {"T": {"factor": "methane", "position": "face"}, "V": {"factor": "air_speed"}}
    random, (quiet, busy) = Random(seed), (BenchFace(bench, kind="coal_face", sensors=sensors) for _ in "ab")
    kinds = {
        "T": ("methane", [0.2] * 9 + [1.2]),
        "V": ("air_speed", [2.0] * 19 + [0.1]),
        "C": ("temperature", [20.0]),
    }
    for _ in range(80):
        bench.now += random.choice([30] * 12 + [200, 700])
        batch = [
            (bench.now - random.choice([0] * 20 + [100]), factor, name, random.choice(values), status)
            for name, (factor, values) in kinds.items()
            for status in random.choices(STATUSES + ["ok"] * 40, k=random.random() < 0.9)
        ]
        if batch:
            receipt = quiet.send(*batch)
            with monkeypatch.context() as patch:
                patch.setattr(Sitting, "is_quiet", lambda _: False)
                assert busy.send(*batch) == receipt
        for part in ("warning", "hazards", "reasons", "notices", "current"):
            assert quiet.get()[part] == busy.get()[part]
    assert summary(quiet) == summary(busy)
