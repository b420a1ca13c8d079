from concurrent.futures import ThreadPoolExecutor

import pytest

from app.access.callers import DEMO_CALLER
from app.monitoring.intake import placing
from app.monitoring.intake.catalogue import MAX_POINTS
from app.monitoring.intake.framing import MAX_FILE_BYTES
from app.monitoring.intake.journal import MAX_REFUSALS
from tests.monitoring.intake.files import Files, SendingMine
from tests.service import ok


@pytest.fixture
def mine(service):
    return SendingMine(service)


def lines(mine, face):
    (sensor,) = mine.items(f"/faces/{face['id']}/sensors")
    return {(one["limit"], one["colour"]) for one in sensor["limits"] if one["rule"] == "sensor_limit"}


def test_a_calm_mine_needs_no_setup_and_raises_no_alert(mine):
    assert mine.post(mine.all_definitions(48, 8))["defined"] == 48
    assert {one["warning"] for one in mine.faces().values()} == {"unassessed"}
    file = mine.all_values(48, 8, 0)
    assert [mine.post(file)[name] for name in ("stored", "duplicates")] == [48, 48]
    assert [(one["kind"], one["warning"]) for one in mine.faces().values()] == [("place", "none")] * 8
    assert (mine.causes(), len(mine.readings())) == ([], 48)


def test_the_stricter_of_the_definition_and_the_statute_applies(mine):
    mine.define(mine.definition(high=0.8, low=0), mine.definition(local="2", high=3, cutoff=4, location="松"))
    mine.send(mine.value(0), mine.value(0.1, local="2"))
    assert mine.causes() == []
    mine.send(mine.value(0.8), mine.value(1.5, local="2", status=3), at=30)
    assert {name: one["warning"] for name, one in mine.faces().items()} == {
        "1201工作面": "orange",
        "松": "red",
    }


def test_a_defined_sensor_that_never_reports_is_not_safe(mine):
    mine.define(mine.definition(), mine.definition(local="2"))
    assert mine.send(mine.value(0.1))["warning"] == "unassessed"


def test_a_definition_judges_the_reading_before_it_and_an_older_one_changes_nothing(mine):
    assert mine.send(mine.value(0.45))["warning"] == "none"
    mine.define(mine.definition(high=0.4), at=10)
    assert mine.faces()["1201工作面"]["warning"] == "orange"
    mine.define(mine.definition(high=0.4), at=30)
    mine.define(mine.definition(high=0.9, location="别处"), at=20)
    assert lines(mine, mine.faces()["1201工作面"]) == {(0.4, "orange")}
    mine.define(mine.definition(), at=40)
    assert mine.faces()["1201工作面"]["warning"] == "none"


def test_a_point_follows_its_location_until_an_engineer_has_placed_it(mine):
    mine.send(mine.value(0.2))
    mine.define(mine.definition(location="1202工作面"))
    assert (list(mine.faces()), len(mine.readings()), mine.causes()) == (["1202工作面"], 1, [])
    mine.put_face(T1={"factor": "methane", "point": mine.point()})
    mine.define(mine.definition(location="1203工作面"), at=5)
    assert list(mine.faces()) == ["1201"]


def test_a_moved_point_keeps_its_history_and_limits_and_the_engineers_figures_stand(mine):
    mine.define(mine.definition(high=0.8, cutoff=1.2))
    mine.send(mine.value(0.9))
    sensor = {"factor": "methane", "position": "face", "point": mine.point()}
    face = mine.put_face(T1=sensor)
    assert (face["warning"], lines(mine, face)) == ("orange", {(0.8, "orange"), (1.2, "red")})
    assert mine.put_face(T1=sensor)["revision"] == face["revision"]
    mine.put_face(T1=sensor | {"limits": {"high": 0.6}})
    mine.define(mine.definition(high=0.7, cutoff=1.1), at=10)
    assert lines(mine, face) == {(0.6, "orange"), (1.1, "red")}
    assert mine.faces()["1201"]["sensors"] == {"T1": sensor | {"limits": {"high": 0.6}}}
    mine.send(mine.value(0.3), at=30)
    assert [(one["sensor"], one["value"]) for one in mine.readings()] == [("T1", 0.9), ("T1", 0.3)]


def test_a_point_that_was_listed_before_any_file_gets_its_limits(mine):
    face = mine.put_face(T1={"factor": "methane", "position": "face", "point": mine.point()})
    mine.define(mine.definition(high=0.8))
    assert (list(mine.faces()), lines(mine, face)) == (["1201"], {(0.8, "orange")})


