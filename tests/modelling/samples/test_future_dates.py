from datetime import UTC, datetime, timedelta

from tests.service import ROW, ok


def test_no_door_takes_an_observation_from_the_future(service):
    model = service.trained()
    outcome = f"/predictions/{service.predict(model)['id']}/outcome"

    def sent(ahead):
        when = (datetime.now(UTC) + ahead).isoformat(timespec="seconds")
        sample = {"outcome": "no", "observed_at": when}
        ledger = f"depth,span,fault,fall,observed_at\n300,4,no,no,{when}\n"
        return [
            service.api.post(f"{model}/samples", json={"samples": [sample | {"features": ROW}]}),
            service.api.post(outcome, json=sample),
            service.api.post(f"{model}/samples/import", files={"file": ("a.csv", ledger)}),
        ]

    for response in sent(timedelta(days=30)):
        assert "future" in ok(response, 422)["errors"][0]["message"]
    assert [response.status_code for response in sent(timedelta(minutes=10))] == [200] * 3
