import json
import re
import socket

import psutil
import pytest

from tests.service import ADMIN_KEY, ROW, ok, wait_for


@pytest.mark.parametrize("path", ["predict", "predict/batch", "samples", "samples/import"])
def test_an_oversized_body_is_refused_before_it_is_sent(service, trained_model, path):
    with socket.create_connection(("127.0.0.1", service.port), 30) as connection:
        headers = f"Host: x\r\nAuthorization: Bearer {ADMIN_KEY}\r\nContent-Length: 100000000"
        connection.sendall(f"POST /api/v1{trained_model}/{path} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        assert connection.recv(4096).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("path", ["/models/outburst-risk/predict", "/checks", "/models"])
def test_a_body_of_undeclared_size_is_cut_off_too(service, path):
    assert ok(service.api.post(path, content=(b" " * 2**16 for _ in range(20))), 413)["code"] == "too_large"


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "/nowhere", None, 404),
        ("GET", "/models/outburst-risk/predict", None, 405),
        ("GET", "/models/%00", None, 422),
        ("GET", "/models/outburst-risk/versions/99999999999999999999", None, 422),
        ("GET", "/models?limit=1001", None, 422),
        ("POST", "/models", '{"id": NaN, "\\ud800": 1e999}', 422),
        ("POST", "/keys", "{", 422),
    ],
)
def test_every_error_is_problem_details(service, method, path, body, status):
    response = service.api.request(method, path, content=body)
    assert response.headers["content-type"] == "application/problem+json"
    assert ok(response, status).keys() >= {"type", "title", "status", "code", "detail", "detail_zh"}


def test_json_sent_as_a_form_is_told_so(service):
    response = service.api.post(
        "/keys", content="{}", headers={"Content-Type": "application/x-www-form-urlencoded"}
    )
    assert "Content-Type" in ok(response, 422)["detail"]


def test_the_log_line_carries_the_request_id(service):
    assert service.api.get("/me", headers={"X-Request-Id": "trace-7"}).headers["x-request-id"] == "trace-7"
    line = wait_for(lambda: re.search(r".*trace-7.*", service.log.read_text()))
    assert (
        json.loads(line[0]).items() >= {"request_id": "trace-7", "path": "/api/v1/me", "status": 200}.items()
    )


def test_each_model_has_its_own_operations_and_their_examples_succeed(service):
    model = service.trained()
    paths = ok(service.api.get(f"{service.url}/openapi.json"))["paths"]
    for tail in ("predict", "predict/batch", "explain", "samples"):
        body = paths[f"/api/v1{model}/{tail}"]["post"]["requestBody"]["content"]["application/json"]
        ok(service.api.post(f"{model}/{tail}", json=body["example"]))
    schema = paths["/api/v1/models/outburst-risk/predict"]["post"]["requestBody"]["content"][
        "application/json"
    ]
    pressure = schema["schema"]["properties"]["features"]["properties"]["gas_pressure"]
    assert pressure.items() >= {"minimum": 0, "maximum": 20, "x-unit": "MPa"}.items()
    assert paths[f"/api/v1{model}/predict"]["post"]["responses"].keys() >= {"401", "409", "413", "422", "503"}


def test_the_api_process_does_without_scikit_learn(service, trained_model):
    ok(service.api.post(f"{trained_model}/explain", json={"features": ROW}))
    mapped = [region.path for region in psutil.Process(service.process.pid).memory_maps()]
    assert any("numpy" in path for path in mapped)
    assert not any("sklearn" in path for path in mapped)
