"""A face under test rounds, as its engineer uses it."""

from tests.monitoring.faces.mine import Face
from tests.rules.rounds import a_round, hours_ago
from tests.service import ok


class Heading(Face):
    def __init__(self, service, model=None, **setup):
        super().__init__(service, model, **{"kind": "heading", "test_rounds": True} | setup)

    def enter(self, sent, status=201):
        return ok(self.api.post(f"{self.path}/rounds", json=sent), status)

    def advance(self, chainage, ago=0.0, status=200, **more):
        sent = {"chainage_m": chainage, "time": hours_ago(ago)} | more
        return ok(self.api.post(f"{self.path}/advance", json=sent), status)

    def take(self, content, status=200):
        return ok(self.api.post(f"{self.path}/rounds/import", files={"file": content}), status)

    def free(self, **more):
        """From 120 m to 128. Returns the round that does so, as it was sent and with its id."""
        self.enter(a_round(112, ago=9))
        sent = a_round(120, ago=5, **more)
        return sent, self.enter(sent)["id"]
