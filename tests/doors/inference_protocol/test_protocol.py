"""The protocol as NVIDIA's own client speaks it, and as plain JSON."""

import gzip
import json
import random
import struct

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.service import ADMIN_KEY, ROW, cases, ok

JSON_LENGTH = "Inference-Header-Content-Length"
MATRIX = [[520, 5, 1], [250, 4, 0], [880, 8, 1]]
ROWS = [{"depth": depth, "span": span, "fault": bool(fault)} for depth, span, fault in MATRIX]
GOOD = {"name": "features", "shape": [1, 3], "datatype": "FP64", "data": [520, 5, 1]}


@pytest.fixture
def client(service):
    with triton.InferenceServerClient(f"127.0.0.1:{service.port}") as connected:
        yield connected


@pytest.fixture
def name(trained_model):
    return trained_model.removeprefix("/models/")


@pytest.fixture(scope="session")
def numeric(service):
    """A numeric model with a category and an optional feature, and two versions."""
    features = [
        {"name": "depth"},
        {"name": "roof", "type": "category", "categories": ["砂岩", "mudstone"]},
        {"name": "span", "optional": True},
    ]
    samples = []
    for case in cases(40):
        row = case["features"]
        row["roof"] = "mudstone" if row.pop("fault") else "砂岩"
        sag = row["depth"] / 100 + row["span"] + 5 * (row["roof"] == "mudstone")
        samples.append({"features": row, "outcome": sag})
    target = {"name": "sag", "type": "number"}
    model = service.trained(samples, features=features, target=target, methods=[{"name": "linear"}])
    ok(service.api.post(f"{model}/rebuild"), 202)
    assert service.settled(model)["active_version"] == 2
    return model.removeprefix("/models/")


def key():
    """New for each call, as the client writes its own headers into it."""
    return {"Authorization": f"Bearer {ADMIN_KEY}"}


def tensor(name, values, dtype=np.float64, binary=True):
    array = np.array(values, dtype)
    made = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    return made.set_data_from_numpy(array, binary_data=binary)


def texts(result, name):
    return [text.decode() for text in result.as_numpy(name)]


def over_http(service, name, rows, **params):
    sent = service.api.post(f"/models/{name}/predict/batch", json={"rows": rows}, params=params)
    return ok(sent)["predictions"]


def post(service, name, **request):
    return service.api.post(f"{service.url}/v2/models/{name}/infer", **request)


def recorded(service, name):
    return ok(service.api.get("/predictions", params={"model": name, "limit": 1}))["total"]


def test_the_server_describes_itself_without_a_key_and_models_need_one(service, client, name):
    assert client.is_server_live() and client.is_server_ready()
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    anyone = service.client(None)
    assert ok(anyone.get(f"{service.url}/v2/"))["name"] == "seamwatch"
    assert ok(anyone.get(f"{service.url}/v2/health/ready")) == {"live": True, "ready": True}
    assert not client.is_model_ready(name)
    with pytest.raises(InferenceServerException, match=r"\[401\] Send a valid key"):
        client.infer(name, [tensor("features", MATRIX)])


def test_metadata_gives_the_order_and_matches_the_answer(client, name, numeric):
    about = client.get_model_metadata(name, headers=key())
    assert about["inputs"] == [{"name": "features", "datatype": "FP64", "shape": [-1, 3]}]
    assert [feature["name"] for feature in about["features"]] == ["depth", "span", "fault"]
    assert about["levels"] == ["no", "yes"]
    assert "gas_pressure" in [factor["name"] for factor in about["check_factors"]]
    for model in (name, numeric):
        answered = client.infer(model, [tensor("features", [[520, 1, 1]])], headers=key()).get_response()
        assert client.get_model_metadata(model, headers=key())["outputs"] == [
            {"name": one["name"], "datatype": one["datatype"], "shape": [-1, *one["shape"][1:]]}
            for one in answered["outputs"]
        ]


