"""Stores today's format, with generated data: python -m tests.doors.backup.formats.make

Run it when a migration is added. Once a release has written a format, its folder must never change.
"""

import gzip
import json
import sqlite3
import tempfile
import threading
from contextlib import closing
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

from app.doors.backup.tables import latest_format
from app.doors.tables import metadata
from tests.doors.backup.formats.databases import FOLDER, SQLITE_FILES, execute, settings_of, take
from tests.monitoring.intake.files import Files, put_in
from tests.rules.rounds import a_round
from tests.service import ROW, Service, cases, kill_tree, ok, wait_for


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()


def watch_a_face(service, receiver):
    api, now = service.api, datetime.now(UTC).isoformat()
    hook = ok(
        api.post("/webhooks", json={"url": f"http://127.0.0.1:{receiver.server_port}/", "mine": "default"}),
        201,
    )
    ok(api.put("/faces/3201", json={"name": "3201 工作面", "models": ["roof-fall"], "factors": ROW}))
    reading = {"sensor": "P1", "factor": "gas_pressure", "value": 0.9, "time": now, "status": "ok"}
    ok(api.post("/faces/3201/readings", json={"readings": [reading]}))
    alert = ok(api.get("/alerts"))["items"][0]
    ok(api.post(f"/alerts/{alert['id']}/acknowledge", json={"action": "撤人"}))
    deliveries = f"/webhooks/{hook['id']}/deliveries"
    wait_for(lambda: all(one["delivered_at"] for one in ok(api.get(deliveries))["items"]))
    # The live reading stays in its batch, and imported ones go straight into a block.
    table = "时间,P1\n2026-03-01 08:00:00,0.31\n2026-03-01 08:00:30.5,故障\n".encode()
    assert ok(api.post("/faces/3201/readings/import", files={"file": ("history.csv", table)}))["stored"] == 2
    ok(api.put("/faces/2105", json={"models": ["gas-emission"]}))
    ok(api.post("/faces/2105/days", json={"day": "2026-03-01", "daily_output": 2300}))
    ok(api.post("/faces/3201/rounds", json=a_round()), 201)
    about = [f"/faces/3201/{part}" for part in ("rounds", "readings", "assessments", "changes")]
    return [*about, "/alerts/events", deliveries]


def follow_a_folder(service):
    """In a mine of its own, as its place goes stale. One record is refused, and one waits."""
    ok(service.api.put("/mines/west", json={}))
    files, folder = Files("140000000002"), service.folder / "ftp"
    undefined = ["P1", *files.value(0.3)[1:]]
    folder.mkdir()
    put_in(folder, files.file("CDDY", [files.definition(high=0.8)]))
    put_in(folder, files.file("CDSS", [files.value(0.3), files.value("", local="2"), undefined]))
    follower = service.spawn("follow", folder, "--mine", "west")
    try:
        wait_for(lambda: len(ok(service.api.get("/mines/west/exchange"))["types"]) == 2)
    finally:
        kill_tree(follower)
    retired = ok(service.api.get("/mines/west/points"))["items"][-1]
    ok(service.api.delete(f"/faces/{retired['face']}/sensors", params={"sensor": retired["sensor"]}), 204)
    return [f"/mines/west/{part}" for part in ("exchange", "exchange/refusals", "points")]


def try_to_forecast(service):
    """A sensor that never moves, so that the version is refused and small."""
    api, face = service.api, "/faces/2105"
    ok(api.put("/mines/east/forecast-budget", json={"false_alerts_per_day": 12}))
    ok(api.put(face, json={"mine": "east", "sensors": {"T1": {"factor": "methane"}}}))
    lines = [f"2026-03-01 {minute // 60:02}:{minute % 60:02},0.3" for minute in range(0, 480, 2)]
    ok(api.post(f"{face}/readings/import", files={"file": ("t.csv", "\n".join(["time,T1", *lines]))}))
    wait_for(lambda: not ok(api.get(f"{face}/forecast"))["rebuild_pending"])
    return ["/mines/east/forecast-budget", f"{face}/forecast/versions"]


def fill(service, receiver):
    """Something in every table, by the API. Returns what must still be shown, however much later."""
    api, model = service.api, service.define(id="roof-fall", mine="default", title_zh="冒顶")
    rows = [",".join(map(str, [*case["features"].values(), case["outcome"]])) for case in cases(16)]
    ledger = "\n".join(["埋深,span,fault,fall", *rows]).encode()
    ok(api.post(f"{model}/samples/import", files={"file": ("generated.csv", ledger)}))
    service.add(
        model, [cases(1, seed=1)[0] | {"external_id": "台账-1", "observed_at": "2026-03-01T08:30:00"}]
    )
    service.settled(model)
    single = service.predict(model)
    ok(api.post(f"/predictions/{single['id']}/outcome", json={"outcome": "yes"}))
    ok(api.delete(f"{model}/samples/1"))
    service.settled(model)
    ok(api.put("/mines/east", json={"name": "东矿", "code": "140000000001", "grade": "high"}))
    key, revoked = (ok(api.post("/keys", json={"name": name, "role": "monitor"}), 201) for name in "ab")
    ok(api.delete(f"/keys/{revoked['id']}"))
    ok(
        api.post(f"{service.url}/console/session", json={"key": key["key"]}, headers={"X-CSRF-Token": "1"}),
        204,
    )
    # Long enough to be stored compressed.
    batch = ok(api.post(f"{model}/predict/batch", json={"rows": [ROW] * 40}))["predictions"]
    ok(api.post(f"/predictions/{batch[0]['id']}/outcome", json={"outcome": "no", "treated": True}))
    paths = [
        f"{model}/samples?limit=2",
        f"{model}/versions",
        "/keys",
        "/mines/east",
        *watch_a_face(service, receiver),
        *follow_a_folder(service),
        *try_to_forecast(service),
    ]
    paths += [f"/predictions/{one['id']}" for one in (single, batch[-1])]
    return {
        "model": model,
        "key": key["key"],
        "revoked_key": revoked["key"],
        "answers": {path: ok(api.get(path)) for path in paths},
    }


def store(service, expected):
    folder, settings = FOLDER / latest_format(), settings_of(service)
    folder.mkdir(exist_ok=True)
    execute(settings, metadata.tables["artifacts"].delete())
    expected["rows"] = take(settings, folder / "backup.gz", overwrite=True)
    (folder / "backup.gz").chmod(0o644)
    assert all(expected["rows"].values()), f"fill() must put a row in every table: {expected['rows']}"
    (folder / "expected.json").write_text(json.dumps(expected, ensure_ascii=False) + "\n", "utf-8")
    for name in SQLITE_FILES:
        with closing(sqlite3.connect(service.data_dir / f"{name}.db")) as connection:
            (folder / f"{name}.sql.gz").write_bytes(gzip.compress("\n".join(connection.iterdump()).encode()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        service = Service(scratch)
        try:
            expected = fill(service.start(), receiver)
        finally:
            service.kill()
            receiver.shutdown()
        store(service, expected)
