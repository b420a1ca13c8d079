"""HTTP as clients really speak it, on the routes that pass uvicorn's own cycle by."""

import asyncio
import json
import socket
from contextlib import ExitStack
from http.client import HTTPResponse

import pytest
import uvicorn
from uvicorn.server import ServerState

from app.doors.front import connection as front
from tests.service import ADMIN_KEY, ROW

BODY = json.dumps({"features": ROW}).encode()


def request(model, body=BODY, query="", extra=""):
    head = f"POST /api/v1{model}/predict{query} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_KEY}\r\n"
    return f"{head}{extra}Content-Length: {len(body)}\r\n\r\n".encode() + body


def connect(service):
    return socket.create_connection(("127.0.0.1", service.port), 40)


def answer(connection):
    (response := HTTPResponse(connection)).begin()
    return response.status, json.loads(response.read())


def until_closed(connection):
    return b"".join(iter(lambda: connection.recv(65536), b""))


def test_one_connection_serves_answers_refusals_and_other_routes_in_turn(service, trained_model):
    turns = [
        (request(trained_model), 200),
        (request(trained_model, b"{"), 422),
        (b"GET /health/live HTTP/1.1\r\nHost: x\r\n\r\n", 200),
        (request(trained_model, query="?version=999"), 404),
        (request(trained_model, b""), 422),
        (request(trained_model, BODY + b" " * 20_000), 200),
        (request(trained_model), 200),
    ]
    with connect(service) as connection:
        for sent, status in turns:
            for start in range(0, len(sent), 37):
                connection.sendall(sent[start : start + 37])
            assert answer(connection)[0] == status


def test_requests_sent_together_are_answered_in_order(service, trained_model):
    ids = [f"X-Request-Id: call-{number}\r\n" for number in range(4)]
    ids[-1] += "Connection: close\r\n"
    with connect(service) as connection:
        connection.sendall(b"".join(request(trained_model, extra=one) for one in ids))
        answers = until_closed(connection).split(b"HTTP/1.1 200 OK")[1:]
    assert [f"call-{number}".encode() in one for number, one in enumerate(answers)] == [True] * 4


def test_a_client_that_leaves_before_its_answer_harms_nobody(service, trained_model):
    for _ in range(20):
        with connect(service) as connection:
            connection.sendall(request(trained_model))
    assert service.predict(trained_model)["id"]
    assert "Traceback" not in service.log.read_text("utf-8")


def test_connections_that_send_nothing_or_half_a_head_are_closed(service, trained_model):
    with ExitStack() as stack:
        silent, half, busy = (stack.enter_context(connect(service)) for _ in range(3))
        half.sendall(b"POST /api/v1/checks HTTP/1.1\r\nHo")
        busy.sendall(request(trained_model))
        assert answer(busy)[0] == 200
        assert until_closed(silent) == until_closed(half) == b""
        busy.sendall(request(trained_model))
        assert answer(busy)[0] == 200


def test_an_offer_of_http_2_loses_no_body(service, trained_model):
    offer = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAEAAEAA\r\n"
    with connect(service) as connection:
        for body, step in ((BODY, 10_000), (BODY, 7), (BODY + b" " * 20_000, 10_000)):
            sent = request(trained_model, body, extra=offer)
            for start in range(0, len(sent), step):
                connection.sendall(sent[start : start + step])
            assert answer(connection)[0] == 200


async def slow(scope, receive, send):
    await asyncio.sleep(0.6)
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"4")]})
    await send({"type": "http.response.body", "body": b"done"})


async def mute(scope, receive, send):
    await send({"type": "http.response.start", "status": 200, "headers": []})


@pytest.mark.parametrize(("app", "end"), [(slow, b"done"), (mute, b"")])
def test_a_connection_stays_open_just_as_long_as_an_answer_can_come(app, end, monkeypatch):
    monkeypatch.setattr(front, "HEAD_SECONDS", 0.2)
    config = uvicorn.Config(app, log_config=None, ws="none", timeout_keep_alive=0)

    async def exchange():
        ours, theirs = socket.socketpair()
        theirs.sendall(request("/models/m") + b"POST /next HT")
        await asyncio.get_running_loop().connect_accepted_socket(
            lambda: front.Connection(config, ServerState(), {}), ours
        )
        reader, writer = await asyncio.open_connection(sock=theirs)
        received = await asyncio.wait_for(reader.read(), 30)
        writer.close()
        return received

    assert asyncio.run(exchange())[-4:] == end
