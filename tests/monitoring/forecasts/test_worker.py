"""Rebuilds in the real worker."""

from tests.forecasting.generated import SETUP, as_file, columns
from tests.service import Service, fitters, ok, wait_for


def test_forecasters_hold_up_no_models_rebuild_and_outlive_a_killed_process(tmp_path):
    service = Service(tmp_path)
    api, faces = service.api, ["/faces/first", "/faces/second"]

    def forecasts():
        return [ok(api.get(f"{face}/forecast")) for face in faces]

    try:
        service.start()
        for face in faces:
            ok(api.put(face, json=SETUP))
            ok(api.post(f"{face}/readings/import", files={"file": ("history.csv", as_file(columns(800)))}))
        (stuck,) = wait_for(lambda: fitters(service.process), what="the first rebuild")
        stuck.suspend()
        service.trained()
        assert [one["rebuild_pending"] for one in forecasts()] == [True, True]
        stuck.kill()
        wait_for(lambda: not any(one["rebuild_pending"] for one in forecasts()), 240, "the forecasters")
        assert [(one["status"], one["version"]) for one in forecasts()] == [("ready", 1)] * 2
    finally:
        service.kill()
