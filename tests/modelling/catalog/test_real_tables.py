"""The whole loop on real cases."""

import csv

import pytest

from tests.datasets import dataset
from tests.service import ok

pytestmark = pytest.mark.parametrize("database_kind", ["sqlite"], indirect=True)


def upload(service, model, name):
    return ok(service.api.post(f"{model}/samples/import", files={"file": dataset(name).read_bytes()}))


def test_the_built_ins_learn_from_ledgers_as_their_owners_saved_them(own_service):
    dataset("as-saved")
    service, model = own_service.start(), "/models/outburst-risk"
    assert upload(service, model, "as-saved/outburst_gbk.csv")["accepted"] == 22
    assert upload(service, "/models/gas-emission", "gas_emission_qianjiaying.csv")["accepted"] == 18
    assert service.settled(model)["active_version"] == 1
    weights = ok(service.api.get(f"{model}/versions/1"))["report"]["papers"]["weighted_bayes"]["weights"]
    assert list(weights.values()) == pytest.approx([0.249, 0.173, 0.258, 0.152, 0.168], abs=0.0005)

    benign = {"gas_pressure": 0.3, "diffusion_velocity": 3, "structure": 0, "firmness": 1.2, "depth": 300}
    answer = service.predict(model, benign)
    assert max(answer["probabilities"], key=answer["probabilities"].get) == "none"
    assert answer["warning"] in ("none", "blue")

    stored = ok(service.api.get(f"{model}/samples"))["items"]
    for share in (1.001, 0.999):
        copies = [
            {
                "features": {
                    k: min(v * share, 5) if k == "structure" else v * share
                    for k, v in one["features"].items()
                },
                "outcome": one["outcome"],
            }
            for one in stored
        ]
        assert service.add(model, copies)["redundant"] == 22
    assert not ok(service.api.get(model))["rebuild_pending"]
    assert service.add(model, [{"features": stored[4]["features"], "outcome": "large"}])["accepted"] == 1
    assert service.settled(model)["active_version"] == 2

    service.settled("/models/gas-emission")
    face = {
        "depth": 450,
        "seam_thickness": 2.2,
        "gas_content": 2.4,
        "daily_advance": 4.3,
        "daily_output": 1990,
    }
    assert 3 < service.predict("/models/gas-emission", face)["value"] < 5


def test_seismic_bumps_import_into_a_model_defined_over_http(service):
    with dataset("seismic_bumps.csv").open() as file:
        rows = list(csv.DictReader(file))
    words = {name: sorted({row[name] for row in rows}) for name, value in rows[0].items() if value.isalpha()}
    names = list(rows[0])[:-1]
    model = service.define(
        features=[
            {"name": n, "type": "category", "categories": words[n]} if n in words else {"name": n}
            for n in names
        ],
        target={"name": "hazardous", "type": "levels", "levels": ["0", "1"], "safe": "0"},
        methods=[{"name": "boundary_ensemble"}],
    )
    assert upload(service, model, "seismic_bumps.csv")["accepted"] == 2584
    assert service.settled(model)["status"] == "ready"
    row = {name: rows[0][name] if name in words else float(rows[0][name]) for name in names}
    assert 0 < service.predict(model, row)["hazard"] < 0.5