@pytest.mark.parametrize("binary", [True, False])
def test_every_datatype_gives_the_answer_of_the_http_api(service, client, name, binary):
    expected = over_http(service, name, ROWS)
    numbers = [
        np.float16,
        np.float32,
        np.float64,
        np.int16,
        np.int32,
        np.int64,
        np.uint16,
        np.uint32,
        np.uint64,
    ]
    requests = [[tensor("features", MATRIX, dtype, binary)] for dtype in numbers]
    requests.append([tensor("features", [list(row.values()) for row in ROWS], object, binary)])
    requests += [
        [  # in another order than the definition's, and in both shapes
            tensor("fault", [1, 0, 1], flag, binary),
            tensor("span", [[5], [4], [8]], np.int8, not binary),
            tensor("depth", [520, 250, 880], np.float32, binary),
        ]
        for flag in (bool, np.uint8)
    ]
    for inputs in requests:
        result = client.infer(name, inputs, headers=key())
        assert result.as_numpy("probabilities").tolist() == [[*e["probabilities"].values()] for e in expected]
        assert result.as_numpy("alarm").tolist() == [one["alarm"] for one in expected]
        for field in ("label", "warning"):
            assert texts(result, field) == [one[field] for one in expected]


def test_plain_json_is_answered_in_json_and_recorded_under_the_key(service, name):
    made = ok(service.api.post("/keys", json={"name": f"scada-{name}", "role": "monitor"}), 201)
    body = {"id": "42", "model_name": name, "inputs": [GOOD | {"shape": [3, 3], "data": MATRIX}]}
    answer = ok(service.client(made["key"]).post(f"{service.url}/v2/models/{name}/infer", json=body))
    assert (answer["id"], answer["model_name"], answer["model_version"]) == ("42", name, "1")
    outputs = {one["name"]: one["data"] for one in answer["outputs"]}
    for place, row in enumerate(ROWS):
        stored = ok(service.api.get(f"/predictions/{outputs['id'][place]}"))
        assert (stored["features"], stored["caller"]) == (row, made["name"])
        assert [*stored["probabilities"].values()] == outputs["probabilities"][2 * place : 2 * place + 2]


def test_requested_outputs_method_and_compression(service, client, name):
    outputs = [
        triton.InferRequestedOutput("warning", binary_data=False),
        triton.InferRequestedOutput("hazard"),
    ]
    for method, packing in (("linear", "gzip"), ("weighted_bayes", "deflate")):
        result = client.infer(
            name,
            [tensor("features", MATRIX)],
            outputs=outputs,
            parameters={"method": method},
            request_compression_algorithm=packing,
            headers=key(),
        )
        expected = over_http(service, name, ROWS, method=method)
        warning, _ = result.get_response()["outputs"]
        assert warning["data"] == [one["warning"] for one in expected]
        assert result.as_numpy("hazard").tolist() == [one["hazard"] for one in expected]


def test_categories_gaps_and_versions(service, client, numeric):
    rows = [{"depth": 500, "roof": "砂岩", "span": 5}, {"depth": 500, "roof": "mudstone"}]
    expected = over_http(service, numeric, rows, version=1)
    for inputs in (
        [tensor("features", [[500, 0, 5], [500, 1, np.nan]], np.float32)],
        [tensor("features", [[500, 0, 5], [500, 1, np.nan]], binary=False)],
        [tensor("features", [[500, "砂岩", 5], [500, "mudstone", ""]], object)],
        [
            tensor("depth", [500, 500]),
            tensor("roof", ["砂岩", "mudstone"], object),
            tensor("span", [5, None]),
        ],
    ):
        result = client.infer(numeric, inputs, model_version="1", headers=key())
        assert result.get_response()["model_version"] == "1"
        assert result.as_numpy("value").tolist() == [one["value"] for one in expected]
        assert result.as_numpy("interval").tolist() == [one["interval"] for one in expected]
        assert ["imputed" in flags.split(",") for flags in texts(result, "flags")] == [False, True]
    assert client.get_model_metadata(numeric, "1", headers=key())["versions"] == ["1", "2"]
    assert [client.is_model_ready(numeric, one, headers=key()) for one in ("", "1", "3")] == [
        True,
        True,
        False,
    ]
    for code in (2, -1, 0.5):
        with pytest.raises(InferenceServerException, match="row 0, roof"):
            client.infer(numeric, [tensor("features", [[500, code, 5]])], headers=key())