def test_a_retired_point_stays_retired_until_it_reports(mine):
    mine.define(mine.definition(), mine.definition(local="2"))
    path = f"/faces/{mine.faces()['1201工作面']['id']}/sensors"
    ok(mine.api.delete(path, params={"sensor": mine.point(local="2")}), 204)
    mine.define(mine.definition(), mine.definition(local="2"), at=5)
    assert mine.send(mine.value(0.1))["warning"] == "none"
    assert mine.send(mine.value(1.6, local="2"), at=30)["warning"] == "red"


def test_pipe_methane_is_never_judged_as_air(mine):
    assert mine.send(mine.value(35, "0022"))["warning"] == "none"
    as_air = {"mine": mine.id, "sensors": {"P": {"factor": "methane", "point": mine.point("0022")}}}
    assert "measures pipe_methane" in ok(mine.api.put(f"/faces/{mine.id}", json=as_air), 422)["detail"]
    assert mine.causes() == []


@pytest.mark.parametrize(
    ("kind", "sent", "unit", "factor", "value", "warning"),
    [
        ("0004", 0.0024, "%", "carbon_monoxide", 24, "orange"),
        ("0004", 3, "×10-6", "carbon_monoxide", 3, "none"),
        ("0005", 101.3, "kPa", "air_pressure", 1013, "none"),
        ("0003", 22, "℃", "temperature", 22, "none"),
        ("0019", 20, "m3/s", "air_supply", 1200, "none"),
        ("0037", 4.5, "m³/min", "drained_gas", 4.5, "none"),
        ("1006", 0, "", "air_reversed", 1, "orange"),
        ("1006", 1, "", "air_reversed", 0, "none"),
        ("0077", 12, "dB", "other", 12, "none"),
    ],
)
def test_each_type_is_stored_in_its_factors_unit(mine, kind, sent, unit, factor, value, warning):
    receipt = mine.send(mine.value(sent, kind, unit=unit))
    assert [(one["factor"], one["value"]) for one in mine.readings()] == [(factor, value)]
    assert receipt["warning"] == warning, mine.faces()["1201工作面"]["reason"]


def test_the_systems_own_alarm_counts_where_there_is_no_limit_to_judge_by(mine):
    sent = [mine.value(value, "1001", unit="", status=status) for value, status in ((1, 0), (0, 3), (1, 0))]
    found = [mine.send(record, at=at)["warning"] for at, record in enumerate(sent)]
    assert found == ["none", "orange", "none"]
    assert [(one["value"], one["status"]) for one in mine.readings()] == [
        (1, "ok"),
        (0, "system_alarm"),
        (1, "ok"),
    ]
    path = f"/faces/{mine.faces()['1201工作面']['id']}"
    (point,) = ok(mine.api.get(f"{path}/trend", params={"points": 1}))["factors"]["other"]["points"]
    assert (point["low"], point["over_range"], mine.causes()) == (0, False, ["check:sensor_limit"])
    exported = {"file": ("x.csv", mine.api.get(f"{path}/readings/export", params={"format": "csv"}).content)}
    assert ok(mine.api.post(f"{path}/readings/import", files=exported))["duplicates"] == 3


def test_the_systems_own_alarm_is_announced_when_it_comes_late_and_held_when_its_point_dies(mine):
    def send(status, at):
        return mine.send(mine.value(1, "1001", unit="", status=status), at=at)["warning"]

    assert (send(0, 30), send(1, 0), mine.causes()) == ("none", "none", ["check:sensor_limit"])
    assert (send(1, 60), send(128, 90)) == ("orange", "orange")


def test_water_files(mine):
    mine.send(["ZK01", 0, -120.5, 18], kind="CGKCDSS")
    mine.send(["YS01", 0, 35], kind="YSLCDSS")
    found = {one["factor"]: one["value"] for one in mine.readings()}
    assert found == {"water_level": -120.5, "water_temperature": 18, "water_inflow": 35}
    assert mine.faces().keys() == {"ZK01", "YS01"}


