"""Mixed load from callers who do as the integration guide says: resend until it is acknowledged."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import count

import httpx

from tests.monitoring.alerts.receiver import Receiver
from tests.service import ADMIN_KEY, cases, ok, wait_for

FACE = {"name": "Face", "models": [], "factors": {}, "stale_after_s": 3600}


def everything(service, path, **params):
    cursor = {}
    while cursor is not None:
        page = ok(service.api.get(path, params={"limit": 1000, **params, **cursor}))
        yield from page["items"]
        cursor = page["next"] and {"cursor": page["next"]}


def reading(sensor, value):
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    return {"sensor": sensor, "factor": "gas_pressure", "value": value, "time": now, "status": "ok"}


class Load:
    def __init__(self, service, model):
        self.service, self.model = service, model
        self.predictions, self.samples, self.readings, self.alarmed_faces = {}, [], [], []
        self.statuses, self.slowest_refusal = Counter(), 0.0
        self._stopping = threading.Event()

    def __enter__(self):
        self._receiver = Receiver(self.service)
        api = self.service.api
        surveyed = {"models": [self.model.rpartition("/")[2]], "factors": cases(1)[0]["features"]}
        ok(api.put("/faces/busy", json=FACE | surveyed))
        self._callers = ThreadPoolExecutor(8)
        paces = [
            (self._predict, 0.01),
            (self._predict_batch, 0.2),
            (self._sample, 0.3),
            (self._read, 0.05),
            (self._alarm, 1),
        ]
        self._running = [self._callers.submit(self._keep, *pace) for pace in paces]
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._callers.shutdown()
        self._receiver.server.shutdown()  # not its __exit__, which needs the service to be up

    def _keep(self, step, pause):
        client = self.service.client(ADMIN_KEY)
        for turn in count():
            if self._stopping.wait(pause):
                return
            step(client, turn)

    def _send(self, client, path, body, method="POST"):
        def attempt():
            started = time.monotonic()
            try:
                response = client.request(method, path, json=body)
            except httpx.TransportError:
                self.statuses["no connection"] += 1
                return None
            self.statuses[response.status_code] += 1
            if response.status_code != 503:
                return ok(response)
            assert response.headers["retry-after"]
            self.slowest_refusal = max(self.slowest_refusal, time.monotonic() - started)
            return None

        return wait_for(attempt, 120, f"an answer from {path}")

    def _predict(self, client, turn):
        row = cases(1, seed=turn)[0]["features"]
        answer = self._send(client, f"{self.model}/predict", {"features": row})
        self.predictions[answer["id"]] = answer | {"features": row}

    def _predict_batch(self, client, turn):
        rows = [case["features"] for case in cases(20, seed=turn)]
        answers = self._send(client, f"{self.model}/predict/batch", {"rows": rows})["predictions"]
        self.predictions.update(
            {a["id"]: a | {"features": row} for a, row in zip(answers, rows, strict=True)}
        )

    def _sample(self, client, turn):
        sample = cases(1, seed=1000 + turn)[0] | {"external_id": f"case-{turn}"}
        for _ in range(2):
            self._send(client, f"{self.model}/samples", {"samples": [sample]})
        self.samples.append(sample["external_id"])

    def _read(self, client, turn):
        batch = [reading(f"P{sensor}", round(0.1 + turn / 1e6, 6)) for sensor in range(5)]
        for _ in range(2):
            self._send(client, "/faces/busy/readings", {"readings": batch})
        self.readings += [(one["sensor"], one["value"]) for one in batch]

    def _alarm(self, client, turn):
        self._send(client, f"/faces/alarmed-{turn}", FACE, "PUT")
        self._send(client, f"/faces/alarmed-{turn}/readings", {"readings": [reading("P", 0.9)]})
        self.alarmed_faces.append(f"alarmed-{turn}")

    def flowing(self):
        """Waits until every kind of caller has been answered again."""
        kinds = self.predictions, self.samples, self.readings, self.alarmed_faces
        before = list(map(len, kinds))

        def answered():
            for caller in self._running:
                assert not caller.done(), caller.result()
            return all(len(kind) > seen for kind, seen in zip(kinds, before, strict=True))

        wait_for(answered, 120, "every caller to be answered")

    def verify(self):
        """Ends the load. All that was acknowledged is stored, once, and the model is not stuck."""
        self.flowing()
        self._stopping.set()
        for caller in self._running:
            caller.result()
        service = self.service
        recorded = {one["id"]: one for one in everything(service, "/predictions")}
        assert all(recorded[id].items() >= answer.items() for id, answer in self.predictions.items())
        stored = [
            one["external_id"] for one in everything(service, f"{self.model}/samples") if one["external_id"]
        ]
        assert sorted(stored) == sorted(self.samples)
        read = [(one["sensor"], one["value"]) for one in everything(service, "/faces/busy/readings")]
        assert sorted(read) == sorted(self.readings)
        alerts = [one["face"] for one in everything(service, "/alerts") if one["warning"] == "orange"]
        assert sorted(alerts) == sorted(self.alarmed_faces)

        def undelivered():
            return set(self.alarmed_faces) - {message.data["face"] for message in self._receiver.messages}

        wait_for(lambda: not undelivered(), 120, "every alert's webhook")
        state = service.settled(self.model)
        versions = [one["version"] for one in everything(service, f"{self.model}/versions")]
        newest = ok(service.api.get(f"{self.model}/versions/{versions[-1]}"))
        assert (state["status"], newest["sample_count"]) == ("ready", state["samples"]["accepted"])
        kept = {"predictions": self.predictions, "samples": stored, "readings": read, "alerts": alerts}
        counts = ", ".join(f"{len(each):,} {kind}" for kind, each in kept.items())
        return f"{counts} acknowledged and kept; {len(versions)} versions; {dict(self.statuses)}"
