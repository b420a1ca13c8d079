"""A small Seamwatch client: it sends readings, polls for alerts and receives webhooks.

export SEAMWATCH_URL=http://127.0.0.1:8000 SEAMWATCH_KEY=...
python example_client.py send FACE SENSOR FACTOR VALUE
python example_client.py poll CURSOR_FILE
SEAMWATCH_WEBHOOK_SECRET=whsec_... python example_client.py listen PORT

It needs httpx and standardwebhooks.
"""

import os
import sys
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
from standardwebhooks import Webhook, WebhookVerificationError


def call(method, path, **options):
    """Tries until the service answers. Repeating is safe: a resent reading is stored once."""
    url = os.environ.get("SEAMWATCH_URL", "http://127.0.0.1:8000")
    key = os.environ.get("SEAMWATCH_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    while True:
        try:
            response = httpx.request(method, f"{url}/api/v1{path}", headers=headers, timeout=30, **options)
        except httpx.TransportError as error:
            trouble = error
        else:
            if response.is_success:
                return response.json()
            if response.status_code < 500:
                sys.exit(response.text)
            trouble = response.status_code
        print(f"Seamwatch is not answering ({trouble}): no face is being watched.", file=sys.stderr)
        time.sleep(2)


def show(step):
    print(step["time"], step["face"], step["event"], step["warning"], step["message"], flush=True)


def send(face, sensor, factor, value):
    now = datetime.now(UTC).isoformat()
    reading = {"sensor": sensor, "factor": factor, "value": float(value), "time": now, "status": "ok"}
    receipt = call("POST", f"/faces/{face}/readings", json={"readings": [reading]})
    for error in receipt["refused"]:
        print(f"Row {error['row']} was refused: {error['message']}", file=sys.stderr)
    print(receipt["warning"])


def poll(cursor_file):
    cursor = Path(cursor_file)
    after = cursor.read_text() if cursor.exists() else ""
    while True:
        page = call("GET", "/alerts/events", params={"after": after or 0})
        for step in page["items"]:
            show(step)
            cursor.write_text(after := str(step["id"]))  # only once the step has been dealt with
        if page["next"] is None:
            time.sleep(1)


def listen(port):
    verifier, seen = Webhook(os.environ["SEAMWATCH_WEBHOOK_SECRET"]), set()

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            try:
                message = verifier.verify(body, dict(self.headers))
            except WebhookVerificationError:
                self.send_error(401)
                return
            if self.headers["webhook-id"] not in seen:  # a message may come twice
                show(message["data"])
                seen.add(self.headers["webhook-id"])
            self.send_response(204)
            self.end_headers()

    HTTPServer(("127.0.0.1", int(port)), Receiver).serve_forever()


if __name__ == "__main__":
    commands = {"send": send, "poll": poll, "listen": listen}
    if len(sys.argv) < 3 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](*sys.argv[2:])
