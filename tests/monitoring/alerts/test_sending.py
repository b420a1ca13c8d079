import asyncio
import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from app.access.callers import DEMO_CALLER
from app.access.scope import WHOLE_GROUP
from app.doors.runtime import Runtime
from app.doors.startup import prepare
from app.monitoring.alerts import sending, targets, webhooks
from app.monitoring.alerts.schemas import NewWebhook
from app.monitoring.faces import service as faces
from app.monitoring.faces.schemas import Setup
from app.platform.paging import Paging
from app.platform.settings import Settings
from tests.monitoring.faces.bench import BenchFace


def test_a_silent_receiver_times_out_and_rests_but_new_messages_are_tried_at_once(tmp_path, monkeypatch):
    prepare(settings := Settings(data_dir=tmp_path, database_url=None))
    runtime, now = Runtime(settings), time.time()
    database = runtime.database
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 0.05)

    def attempts_after(seconds):
        monkeypatch.setattr(time, "time", lambda: now + seconds)
        for due in sending.due_webhooks(database):
            asyncio.run(sending.send_due(database, due))
        return targets.list_deliveries(database, WHOLE_GROUP, "webhook", webhook, None, Paging()).items[::-1]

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


@pytest.fixture
def program(bench):
    """A webhook on loopback. It gives its `answers` (status, headers, body) in turn, and then 204."""
    database, heard, answers = bench.runtime.database, [], []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append(json.loads(self.rfile.read(int(self.headers["content-length"])))["data"])
            status, headers, body = answers.pop(0) if answers else (204, {}, b"")
            self.send_response_only(status)
            for header in ({"content-type": "application/json"} | headers).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    def after(seconds):
        heard.clear()
        bench.now += seconds
        for due in sending.due_webhooks(database):
            asyncio.run(sending.send_due(database, due))
        return [(one["face"], one["event"], one["warning"]) for one in heard]

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        new = NewWebhook(url=f"http://127.0.0.1:{server.server_port}/", all_steps=True)
        yield SimpleNamespace(
            id=webhooks.create(database, DEMO_CALLER, new)["id"], answers=answers, after=after
        )
        server.shutdown()


def test_the_worst_colour_goes_first_and_the_steps_of_one_alert_stay_in_order(bench, program):
    stale = [BenchFace(bench).id for _ in range(3)]
    orange, back = (BenchFace(bench, factors={"gas_content": 2}) for _ in range(2))
    for face, value in ((back, 0.9), (back, 0.3), (orange, 0.9), (back, 0.9)):
        face.send((bench.now, "gas_pressure", "P1", value, "ok"))
    program.answers.extend([(204, {}, b"")] * 3 + [(500, {}, b"")])
    assert program.after(0) == [
        (back.id, "raised", "orange"),
        (back.id, "cleared", "orange"),
        (orange.id, "raised", "orange"),
        (back.id, "returned", "orange"),
        *((one, "raised", "unassessed") for one in stale),
    ]
    BenchFace(bench)
    assert [event for _, event, _ in program.after(2)] == ["returned", "raised"]


def test_retry_after_holds_even_new_messages_and_a_refusal_inside_a_200_is_retried(bench, program):
    program.answers.append((429, {"retry-after": "200"}, b""))
    BenchFace(bench)
    assert len(program.after(0)) == 1
    BenchFace(bench)
    assert program.after(190) == []
    assert targets.get(bench.runtime.database, WHOLE_GROUP, "webhook", program.id)["failing"]
    program.answers.extend([(200, {}, b'{"errcode": 310000}')] + [(200, {}, b'{"errcode": 0}')] * 2)
    assert [len(program.after(seconds)) for seconds in (11, 60, 60)] == [1, 2, 0]
    for body in (b"ok", b"[1]", b'{"code": 1}', b'{"errcode": null}', b" " * 10_000):
        program.answers.append((200, {}, body))
        BenchFace(bench)
        assert [len(program.after(60)) for _ in range(2)] == [1, 0]
