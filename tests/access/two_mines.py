"""Two mines that have one of everything. All that the west one owns has "west" in some name."""

from dataclasses import dataclass

import httpx

from app.access.callers import ROLES
from tests.monitoring.faces.mine import reading
from tests.rules.rounds import a_round
from tests.service import ROW, cases, ok

GROUP_MODEL = "/models/shared"


@dataclass
class Mine:
    id: str
    keys: dict[str, httpx.Client]
    things: dict[str, object]
    """The id of one of each kind."""


def ledger(samples, prefix):
    lines = [
        ",".join(map(str, [*one["features"].values(), one["outcome"], f"{prefix}-{at}"]))
        for at, one in enumerate(samples)
    ]
    return {"file": (f"{prefix}.csv", "\n".join(["depth,span,fault,fall,external_id", *lines]).encode())}


def furnish(service, mine, seed):
    ok(service.api.put(f"/mines/{mine}", json={"name": f"{mine} mine"}))
    keys = {role: service.as_role(role, mine) for role in ROLES}
    admin, own = keys["admin"], f"{mine}-model"
    imported = ok(admin.post(f"{GROUP_MODEL}/samples/import", files=ledger(cases(30, seed), mine)))
    ok(admin.post(f"{GROUP_MODEL}/copy", json={"id": own}), 201)
    for model in (GROUP_MODEL, f"/models/{own}"):
        assert service.settled(model)["status"] == "ready"
    # The service's own address, which refuses the messages and so keeps them waiting.
    webhook = ok(admin.post("/webhooks", json={"url": f"{service.url}/{mine}"}), 201)
    sms = f"smseagle://token@127.0.0.1:{service.port}/13800000000"
    receiver = ok(admin.post("/receivers", json={"url": sms}), 201)
    ok(admin.put(f"/faces/{mine}-face", json={"models": [own, "shared"], "factors": ROW}))
    ok(admin.post(f"/faces/{mine}-face/readings", json={"readings": [reading(0.9, sensor=f"{mine}-P")]}))
    things = {
        "mines": mine,
        "models": own,
        "faces": f"{mine}-face",
        "samples": imported["results"][0]["id"],
        "imports": imported["import_id"],
        "rounds": ok(admin.post(f"/faces/{mine}-face/rounds", json=a_round()), 201)["id"],
        "versions": 1,
        "webhooks": webhook["id"],
        "receivers": receiver["id"],
        "alerts": ok(admin.get("/alerts"))["items"][0]["id"],
        "keys": ok(admin.get("/keys"))["items"][0]["id"],
        "predictions": ok(admin.post(f"{GROUP_MODEL}/predict", json={"features": ROW}))["id"],
    }
    return Mine(mine, keys, things)


def two_mines(service):
    service.define(id="shared")
    return furnish(service, "east", 1), furnish(service, "west", 2)
