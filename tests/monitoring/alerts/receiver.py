"""A webhook receiver on loopback."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.service import ok, wait_for


class Message(NamedTuple):
    path: str
    headers: dict
    body: bytes
    data: dict
    arrived: float


class Receiver:
    """`answer` gives the status for a message. While `awake` is clear, requests hang."""

    def __init__(self, service, answer=lambda message: 204, **webhook):
        self.api, self.messages, self.awake = service.api, [], threading.Event()
        self.awake.set()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                message = Message(self.path, dict(self.headers), body, json.loads(body)["data"], time.time())
                receiver.messages.append(message)
                receiver.awake.wait()
                with suppress(OSError):  # the sender may have been killed
                    self.send_response(answer(message))
                    self.send_header("location", "/elsewhere")
                    self.end_headers()

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://127.0.0.1:{self.server.server_port}/alerts"
        created = ok(self.api.post("/webhooks", json={"url": url, **webhook}), 201)
        self.path, self.secret = f"/webhooks/{created['id']}", created["secret"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.api.delete(self.path)
        self.awake.set()
        self.server.shutdown()
        self.server.server_close()

    def about(self, face):
        return [message for message in self.messages if message.data["face"] == face.id]

    def log(self, **params):
        return ok(self.api.get(f"{self.path}/deliveries", params=params))["items"]

    def drained(self):
        wait_for(lambda: not self.log(state="waiting"), what="the deliveries")
        return self
