"""What becomes of a point's readings as it is defined, moved, damaged and retired."""

import pytest

from app.access.callers import DEMO_CALLER
from app.access.scope import WHOLE_GROUP
from app.monitoring.faces import points, service
from app.monitoring.intake import catalogue, views, waiting
from app.platform.paging import Paging
from app.terms.errors import Problem
from tests.monitoring.intake.files import Files, SendingMine
from tests.service import ok


@pytest.fixture
def mine(service):
    return SendingMine(service)


def methane(mine, local):
    return {"factor": "methane", "point": mine.point(local=local)}


def values(mine):
    return [(one["sensor"], one["value"]) for one in mine.readings()]


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (b"MN0043T1;", b"MN00 43T1;"),
        (b"MN0043T1;", b"MX0043T1;"),
        (b"MN0043T1;", b"MN\xff043T1;"),
        (b"~", b""),
    ],
    ids=["no code", "no type", "encoding", "run together"],
)
def test_a_record_with_a_damaged_code_ends_the_calm_of_those_that_it_may_be_of(mine, good, bad):
    def file(gas, at, *more):
        return mine.file(
            "CDSS", [mine.value(0.1, local="T2", location="乙"), mine.value(gas, local="T1"), *more], at
        )

    thermometer = [mine.point("0003"), "温度", "丙", 22, "℃", 0]
    mine.post(file(0.1, 0, thermometer))
    name, content = file(1.6, 30, mine.value(0.1, local="T3", location="丁"))
    header, records = content.split(b"~", 1)
    mine.post((name, header + b"~" + records.replace(good, bad, 1)))
    found = {name: one["warning"] for name, one in mine.faces().items()}
    assert (found["1201工作面"], found["丙"], found["丁"]) == ("unassessed", "none", "none")
    assert mine.post((name, content))["warning"] == "red"


def test_a_damaged_water_record_ends_the_calm_of_the_gauges_that_its_file_lacks(mine):
    mine.send(["ZK01", 0, 40, ""], kind="CGKCDSS")
    mine.send(["YS01", 0, 35], ["YS02", 0, 35], kind="YSLCDSS")
    mine.send(["YS 01", 0, 350], ["YS02", 0, 35], kind="YSLCDSS", at=30)
    found = {name: one["warning"] for name, one in mine.faces().items()}
    assert found == {"ZK01": "none", "YS01": "unassessed", "YS02": "none"}


def test_points_that_swap_sensors_take_their_histories_along(mine):
    mine.post(file := mine.file("CDSS", [mine.value(gas, local=n) for n, gas in enumerate([1.6, 0.1, 0.2])]))
    mine.put_face(T0=methane(mine, 0), T1=methane(mine, 1), T2=methane(mine, 2))
    face = mine.put_face(T0=methane(mine, 2), T1=methane(mine, 0), T2=methane(mine, 1))
    assert {one["sensor"] for one in face["reasons"]} == {"T1"}
    receipt = mine.post(file)
    assert (receipt["stored"], receipt["duplicates"], receipt["refused"]) == (0, 3, [])
    assert values(mine) == [("T0", 0.2), ("T1", 1.6), ("T2", 0.1)]
    assert mine.send(mine.value(0.1, local=0), mine.value(0.1, local=1), at=-30)["stored"] == 2


@pytest.mark.parametrize("how", ["unlisted", "replaced", "retired", "deleted", "converted"])
def test_an_old_file_stores_nothing_again_once_its_point_has_left_its_history_behind(mine, how):
    kind = "0077" if how == "converted" else "0043"
    mine.post(file := mine.file("CDSS", [mine.value(0.01, kind, 0, "%")], 30))
    if how == "converted":
        mine.put_face(CO={"factor": "carbon_monoxide", "point": mine.point(kind, 0)})
    else:
        path = f"/faces/{mine.put_face(T1=methane(mine, 0))['id']}"
    if how == "unlisted":
        mine.put_face()
    elif how == "replaced":
        mine.put_face(T1=methane(mine, 1))
        mine.put_face(T9=methane(mine, 1))
    elif how != "converted":
        ok(mine.api.delete(path + "/sensors?sensor=T1" * (how == "retired")), 204)
    for at in (0, 60):  # one that was never stored, and a new one
        receipt = mine.post(file)
        assert (receipt["stored"], receipt["duplicates"]) == (0, 1)
        assert mine.send(mine.value(0.01, kind, 0, "%"), at=at)["stored"] == 1


def test_values_that_come_before_their_type_is_known_are_taken_with_the_definition(mine):
    for at, gas in enumerate([0.2, 1.6, 1.6]):
        mine.send(["P1", *mine.value(gas)[1:]], at=min(at, 1), status=422)
    assert mine.define(mine.definition())["stored"] == 0
    definition = ["P1", *mine.definition()[1:]]
    assert (mine.define(definition)["stored"], mine.faces()["1201工作面"]["warning"]) == (2, "red")
    assert (mine.define(definition)["duplicates"], values(mine)) == (0, [("P1", 0.2), ("P1", 1.6)])


