import json
import platform
import re
import shlex
import subprocess

import pytest

from app.doors.demo.seed import curl_line
from tests.service import Service, ok, wait_for


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    # It must never touch the configured database, so that one does not exist.
    nowhere = "postgresql://nobody@127.0.0.1:1/none"
    demo = Service(tmp_path_factory.mktemp("demo"), nowhere, arguments=("demo",), admin_key=None)
    try:
        demo.start()
        wait_for(lambda: "curl" in demo.log.read_text(), 240, "the demo's four models")
        yield demo
    finally:
        demo.kill()


def test_the_printed_curl_line_returns_a_prediction(demo):
    printed = demo.log.read_text()
    assert f"{demo.url}/docs" in printed
    answer = json.loads(subprocess.check_output(re.search(r"curl .*", printed)[0], shell=True))
    assert "demo_data" in answer["flags"]


@pytest.mark.parametrize("keyed", [False, True])
def test_cmd_exe_reads_the_curl_line_as_sh_does(monkeypatch, keyed):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    line = curl_line("http://127.0.0.1:8000", keyed)
    assert subprocess.list2cmdline(shlex.split(line)) == line, "it is quoted by the rules of Windows"
    assert ("%SEAMWATCH_ADMIN_KEY%" in line) == keyed
    # To cmd.exe an escaped quote ends the quoting, so its own signs may stand nowhere.
    assert not re.search(r"[&|<>^%!$'\n]", line.replace("%SEAMWATCH_ADMIN_KEY%", ""))


def test_every_method_of_every_built_in_answers_its_example_without_a_key(demo):
    api = demo.client(None)
    paths = ok(api.get(f"{demo.url}/openapi.json"))["paths"]
    for model in ok(api.get("/models"))["items"]:
        path = f"/models/{model['id']}"
        example = paths[f"/api/v1{path}/predict"]["post"]["requestBody"]["content"]["application/json"][
            "example"
        ]
        for method in model["methods"]:
            answer = ok(api.post(f"{path}/predict", json=example, params={"method": method["name"]}))
            assert (answer["method"], "demo_data" in answer["flags"]) == (method["name"], True)
            why = ok(api.post(f"{path}/explain", json=example, params={"method": method["name"]}))
            assert why["contributions"].keys() == example["features"].keys()


@pytest.mark.parametrize("headers", [{"Origin": "http://elsewhere.test"}, {"Host": "elsewhere.test"}])
def test_another_sites_page_cannot_use_the_open_demo(demo, headers):
    assert demo.client(None).get("/keys", headers=headers).status_code == 401


def test_serve_refuses_generated_data(demo):
    service = Service(demo.folder / "other", data_dir=demo.data_dir / "demo")
    result = service.command("serve", "--port", service.port)
    assert (result.returncode, "never mix" in result.stderr) == (1, True)
