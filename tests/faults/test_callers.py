"""One caller's mistake or bulk, which must cost the others nothing."""

import io
import json
import resource
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

import psutil
import pytest
import xlsxwriter

from app.doors.startup import prepare
from app.platform.database import Database
from app.platform.processes import CHILDREN, raise_open_files
from app.platform.settings import Settings
from app.platform.staging import write_staged
from app.platform.tables import installation
from tests.monitoring.faces.mine import Face
from tests.service import ADMIN_KEY, ROOT, cases, ok, wait_for


def ledger(samples, header="depth,span,fault,fall"):
    lines = (",".join(map(str, [*one["features"].values(), one["outcome"]])) for one in samples)
    return "\n".join([header, *lines]).encode()


def peak_megabytes(process):
    with Path(f"/proc/{process.pid}/status").open() as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


def test_a_tiny_workbook_with_a_stray_cell_costs_the_api_no_memory_and_holds_up_nobody(service):
    model, face = service.define(), Face(service)
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["depth", "span", "fault", "fall"])
        sheet.write_row(1, 0, [500, 5, True, "no"])
        sheet.write("SF19999", 1)

    def upload():
        return service.api.post(f"{model}/samples/import", files={"file": ("a.xlsx", file.getvalue())})

    def readers():
        """The API's children for heavy work, known by their priority."""
        api = psutil.Process(service.process.pid)
        return [one for one in api.children() if one.nice() > api.nice()]

    assert face.warning_after(0.1) == "none"
    before = peak_megabytes(service.process)
    with ThreadPoolExecutor(4) as callers, ExitStack() as frozen:
        uploads = [callers.submit(upload) for _ in range(4)]
        wait_for(lambda: len(readers()) == CHILDREN, what="the children")
        for child in readers():  # so that the reading surely comes while the workbooks are unread
            child.suspend()
            frozen.callback(child.resume)
        assert face.warning_after(0.9) == "orange"
        assert not all(one.done() for one in uploads)
    assert {ok(one.result(), 422)["errors"][0]["row"] for one in uploads} == {19999}
    assert peak_megabytes(service.process) - before < 100


def serve_with_open_files(service, soft_limit, hard_limit):
    command = [sys.executable, "-m", "app", "serve", "--no-worker", "--port", str(service.port)]
    with service.log.open("ab") as log:
        service.process = subprocess.Popen(
            command,
            env=service.environment,
            cwd=ROOT,
            stdout=log,
            stderr=log,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft_limit, hard_limit)),
        )
    wait_for(service._ready)
    return service


def test_connections_that_are_left_open_give_way_to_a_newcomer(own_service):
    service = serve_with_open_files(own_service, 128, 128)
    with ExitStack() as held:
        for _ in range(150):
            left_open = held.enter_context(closing(HTTPConnection("127.0.0.1", service.port)))
            left_open.request("GET", "/health/live")
            assert b"alive" in left_open.getresponse().read()
    assert "idle ones are being closed" in service.log.read_text("utf-8")


@pytest.mark.parametrize("hard_limit", [1024, 4096])
def test_a_thousand_silent_connections_lock_nobody_out(own_service, hard_limit):
    raise_open_files()
    service = serve_with_open_files(own_service, 1024, hard_limit)
    assert psutil.Process(service.process.pid).rlimit(resource.RLIMIT_NOFILE)[0] == hard_limit
    with ExitStack() as held:
        address = "127.0.0.1", service.port
        silent = [held.enter_context(socket.create_connection(address, 60)) for _ in range(1050)]
        newcomer = service.client(ADMIN_KEY)
        wait_for(lambda: hard_limit > 1024 or "idle ones are being closed" in service.log.read_text("utf-8"))
        ok(newcomer.get("/models"))
        assert ("being closed" in service.log.read_text("utf-8")) == (hard_limit == 1024)
        assert silent[0].recv(1) == b""


