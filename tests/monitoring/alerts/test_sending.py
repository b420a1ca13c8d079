import asyncio
import socket
import time

from app.access.callers import DEMO_CALLER
from app.access.scope import WHOLE_GROUP
from app.doors.runtime import Runtime
from app.doors.startup import prepare
from app.monitoring.alerts import sending, webhooks
from app.monitoring.alerts.schemas import NewWebhook
from app.monitoring.faces import service as faces
from app.monitoring.faces.schemas import Setup
from app.platform.paging import Paging
from app.platform.settings import Settings


def test_a_silent_receiver_times_out_and_rests_but_new_messages_are_tried_at_once(tmp_path, monkeypatch):
    prepare(settings := Settings(data_dir=tmp_path, database_url=None))
    runtime, now = Runtime(settings), time.time()
    database = runtime.database
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 0.05)

    def attempts_after(seconds):
        monkeypatch.setattr(time, "time", lambda: now + seconds)
        for due in sending.due_webhooks(database):
            asyncio.run(sending.send_due(database, due))
        return webhooks.list_deliveries(database, WHOLE_GROUP, webhook, None, Paging()).items[::-1]

    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/"
        webhook = webhooks.create(database, DEMO_CALLER, NewWebhook(url=url))["id"]
        for name in "abc":
            faces.put(runtime.watch, DEMO_CALLER, name, Setup())
        assert [one["log"][0]["error"] for one in attempts_after(0)] == ["No answer within 0.05 s."] * 3
        faces.put(runtime.watch, DEMO_CALLER, "d", Setup())
        counts = [[one["attempts"] for one in attempts_after(seconds)] for seconds in (2, 9, 11, 12, 28)]
    database.close()
    assert counts == [[1, 1, 1, 1], [1, 1, 1, 1], [2, 1, 1, 1], [2, 1, 1, 1], [2, 2, 1, 1]]