@pytest.mark.parametrize(
    ("kind", "unit", "high", "cutoff", "restore", "steps"),
    [
        ("0043", "%", 0.8, 1.2, 0.7, {0.75: "blue", 1.2: "red", 0.7: "red", 0.69: "blue", 0.49: "none"}),
        ("0043", "%", 1.0, 1.5, 1.4, {1.5: "red", 1.1: "red", 0.9: "blue"}),
        ("0003", "℃", 30, 34, 28, {29: "none", 30: "orange", 28: "orange", 27: "none"}),
        ("0003", "℃", 30, 34, "?", {34: "red", 33: "orange", 29: "none"}),
    ],
)
def test_a_limit_clears_at_the_stricter_restore_figure(mine, kind, unit, high, cutoff, restore, steps):
    mine.define(mine.definition(kind, unit=unit, high=high, cutoff=cutoff, restore=restore))
    found = {
        one: mine.send(mine.value(one, kind, unit=unit), at=at)["warning"] for at, one in enumerate(steps)
    }
    assert found == steps


def test_a_peak_opens_no_alert_for_the_blue_band_that_it_falls_through(mine):
    mine.define(mine.definition(), mine.definition(local=2, high=0.8, location="乙"))
    mine.start -= 150
    for at, gas in enumerate([0.2, 1.6, 1.2, 0.7, 0.2]):
        mine.send(mine.value(gas), mine.value(min(gas, 0.9), local=2), at=30 * at)
    assert mine.causes() == ["check:methane_alarm", "check:methane_cutoff", "check:sensor_limit"]


def receive(bench, files, kind, *records):
    bench.now += 30
    files.start = int(bench.now)
    return bench.runtime.intake.receive(DEMO_CALLER, "default", *files.file(kind, records))


@pytest.mark.parametrize("kind", ["CDDY", "CDSS"])
def test_a_retired_point_gives_way_to_a_new_one_in_a_full_mine(bench, monkeypatch, kind):
    monkeypatch.setattr(catalogue, "MAX_POINTS", 2)
    files, database = Files(), bench.runtime.database

    def send(*names):
        own = (
            files.definition(local=one) if kind == "CDDY" else files.value(0.1, local=one) for one in names
        )
        return receive(bench, files, kind, *own).refused_count

    assert send("A", "B", "C") == 1
    place, _ = points.mapped(database, "default")[retired := files.point(local="A")]
    service.retire_sensor(bench.runtime.watch, DEMO_CALLER, place, retired)
    assert (send("B", "C"), send("B", "C", "D")) == (0, 1)
    listed = views.list_points(database, WHOLE_GROUP, "default", Paging()).items
    assert [(one["point"][-1], one["face"]) for one in listed] == [("B", place), ("C", place)]


def test_only_the_newest_values_wait_for_their_definition(bench, monkeypatch):
    monkeypatch.setattr(waiting, "MAX_WAITING", 2)
    files = Files()
    for gas in (0.1, 0.2, 1.6):
        with pytest.raises(Problem):
            receive(bench, files, "CDSS", ["P1", *files.value(gas)[1:]])
    assert receive(bench, files, "CDDY", ["P1", *files.definition()[1:]]).stored == 2
    assert receive(bench, files, "CDSS", ["P1", *files.value(1.2)[1:]]).warning == "red"


def test_a_point_that_takes_anothers_sensor_is_not_hidden_by_that_ones_newer_value(mine):
    mine.put_face(T1=methane(mine, 0))
    mine.send(mine.value(1.6, local=1))
    mine.send(mine.value(0.1, local=0), at=30)
    assert mine.put_face(T1=methane(mine, 1))["warning"] == "red"
    assert mine.send(mine.value(1.2, local=1), at=60)["warning"] == "red"


def test_a_file_from_before_its_points_limits_came_can_be_sent_again(mine):
    mine.post(file := mine.file("CDSS", [mine.value(35, "0003", unit="℃", status=1)]))
    mine.define(mine.definition("0003", unit="℃", high=30))
    receipt = mine.post(file)
    assert (receipt["duplicates"], receipt["refused"], receipt["warning"]) == (1, [], "orange")


def test_a_dead_points_hold_outlasts_the_older_calm_of_the_point_that_replaces_it(mine):
    mine.put_face(T1=methane(mine, 0))
    mine.send(mine.value(1.6, local=0), mine.value(0.1, local=1))
    mine.send(mine.value(0, local=0, status=16), at=30)
    assert mine.put_face(T1=methane(mine, 1))["warning"] == "red"
    assert mine.send(mine.value(0.1, local=1), at=60)["warning"] == "none"