@pytest.mark.parametrize(
    ("field", "bad"),
    [
        ("status", {"status": 300}),
        ("unit", {"unit": "%LEL"}),
        ("unit", {"unit": "ppm"}),
        ("value", {"value": "断线"}),
    ],
)
def test_what_cannot_be_read_is_a_fault_and_the_rest_is_kept(mine, field, bad):
    mine.send(mine.value(0.1))
    for at in (30, 60):
        receipt = mine.send(
            mine.value(**{"value": 0.1} | bad), mine.value(1.2, local="2", location="乙"), at=at
        )
    assert [(one["row"], one["field"]) for one in receipt["refused"]] == [(1, field)]
    faces = mine.faces()
    assert (faces["1201工作面"]["warning"], faces["乙"]["warning"]) == ("unassessed", "orange")
    assert [one["code"] for one in faces["1201工作面"]["notices"]] == ["readings_refused"]
    assert [(one["point"], one["field"], one["times"]) for one in mine.refusals()] == [
        (mine.point(), field, 2)
    ]


def test_bad_records_are_refused_alone(mine):
    strangers = [Files().value(0.1), ["ZK01", *mine.value(0.1)[1:]]]
    receipt = mine.send(mine.value(0.1)[:-1], *strangers, mine.value(0.2, local="2"))
    assert [one["field"] for one in receipt["refused"]] == ["record", "point", "point"]
    assert [one["value"] for one in mine.readings()] == [0.2]
    assert mine.send(mine.value(0.1, local="2"), at=9999, status=422)["errors"][0]["field"] == "time"


def test_whole_files_are_refused_and_other_types_counted(mine):
    name, content = mine.file("CDSS", [mine.value(0.1)])
    mine.post((name, content[:-2]), 422)
    mine.post(Files().file("CDSS", [mine.value(0.1)]), 422)
    mine.post((name, content.decode().encode("gbk")), 422)
    mine.post((name, b" " * MAX_FILE_BYTES + content), 413)
    mine.post(("notes.txt", content), 422)
    mine.send(mine.definition(), kind="CDDY", at=9999, status=422)
    assert mine.send(["x"], kind="TJSJ")["passed_over"]
    assert [one["field"] for one in mine.refusals()] == ["header", "name", "size", "encoding", "code", "end"]
    assert mine.counts() == {"CDSS": (0, 0, 4), "CDDY": (0, 0, 1), "TJSJ": (0, 1, 0), "?": (0, 0, 1)}
    assert mine.faces() == {}


def test_a_mine_with_no_code_keeps_to_that_of_its_first_file(service, mine):
    new = SendingMine(service, coded=False)
    new.post(mine.file("CDSS", [mine.value(0.1)]), 422)
    new.send(new.value(0.1))
    other = Files()
    new.post(file := other.file("CDSS", [other.value(0.1)]), 422)
    ok(new.api.put(f"/mines/{new.id}", json={"code": other.code}))
    assert new.post(file)["stored"] == 1


def test_refusals_and_points_are_bounded(mine):
    for batch in range(6):
        mine.send(*([f"P{batch}-{n}"] for n in range(150)), status=422)
    assert len(mine.refusals()) == MAX_REFUSALS
    receipt = mine.post(mine.all_definitions(MAX_POINTS + 2, 2))
    assert (receipt["defined"], receipt["refused_count"]) == (MAX_POINTS, 2)
    for face in mine.items("/faces"):  # so that the worker does not spend the other tests' time on them
        ok(mine.api.delete(f"/faces/{face['id']}"), 204)


@pytest.mark.parametrize("attempt", range(4))
def test_files_that_race_each_other_and_an_engineer_lose_nothing(mine, attempt):
    files = [mine.all_definitions(24, 4), *(mine.all_values(24, 4, at) for at in range(12))]
    with ThreadPoolExecutor(4) as pool:
        sent = [pool.submit(mine.post, file) for file in files]
        sent[2].result()
        mine.put_face(T1={"factor": "methane", "point": mine.point(local="000000")})
        assert sum(one.result()["stored"] for one in sent) == 24 * 12
    assert sum(one["sensor"] == "T1" for one in mine.readings()) == 12


@pytest.mark.parametrize(
    ("field", "good", "bad"),
    [
        ("record", b";1.6;", b";;1.6;"),
        ("encoding", b"%CH4", b"\xff"),
        ("time", b";0;20", b";0;"),
        ("time", b";0;20", b";0;21"),
    ],
)
def test_a_refused_record_ends_its_sensors_calm_and_can_be_sent_again(mine, field, good, bad):
    mine.send(mine.value(0.1))
    name, content = mine.file("CDSS", [mine.value(1.6)], 30)
    for _ in range(2):
        errors = mine.post((name, content.replace(good, bad)), 422)["errors"]
    assert [one["field"] for one in errors] == [field]
    assert mine.faces()["1201工作面"]["warning"] == "unassessed"
    assert mine.post((name, content))["warning"] == "red"
    assert [one["value"] for one in mine.readings()] == [0.1, None, 1.6]


