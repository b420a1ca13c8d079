import time
from functools import partial

from app.access.scope import WHOLE_GROUP
from app.doors.demo import faces as demo
from app.doors.demo.sensors import CYCLE_SECONDS
from app.doors.runtime import Runtime
from app.doors.startup import prepare
from app.monitoring.alerts import service as alerts
from app.monitoring.faces import service, views
from app.monitoring.forecasts.following import ForecastFollower
from app.monitoring.forecasts.rebuild import learn, rebuild
from app.platform.paging import Paging, Span
from app.platform.settings import Settings


def test_the_mine_begins_calm_and_a_cycle_raises_alerts_that_clear(tmp_path, monkeypatch):
    prepare(settings := Settings(data_dir=tmp_path))
    runtime, now = Runtime(settings), [1_800_000_000.0]
    monkeypatch.setattr(time, "time", lambda: now.__setitem__(0, now[0] + 1e-5) or now[0])
    simulation = demo.Simulation(runtime)

    def faces():
        return {
            one["name"]: one for one in views.list_faces(runtime.watch, WHOLE_GROUP, Paging(), False).items
        }

    def raised():
        return alerts.list_alerts(
            runtime.database, alerts.AlertFilter(WHOLE_GROUP, None, None, Span()), Paging()
        ).items

    simulation.run()
    assert faces() == {}, "it waits for the models"
    without_models = {
        name: (one.model_copy(update={"models": []}, deep=True), own)
        for name, (one, own) in demo.FACES.items()
    }
    without_models["2105"][0].factors["gas_emission"] = 4  # in place of its model's
    monkeypatch.setattr(demo, "FACES", without_models)
    simulation.run()
    assert [one["reason"] for one in faces().values()] == [None] * 5
    assert raised() == []
    key = runtime.watch.read_setup(WHOLE_GROUP, "2105")[0].key
    rebuild(runtime.database, partial(learn, runtime.watch), key)
    follower, began = ForecastFollower(runtime.watch), now[0]
    for _ in range(CYCLE_SECONDS // demo.POLL_SECONDS):
        now[0] += demo.POLL_SECONDS
        simulation.run()
        follower.follow()
    assert {(one["face"], one["cause"], bool(one["cleared_at"])) for one in raised()} == {
        ("3201", "check:methane_alarm", True),
        ("1408", "unassessed", True),
        ("2105", "forecast:methane", True),
        ("2105", "check:methane_alarm", True),
    }
    crossed, warned = (one["began_at"] - began for one in raised() if one["face"] == "2105")
    assert warned + 60 < crossed < 300
    service.delete(runtime.watch, demo.DEMO_CALLER, "3201")
    now[0] += demo.POLL_SECONDS
    simulation.run()
    assert len(faces()) == 4
    runtime.close()
