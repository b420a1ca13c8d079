"""A real `seamwatch serve`, with its worker, for tests to call as users do."""

import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import psutil

ADMIN_KEY = "test-admin-key-0123456789"
ROOT = Path(__file__).parents[1]


def wait_for(probe, seconds=90, what="the condition"):
    """The first true result of `probe`. The limit only stops a hang: it is no measure of speed."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as held:
        return held.getsockname()[1]


def kill_tree(process):
    """kill -9 of a process that we started, and of all that it started."""
    with suppress(psutil.NoSuchProcess):
        for one in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                one.kill()
    process.wait()


def fitters(process):
    """The children of the worker, which run at the lowest priority of all."""
    own = psutil.Process().nice()
    return [
        child for child in psutil.Process(process.pid).children(True) if child.nice() >= min(own + 15, 19)
    ]


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def cases(count, seed=0):
    """Generated samples for `Service.define`'s default model: a fall is likelier when deep and faulted."""
    rng = np.random.default_rng(seed)
    made = []
    for _ in range(count):
        depth, span, fault = rng.uniform(200, 900), rng.uniform(3, 9), bool(rng.random() < 0.4)
        falls = depth + 150 * fault + rng.normal(0, 40) > 650
        features = {"depth": round(depth, 1), "span": round(span, 2), "fault": fault}
        made.append({"features": features, "outcome": "yes" if falls else "no"})
    return made


ROW = {"depth": 520.0, "span": 5.0, "fault": True}


class Service:
    root = ROOT
    """The checkout that it runs."""

    def __init__(self, folder, database_url=None, arguments=("serve",), **settings):
        self.folder, self.database_url, self.arguments = Path(folder), database_url, arguments
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.folder / f"service-{self.port}.log"
        self.data_dir = self.folder / "data"
        own = {"data_dir": self.data_dir, "database_url": database_url, "admin_key": ADMIN_KEY} | settings
        self.environment = {name: value for name, value in os.environ.items() if "SEAMWATCH" not in name}
        self.environment |= {f"SEAMWATCH_{name.upper()}": str(value) for name, value in own.items() if value}
        self.api = self.client(ADMIN_KEY)
        """The admin's client. Paths are below /api/v1; use `url` for others."""
        self.process = None

    def client(self, key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=90, trust_env=False)

    def as_role(self, role, mine=None):
        new = {"name": f"{mine or 'group'}-{secrets.token_hex(4)}", "role": role, "mine": mine}
        return self.client(ok(self.api.post("/keys", json=new), 201)["key"])

    def spawn(self, *arguments):
        with self.log.open("ab") as log:
            command = [sys.executable, "-m", "app", *map(str, arguments)]
            return subprocess.Popen(command, env=self.environment, cwd=self.root, stdout=log, stderr=log)

    def command(self, *arguments):
        command = [sys.executable, "-m", "app", *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, cwd=self.root, capture_output=True, encoding="utf-8"
        )

    def start(self, *more):
        self.process = self.spawn(*self.arguments, "--port", self.port, *more)
        wait_for(self._ready, what="the service to start")
        return self

    def _ready(self):
        assert self.process.poll() is None, self.log.read_text("utf-8")
        with suppress(httpx.TransportError):
            return self.api.get(f"{self.url}/health/ready").status_code == 200
        return False

    def kill(self):
        if self.process and self.process.poll() is None:
            kill_tree(self.process)

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def define(self, **changes):
        """A small model of its own for one test, quick to fit. Returns its path."""
        definition = {
            "id": f"roof-{secrets.token_hex(4)}",
            "features": [
                {"name": "depth", "unit": "m", "min": 0, "max": 5000, "danger": "high", "aliases": ["埋深"]},
                {"name": "span", "unit": "m", "min": 0},
                {"name": "fault", "type": "flag"},
            ],
            "target": {"name": "fall", "type": "levels", "levels": ["no", "yes"], "safe": "no"},
            "methods": [{"name": "weighted_bayes"}],
        } | changes
        return f"/models/{ok(self.api.post('/models', json=definition), 201)['id']}"

    def add(self, model, samples):
        return ok(self.api.post(f"{model}/samples", json={"samples": samples}))

    def settled(self, model):
        """The model, once no rebuild is owed."""

        def probe():
            state = ok(self.api.get(model))
            return None if state["rebuild_pending"] else state

        return wait_for(probe, 180, f"the rebuild of {model}")

    def trained(self, samples=None, **changes):
        model = self.define(**changes)
        self.add(model, samples or cases(80))
        assert (state := self.settled(model))["status"] == "ready", state["status_reason"]
        return model

    def predict(self, model, features=ROW, **params):
        return ok(self.api.post(f"{model}/predict", json={"features": features}, params=params))