@pytest.mark.parametrize(
    ("kind", "factor"),
    [("0043", "pipe_methane"), ("0043", "other"), ("0004", "methane"), ("0022", "methane")],
)
def test_a_point_is_listed_only_as_what_it_measures(mine, kind, factor):
    body = {"mine": mine.id, "sensors": {"S": {"factor": factor, "point": mine.point(kind)}}}
    for _ in ("before it is heard of", "in its place"):
        errors = ok(mine.api.put(f"/faces/{mine.id}", json=body), 422)["errors"]
        assert [one["field"] for one in errors] == ["sensors.S.factor"]
        mine.send(mine.value(0.001, kind))


def test_a_point_that_is_defined_as_something_else_than_it_was_listed_is_a_fault(mine):
    mine.put_face(T1={"factor": "methane", "point": "P1"})
    mine.define(["P1", *mine.definition("0004", unit="ppm")[1:]])
    receipt = mine.send(["P1", *mine.value(30, unit="ppm")[1:]])
    assert (receipt["warning"], [one["field"] for one in receipt["refused"]]) == ("unassessed", ["factor"])


def test_a_point_of_an_unknown_type_leaves_its_unconverted_history_behind(mine):
    mine.send(mine.value(0.01, "0077", unit="%"))
    place = mine.faces()["1201工作面"]["id"]
    face = mine.put_face(CO={"factor": "carbon_monoxide", "point": mine.point("0077")})
    assert (face["warning"], mine.readings()) == ("unassessed", [])
    assert mine.send(mine.value(0.01, "0077", unit="%"), at=30)["warning"] == "orange"
    assert [one["value"] for one in mine.readings()] == [100]
    assert [one["value"] for one in mine.items(f"/faces/{place}/readings")] == [0.01]


def test_a_misplaced_point_moves_on_and_back_with_its_history_and_is_missed_where_it_was(mine):
    mine.define(mine.definition(high=0.8))
    first = mine.file("CDSS", [mine.value(0.9), mine.value(0.1, local="2")])
    mine.post(first)
    one, two = ({"factor": "methane", "point": mine.point(local=local)} for local in ("001A01", "2"))
    mine.put_face(T1=one, T2=two)
    body = {"mine": mine.id, "name": "1202", "kind": "heading", "sensors": {"T0": one}}
    ok(mine.api.put(f"/faces/{mine.id}-1202", json=body))
    faces = mine.faces()
    assert (faces["1201"]["warning"], faces["1202"]["warning"]) == ("unassessed", "orange")
    assert faces["1201"]["sensors"] == {"T1": {"factor": "methane"}, "T2": two}
    assert (mine.post(first)["stored"], [one["sensor"] for one in mine.readings()]) == (0, ["T0", "T2"])
    assert mine.put_face(T1=one, T2=two)["warning"] == "orange"
    assert (mine.post(first)["stored"], [one["sensor"] for one in mine.readings()]) == (0, ["T1", "T2"])


def test_a_renamed_sensor_keeps_its_cut_off_and_its_history(mine):
    mine.send(mine.value(1.6))
    mine.post(file := mine.file("CDSS", [mine.value(1.2)], 30))
    sensor = {"factor": "methane", "point": mine.point()}
    mine.put_face(T1=sensor)
    assert mine.put_face(T9=sensor)["warning"] == "red"
    assert mine.post(file)["stored"] == 0
    assert [(one["sensor"], one["value"]) for one in mine.readings()] == [("T9", 1.6), ("T9", 1.2)]


def test_a_point_with_no_room_for_its_place_is_still_judged(bench, monkeypatch):
    monkeypatch.setattr(placing, "MAX_PLACES", 1)
    files = Files()
    files.start = int(bench.now) - 60
    values = [files.value(value, local=n, location=f"{n}号巷") for n, value in enumerate([0.1, 0.2, 1.6])]
    for at in (0, 30):
        receipt = bench.runtime.intake.receive(DEMO_CALLER, "default", *files.file("CDSS", values, at))
        assert (receipt.stored, receipt.warning) == (3, "red")
