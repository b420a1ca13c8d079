"""The generated table that every server learns, and the servers themselves."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from functools import cache
from itertools import count, islice
from pathlib import Path
from typing import Any

import httpx
import joblib
import numpy as np
import psycopg
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB

from app.doors.demo.cases import generate
from app.modelling.catalog.built_ins import built_ins
from benchmarks.serving.load import on_server_core
from tests.service import ROOT, free_port, kill_tree, wait_for

INTENSITY = next(definition for definition in built_ins() if definition.id == "outburst-intensity")
NAMES, LEVELS = [feature.name for feature in INTENSITY.features], INTENSITY.target.levels
MLSERVER = ROOT / ".venv-mlserver/bin/mlserver"


def generated(model: str, size: int, seed: int) -> list[dict[str, Any]]:
    cases = (case for part in count(1000 * seed) for case in generate(model, part))
    return [{"features": features, "outcome": outcome} for features, outcome in islice(cases, size)]


def nine_numbers(size: int, seed: int) -> list[dict[str, Any]]:
    """Outburst intensity with its one category as a number. Four statutory checks apply to these factors."""
    samples = generated(INTENSITY.id, size, seed)
    for sample in samples:
        for feature in INTENSITY.features:
            value = sample["features"].pop(feature.name)
            sample["features"][feature.name] = (
                feature.categories.index(value) if feature.categories else value
            )
    return samples


def definition(method: str) -> dict[str, Any]:
    features = [{"name": f.name, "min": f.min, "max": f.max, "danger": f.danger} for f in INTENSITY.features]
    return {"features": features, "target": INTENSITY.target.model_dump(), "methods": [{"name": method}]}


TRAINING = nine_numbers(400, seed=1)
ROWS = [sample["features"] for sample in nine_numbers(10_000, seed=2)]


def matrix(rows: list[dict[str, Any]]) -> Any:
    return np.array([[row[name] for name in NAMES] for row in rows], dtype=np.float32)


@cache
def peer_models() -> dict[str, Any]:
    X, y = matrix([sample["features"] for sample in TRAINING]), [LEVELS.index(s["outcome"]) for s in TRAINING]
    forest = RandomForestClassifier(500, max_features=4, random_state=0)
    return {"forest": forest.fit(X, y), "bayes": GaussianNB().fit(X, y)}


class Rival:
    """A server other than ours."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = httpx.Client(trust_env=False, timeout=60)
        folder.mkdir(exist_ok=True)

    def _start(self, command: list[Any], path: str, body: Any, **environment: str) -> None:
        with on_server_core(), (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                command, env=os.environ | environment, cwd=ROOT, stdout=log, stderr=log
            )

        def answers() -> bool:
            assert self.process.poll() is None, (self.folder / "log").read_text()
            with suppress(httpx.TransportError):
                return self.client.post(self.url + path, json=body).is_success
            return False

        wait_for(answers)

    def stop(self) -> None:
        kill_tree(self.process)


class Peer(Rival):
    def __init__(self, folder: Path, postgres: str | None) -> None:
        super().__init__(folder)
        self.postgres = postgres or ""

    def start(self) -> None:
        (self.folder / "columns.json").write_text(json.dumps([NAMES, LEVELS]))
        for name, model in peer_models().items():
            graph = to_onnx(model, matrix(ROWS[:1]), options={"zipmap": False})
            (self.folder / f"{name}.onnx").write_bytes(graph.SerializeToString())
        command = [sys.executable, "-m", "uvicorn", "benchmarks.serving.peer:app", "--no-access-log"]
        body = {"features": ROWS[0]}
        where = {"PEER_FOLDER": str(self.folder), "PEER_POSTGRES": self.postgres}
        self._start([*command, "--port", str(self.port)], "/forest/predict", body, **where)

    def recorded(self) -> int:
        database = (
            psycopg.connect(self.postgres) if self.postgres else sqlite3.connect(self.folder / "peer.db")
        )
        with closing(database):
            return int(database.execute("SELECT sum(rows) FROM peer_predictions").fetchone()[0])


def tensor(rows: list[dict[str, Any]]) -> dict[str, Any]:
    data = [row[name] for row in rows for name in NAMES]
    return {
        "inputs": [{"name": "features", "shape": [len(rows), len(NAMES)], "datatype": "FP64", "data": data}]
    }


class MLServer(Rival):
    PATH = "/v2/models/forest/infer"

    def configure(self, batching: bool) -> None:
        joblib.dump(peer_models()["forest"], self.folder / "model.joblib")
        ports = {
            "http_port": self.port,
            "grpc_port": free_port(),
            "metrics_port": free_port(),
            "host": "127.0.0.1",
        }
        scratch = {name: str(self.folder / name) for name in ("metrics_dir", "environments_dir")}
        tuned = {"parallel_workers": 0, "debug": False} if batching else {}
        (self.folder / "settings.json").write_text(json.dumps(ports | scratch | tuned))
        model = {"name": "forest", "implementation": "mlserver_sklearn.SKLearnModel"}
        batches = {"max_batch_size": 32, "max_batch_time": 0.005} if batching else {}
        (self.folder / "model-settings.json").write_text(json.dumps(model | batches))

    def start(self) -> None:
        self._start([MLSERVER, "start", self.folder], self.PATH, tensor(ROWS[:1]))