@pytest.mark.parametrize("binary", [True, False])
def test_float32_gets_the_statutory_verdict_of_the_figures_as_written(service, client, name, binary):
    factors = [
        {"gas_pressure": 0.74},
        {"gas_pressure": 0.739999},
        {"gas_pressure": 0.58, "firmness": 0.3},
        *({"aquifer_pressure": round(0.06 * m, 2), "aquiclude_thickness": m} for m in range(1, 100)),
        {"aquifer_pressure": 4.80001, "aquiclude_thickness": 80},
    ]
    assert float(np.float32(4.8)) / 80 > 0.06 and float(np.float32(0.58)) < 0.58  # what widening would do
    inputs = [tensor("features", [MATRIX[0]] * len(factors))] + [
        tensor(factor, [row.get(factor) for row in factors], np.float32, binary)
        for factor in ("gas_pressure", "firmness", "aquifer_pressure", "aquiclude_thickness")
    ]
    checks = list(map(json.loads, texts(client.infer(name, inputs, headers=key()), "checks")))
    assert checks == [one["checks"] for one in over_http(service, name, [ROW | row for row in factors])]
    assert [each[0]["exceeded"] for each in checks] == [True, False, False, *[False] * 99, True]


def test_the_largest_batch_keeps_its_order(service, client, name):
    result = client.infer(name, [tensor("features", [*MATRIX * 3333, MATRIX[0]], np.float32)], headers=key())
    hazards = [one["hazard"] for one in over_http(service, name, ROWS)]
    assert result.as_numpy("hazard").tolist() == pytest.approx([*hazards * 3333, hazards[0]])
    assert len(set(texts(result, "id"))) == 10_000


def test_an_untrained_model_is_not_ready_and_still_gives_the_checks(service, client):
    assert not client.is_model_ready("outburst-risk", headers=key())
    assert client.get_model_metadata("outburst-risk", headers=key())["versions"] == []
    documented = ok(service.api.get(f"{service.url}/openapi.json"))["paths"]["/v2/models/{id}/infer"]["post"]
    example = documented["requestBody"]["content"]["application/json"]["example"]
    refusal = ok(post(service, "outburst-risk", json=example), 409)
    assert "needs at least" in refusal["error"] and refusal["checks"][0]["exceeded"]
    assert "no model" in ok(post(service, "absent", json=example), 404)["error"]


def as_json(*inputs, **more):
    return {"content": json.dumps({"inputs": inputs, **more})}


def as_bytes(raw, size=None, length=None, **changes):
    sized = {"data": None, "parameters": {"binary_data_size": len(raw) if size is None else size}}
    head = json.dumps({"inputs": [GOOD | sized | changes]}).encode()
    return {"content": head + raw, "headers": {JSON_LENGTH: str(len(head) if length is None else length)}}


