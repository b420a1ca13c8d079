"""A face as an engineer and a monitoring system use it."""

import secrets
from datetime import UTC, datetime, timedelta

from tests.service import ok

APPROVAL = {"by": "总工", "document": "2026-12"}


def moment(ago=0.0):
    return (datetime.now(UTC) - timedelta(seconds=ago)).isoformat()


def reading(value, factor="gas_pressure", sensor="P1", status="ok", ago=0.0):
    return {"sensor": sensor, "factor": factor, "value": value, "time": moment(ago), "status": status}


class Face:
    def __init__(self, service, model=None, **setup):
        self.api, self.id = service.api, f"face-{secrets.token_hex(4)}"
        self.path = f"/faces/{self.id}"
        self.model = model and model.removeprefix("/models/")
        self.setup = {"name": "3201 综采面", "models": [self.model] if model else []}
        self.change(**setup)

    def change(self, **setup):
        self.setup |= setup
        return ok(self.api.put(self.path, json=self.setup))

    def post(self, *readings):
        return ok(self.api.post(f"{self.path}/readings", json={"readings": readings}))

    def warning_after(self, *arguments, **options):
        return self.post(reading(*arguments, **options))["warning"]

    def get(self, below="", **params):
        return ok(self.api.get(self.path + below, params=params))

    def codes(self):
        return [(reason["code"], reason["subject"]) for reason in self.get()["reasons"]]

    def alerts(self, cause=None, **params):
        listed = ok(self.api.get("/alerts", params={"face": self.id, **params}))["items"]
        return [alert for alert in listed if cause in (None, alert["cause"])]

    def events(self, cause):
        """Those of the only alert for this cause."""
        (alert,) = self.alerts(cause)
        return [step["event"] for step in alert["steps"]]
