import random

from tests.monitoring.faces.mine import Face, moment, reading
from tests.service import ok


def at(minute):
    return f"2024-05-01T{minute // 60:02}:{minute % 60:02}:00Z"


def test_pages_of_readings_hold_each_once_though_many_share_a_time(service):
    face = Face(service)
    face.post(*(reading(0.3, sensor=f"P{n}") | {"time": at(minute)} for n in range(7) for minute in range(5)))
    seen, params = [], {"since": at(1), "until": at(4), "limit": 3}
    while True:
        page = face.get("/readings", **params)
        seen += [(one["time"], one["sensor"]) for one in page["items"]]
        if page["next"] is None:
            break
        params["cursor"] = page["next"]
    assert seen == [(at(minute), f"P{n}") for minute in (3, 2, 1) for n in reversed(range(7))]
    assert page["total"] == 21
    assert face.get("/readings", sensor="P2")["total"] == 5
    ok(face.api.get(f"{face.path}/readings?cursor=x"), 422)


def test_a_trend_keeps_the_dangerous_extreme_of_each_step(service):
    face, rng = Face(service), random.Random(2)
    values = [round(rng.uniform(0.1, 0.7), 3) for _ in range(240)]
    face.post(
        *(
            reading(value, factor, f"S{minute % 2}") | {"time": at(minute)}
            for minute, value in enumerate(values)
            for factor in ("gas_pressure", "firmness")
        ),
        reading(19, sensor="X", status="fault") | {"time": at(5)},
        reading(9999, sensor="X", status="over_range") | {"time": at(70)},
    )
    trend = face.get("/trend", since=at(0), until=at(240), points=4)["factors"]
    hours = [values[start : start + 60] for start in range(0, 240, 60)]
    assert [one["value"] for one in trend["gas_pressure"]["points"]] == list(map(max, hours))
    assert [one["value"] for one in trend["firmness"]["points"]] == list(map(min, hours))
    assert [one["over_range"] for one in trend["gas_pressure"]["points"]] == [False, True, False, False]
    ok(face.api.get(f"{face.path}/trend", params={"since": at(9), "until": at(9)}), 422)


def test_a_past_range_shows_the_assessments_and_the_limit_of_its_time(service):
    face = Face(service)
    start = moment()
    face.post(reading(0.6))
    middle = moment()
    face.change(limits={"gas_pressure": 0.5})
    (before,) = face.get("/assessments", since=start, until=middle)["items"]
    assert (before["warning"], before["factors"]) == ("none", {"gas_pressure": 0.6})
    assert [one["warning"] for one in face.get("/assessments", since=middle)["items"]] == ["orange"]
    assert face.get("/trend", until=middle)["factors"]["gas_pressure"]["limit"] == 0.74
    assert face.get("/trend")["factors"]["gas_pressure"]["limit"] == 0.5