def test_bad_requests_are_refused_clearly_and_record_nothing(service, name):
    three, text = struct.pack("<3d", 520, 5, 1), b"\1\0\0\0001"
    column = {"name": "gas_pressure", "shape": [1], "datatype": "FP64", "data": [1]}
    before = recorded(service, name)
    for request, said in [
        ({"content": b"\xff"}, "Invalid JSON"),
        (as_json(), "inputs"),
        (as_json(GOOD | {"shape": [3]}), "should be [rows, 3]: depth, span, fault"),
        (as_json(GOOD | {"shape": [3, 1]}), "should be [rows, 3]"),
        (as_json(GOOD | {"shape": [1, 3, 1]}), "shape"),
        (as_json(GOOD | {"shape": [-1, 3]}), "shape"),
        (as_json(GOOD | {"shape": [0, 3], "data": []}), "1 to 10,000 rows"),
        (as_json(GOOD | {"shape": [10_001, 3]}), "1 to 10,000 rows"),
        (as_json(GOOD | {"shape": [2, 3]}), "the 6 FP64 values"),
        (as_json(GOOD | {"shape": [2, 3], "data": [[1, 2], [3, 4, 1, 1]]}), "the 6 FP64 values"),
        (as_json(GOOD | {"datatype": "BF16"}), "datatype"),
        (as_json(GOOD | {"data": ["520", 5, 1]}), "no FP64"),
        (as_json(GOOD | {"data": [True, 5, 1]}), "no FP64"),
        (as_json(GOOD | {"data": [10**400, 5, 1]}), "no FP64"),
        (as_json(GOOD | {"datatype": "INT8"}), "no INT8"),
        (as_json(GOOD | {"datatype": "INT32", "data": [520.5, 5, 1]}), "no INT32"),
        (as_json(GOOD | {"datatype": "FP16", "data": [520, 1e6, 1]}), "no FP16"),
        (as_json(GOOD | {"datatype": "BOOL", "data": [True] * 3}), "row 0, depth"),
        (as_json(GOOD | {"datatype": "BYTES", "data": ["deep", "5", "1"]}), "row 0, depth"),
        (as_json(GOOD | {"data": [None, 5, 1]}), "row 0, depth: Field required"),
        (as_json(GOOD | {"data": [520, 5, float("nan")]}), "row 0, fault: Field required"),
        (as_json(GOOD | {"data": [520, 5, 0.5]}), "row 0, fault"),
        (as_json(GOOD | {"shape": [2, 3], "data": [520, 5, 1, -1, 5, 1]}), "row 1, depth"),
        (as_json(GOOD | {"data": None}), "either `data` or"),
        (as_json(GOOD, column | {"datatype": "FP32", "data": [float("inf")]}), "row 0, gas_pressure"),
        (as_json(GOOD, column | {"name": "gas_presure"}), "gas_presure: Unknown input"),
        (as_json(GOOD, column | {"name": "depth"}), "depth: It is given twice"),
        (as_json(GOOD, column | {"shape": [2], "data": [1, 1]}), "It has 2 rows"),
        (as_json(GOOD, column | {"shape": [1, 0], "data": []}), "should be [rows]"),
        (as_json(GOOD, outputs=[{"name": "value"}]), "Unknown output"),
        (as_json(GOOD, outputs=[{"name": "label", "parameters": {"classification": 2}}]), "classification"),
        (as_json(GOOD, parameters={"method": "absent"}), "Version 1 serves"),
        (as_json(GOOD) | {"headers": {"Content-Encoding": "gzip"}}, "not whole gzip"),
        (as_bytes(three[:-1]), "the 3 FP64 values"),
        (as_bytes(three, size=16), "declare 16 bytes, but 24 follow"),
        (as_bytes(three, length=10**30), "The body has only"),
        (as_bytes(three, length="many"), JSON_LENGTH),
        (as_bytes(three, data=[520, 5, 1]), "either `data` or"),
        (as_bytes(text * 2, datatype="BYTES"), "the 3 BYTES values"),
        (as_bytes(text * 4, datatype="BYTES"), "the 3 BYTES values"),
        (as_bytes(text * 2 + b"\xff" * 4, datatype="BYTES"), "the 3 BYTES values"),
        (as_bytes(text * 2 + b"\1\0\0\0\xff", datatype="BYTES"), "UTF-8"),
    ]:
        assert said in ok(post(service, name, **request), 422)["error"]
    packed = {"content": gzip.compress(b" " * 17 * 2**20, 1), "headers": {"Content-Encoding": "gzip"}}
    assert "16 MB" in ok(post(service, name, **packed), 413)["error"]
    assert recorded(service, name) == before


def test_no_mixture_of_odd_tensors_fails_the_service(service, name):
    rng, statuses = random.Random(0), set()
    cells = [0, 1, 5, 1, 0, 1, -1, 0.5, 1e308, 2**64, True, None, "1", "", "nan", [], [1], {}]
    for _ in range(300):
        datatype = rng.choice(["BOOL", "UINT8", "INT64", "FP16", "FP32", "FP64", "BYTES"])
        changes = {"datatype": datatype, "shape": rng.choice([[1, 3]] * 6 + [[3], [1], [2, 3]])}
        if rng.random() < 0.5:
            request = as_json(GOOD | changes | {"data": rng.choices(cells, k=3)})
        else:
            request = as_bytes(rng.randbytes(rng.choice([0, 3, 6, 12, 24])), **changes)
        statuses.add(post(service, name, **request).status_code)
    assert statuses == {200, 422}
