from tests.monitoring.faces.bench import BenchFace
from tests.rules.test_floor import INTACT

FLOOR = {"aquiclude_thickness": 10, "floor_tensile_strength": 1, "floor_unit_weight": 0.025} | INTACT


def test_a_width_that_comes_later_in_a_batch_does_not_hide_the_coefficient(bench):
    face, t = BenchFace(bench, kind="heading", factors=FLOOR), bench.now - 10
    face.send((t, "aquifer_pressure", "P", 2.0, "ok"), (t + 1, "heading_width", "L", 5.0, "ok"))
    assert [alert["cause"] for alert in face.alerts()] == ["check:inrush_coefficient"]
    assert face.get()["current"]["aquifer_pressure"]["limit"] == 8.25


def test_a_width_alone_does_not_watch_a_face_for_water(bench):
    face = BenchFace(bench, kind="heading", factors={"heading_width": 5, "gas_pressure": 0.3})
    assert face.get()["hazards"] == {"outburst": "none"}
