import time
from datetime import UTC, datetime

from app.doors.demo import faces as demo
from app.doors.runtime import Runtime
from app.platform.settings import Settings
from tests.monitoring.faces.mine import Face
from tests.service import ok


def test_a_cycle_raises_alerts_that_clear_and_can_be_closed(service):
    causes, start = {}, int(time.time()) - demo.CYCLE_SECONDS
    for name, (setup, sensors) in demo.FACES.items():
        ok(service.api.put("/faces/demo-setup", json=setup.model_dump()))
        # The emission stands in for the model's, which is not trained here.
        face = Face(
            service,
            factors=setup.factors | ({"gas_emission": 2} if name == "2105" else {}),
            stale_after_s=1000,
        )
        for age in range(0, demo.CYCLE_SECONDS, 15):
            moment = datetime.fromtimestamp(start + age, UTC).isoformat()
            polled = demo.simulated(sensors, start + age, age)
            receipt = face.post(*(one._asdict() | {"time": moment} for one in polled))
            assert not receipt["refused"]
        assert receipt["warning"] == "none"
        causes[name] = {ok(face.api.post(f"/alerts/{one['id']}/close"))["cause"] for one in face.alerts()}
    assert causes == {"3201": {"check:gas_pressure"}, "2105": set(), "1408": {"unassessed"}}


def test_a_face_waits_for_its_model_begins_with_a_calm_day_and_stays_deleted(
    service, trained_model, monkeypatch
):
    waiting, sensors = demo.FACES["3201"]
    factors = {"depth": 300, "span": 5, "fault": False, "gas_pressure": 0.2}
    ready = demo.Setup(models=[trained_model.removeprefix("/models/")], factors=factors)
    monkeypatch.setattr(demo, "FACES", {"demo-waiting": (waiting, sensors), "demo-ready": (ready, sensors)})
    runtime = Runtime(Settings(data_dir=service.data_dir, database_url=service.database_url))
    demo.Simulation(runtime.watch).run()
    ok(service.api.get("/faces/demo-waiting"), 404)
    assert (
        len(ok(service.api.get("/faces/demo-ready/trend?points=24"))["factors"]["gas_pressure"]["points"])
        == 24
    )
    assert ok(service.api.get("/alerts?face=demo-ready"))["items"] == []
    ok(service.api.delete("/faces/demo-ready"), 204)
    demo.Simulation(runtime.watch).run()
    runtime.database.close()
    ok(service.api.get("/faces/demo-ready"), 404)