def test_a_key_in_the_wrong_place_is_not_logged(service):
    made = ok(service.api.post("/keys", json={"name": "misplaced", "role": "viewer"}), 201)
    keys = made["key"], ADMIN_KEY
    for key in keys:
        service.api.delete(f"/keys/{key}")
        service.client(None).get(f"/models/{key}/versions", headers={"X-Request-Id": key})
    service.api.delete("/keys/another-hosts/admin+key")
    ok(service.api.delete(f"/keys/{made['id']}"))
    wait_for(lambda: f'"/api/v1/keys/{made["id"]}"' in service.log.read_text("utf-8"))
    logged = service.log.read_text("utf-8")
    assert [key for key in (*keys, "admin+key") if key in logged] == []


@pytest.mark.parametrize("depth", [100, 900])
def test_deep_nesting_is_refused(service, depth):
    model = service.define()
    definition = {name: ok(service.api.get(model))[name] for name in ("features", "target")} | {"id": "deep"}
    methods = {"methods": [{"name": "weighted_bayes", "params": {"weights": "DEEP"}}]}
    notes = dict.fromkeys(["sheet", "encoding"]) | {"header_row": 1, "target": "fall"}
    notes |= {"sheets": [], "left_out": [], "decide": [], "skipped": [{"row": "DEEP"}]}
    for method, path, body in [
        ("POST", "/models", definition | methods),
        ("POST", "/models", definition | {"methods": [{"name": "linear"}], "draft": notes}),
        ("PATCH", model, methods),
        ("PUT", "/faces/deep", {"name": "deep", "factors": {"depth": "DEEP"}}),
        ("POST", f"{model}/predict", {"features": {"depth": "DEEP"}}),
    ]:
        text = json.dumps(body).replace('"DEEP"', "[" * depth + "]" * depth)
        refused = service.api.request(
            method, path, content=text, headers={"Content-Type": "application/json"}
        )
        assert ok(refused, 422)["code"] == "invalid_input"


@pytest.mark.parametrize(("encoding", "options"), [("gbk", ["--json"]), ("cp1252", [])])
def test_the_import_command_reports_in_any_encoding(service, tmp_path, encoding, options):
    model, file = service.define(min_samples=100), tmp_path / "台账³𠀀.csv"
    file.write_bytes(ledger(cases(5), "埋深,span,fault,fall"))
    command = [sys.executable, "-m", "app", "import", model.removeprefix("/models/"), file, *options]
    environment = service.environment | {"PYTHONIOENCODING": encoding}
    printed = subprocess.check_output(command, env=environment, cwd=ROOT).decode(encoding)
    assert json.loads(printed)["ledger"] == file.stem if options else "5 accepted" in printed


def test_sqlites_other_writers_go_on_while_rows_are_staged(tmp_path):
    prepare(settings := Settings(data_dir=tmp_path, database_url=None))

    def rows():
        for number in range(6000):
            if number % 2500 == 0:
                with other.write() as connection:
                    connection.execute(installation.insert().values(name=f"other {number}", value="other"))
            yield (f"staged {number}",)

    with closing(Database(settings)) as database, closing(Database(settings)) as other:
        with write_staged(database, installation, ("name",), rows()) as (_, insert):
            insert(value="staged")
        with other.read() as connection:
            values = [row.value for row in connection.execute(installation.select())]
    assert (values.count("staged"), values.count("other")) == (6000, 3)


def test_readings_go_on_during_the_largest_import(full_form, service, database_kind):
    model, face, waits = service.define(min_samples=1_000_000), Face(service), []
    file = {"file": ("large.csv", ledger(cases(200_000)))}
    with ThreadPoolExecutor(1) as engineer:
        imported = engineer.submit(service.api.post, f"{model}/samples/import", files=file)
        while not imported.done():
            started = time.monotonic()
            assert face.warning_after(0.9) == "orange"
            waits.append(time.monotonic() - started)
            time.sleep(0.05)
    assert ok(imported.result())["accepted"] == ok(service.api.get(model))["samples"]["accepted"] > 199_000
    print(f"\n{database_kind}: the slowest of {len(waits)} readings during an import took {max(waits):.2f} s")
