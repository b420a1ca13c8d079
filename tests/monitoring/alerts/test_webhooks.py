import os
import subprocess
import sys

import pytest
from standardwebhooks import Webhook

from tests.monitoring.alerts.receiver import Receiver
from tests.monitoring.faces.mine import Face, reading
from tests.service import ADMIN_KEY, ROOT, free_port, ok, wait_for


@pytest.fixture
def face(service):
    return Face(service, factors={"gas_content": 2})


def test_each_receiver_gets_what_it_asked_for(service, face):
    with (
        Receiver(service) as usual,
        Receiver(service, min_warning="red") as red,
        Receiver(service, min_warning="blue", all_steps=True) as everything,
    ):
        face.post(reading(6, "gas_emission"))
        for value in (0.9, 1.0, 0.3):
            face.post(reading(value))
        face.post(reading(0, status="fault"))
        heard = [
            [
                (one.data["event"], one.data["warning"])
                for one in sorted(receiver.drained().about(face), key=lambda one: one.data["id"])
            ]
            for receiver in (usual, red, everything)
        ]
    gap = ("raised", "unassessed")
    assert heard == [
        [("raised", "orange"), gap],
        [gap],
        [("raised", "blue"), ("raised", "orange"), ("cleared", "orange"), gap],
    ]
    first = usual.about(face)[0]
    message = Webhook(usual.secret).verify(first.body, first.headers)
    assert message["type"] == "alert.raised"
    assert [message["data"]] == ok(service.api.get(f"/alerts/events?alert={first.data['alert']}&limit=1"))[
        "items"
    ]


def test_a_message_is_retried_under_its_id_and_no_redirect_is_followed(service, face):
    statuses = [307, 204]
    with Receiver(service, lambda one: statuses.pop(0) if one.data["face"] == face.id else 204) as receiver:
        face.post(reading(0.9))
        first, second = receiver.drained().about(face)
        (delivery,) = [one for one in receiver.log() if one["step"] == first.data["id"]]
    assert first.headers["webhook-id"] == second.headers["webhook-id"] == delivery["message_id"]
    assert (second.path, second.body) == ("/alerts", first.body)
    assert (delivery["state"], [attempt["status"] for attempt in delivery["log"]]) == (
        "delivered",
        [307, 204],
    )


def test_neither_a_hung_receiver_nor_a_refused_message_holds_up_another(service):
    with (
        Receiver(service) as hung,
        Receiver(service, lambda one: 400 if one.data["event"] == "raised" else 204) as choosy,
    ):
        hung.awake.clear()
        for _ in range(5):
            flickering = Face(service, factors={"gas_content": 2})
            for value in (0.9, 0.3, 0.9):
                flickering.post(reading(value))
        wait_for(lambda: len(choosy.log(state="delivered")) >= 4)
        assert len([one for one in hung.log(state="waiting") if not one["attempts"]]) >= 3
        metrics = service.api.get(f"{service.url}/metrics").text
        assert float(metrics.split('oldest_job_seconds{kind="delivery"} ')[1].split()[0]) > 0
    assert len(choosy.log(state="cancelled")) >= 1
    assert not choosy.log(state="waiting")


def test_the_secret_is_shown_once_and_the_change_is_audited(service):
    with Receiver(service) as receiver:
        shown = [service.api.get(path).text for path in ("/webhooks?limit=1000", receiver.path)]
    ok(service.api.get(receiver.path), 404)
    audit = ok(service.api.get("/audit", params={"subject": receiver.path[1:]}))["items"]
    assert [entry["action"] for entry in audit] == ["webhook.deleted", "webhook.created"]
    assert receiver.secret not in str([shown, audit, service.log.read_text("utf-8")])


@pytest.mark.parametrize("url", ["not a url", "ftp://127.0.0.1:{}/", "http://me:word@127.0.0.1:{}/"])
def test_a_bad_url_is_refused(service, url):
    refused = ok(service.api.post("/webhooks", json={"url": url.format(service.port)}), 422)
    assert refused["errors"][0]["field"] == "url"


def test_the_example_client_sends_polls_and_listens(service, face, tmp_path):
    port = free_port()
    webhook = ok(service.api.post("/webhooks", json={"url": f"http://127.0.0.1:{port}/"}), 201)
    own = {
        "SEAMWATCH_URL": service.url,
        "SEAMWATCH_KEY": ADMIN_KEY,
        "SEAMWATCH_WEBHOOK_SECRET": webhook["secret"],
    }

    def client(*arguments):
        command = [sys.executable, ROOT / "docs" / "example_client.py", *map(str, arguments)]
        environment = os.environ | own | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1", "PYTHONUTF8": "1"}
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, encoding="utf-8")

    readers = [client("listen", port), client("poll", tmp_path / "cursor")]
    try:
        assert client("send", face.id, "P1", "gas_pressure", 0.9).communicate()[0] == "orange\n"
        for reader in readers:
            assert any(f"{face.id} raised orange" in line for line in reader.stdout)
    finally:
        service.api.delete(f"/webhooks/{webhook['id']}")
        for reader in readers:
            reader.kill()
            reader.communicate()
