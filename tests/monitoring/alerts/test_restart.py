import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
from standardwebhooks import Webhook

from tests.monitoring.alerts.receiver import Receiver
from tests.monitoring.faces.mine import Face, reading
from tests.service import ok, wait_for


def test_kill_9_loses_no_reading_alert_or_message_and_stores_none_twice(own_service):
    service = own_service.start("--no-worker")
    face, silent = Face(service, factors={"gas_content": 2}), Face(service, factors={"gas_content": 2})

    # With no worker, a face that falls silent still does not read as safe.
    silent.post(reading(0.3))
    silent.change(stale_after_s=0.5)
    wait_for(lambda: "seamwatch_stale_faces 1.0" in service.api.get(f"{service.url}/metrics").text)
    assert [one["warning"] for one in ok(service.api.get("/faces"))["items"]] == ["none", "unassessed"]

    sent, acknowledged = [], []

    def send():
        with suppress(httpx.TransportError):
            while True:
                sent.append([reading(0.3 if len(sent) % 2 else 0.9, sensor=f"P{n}") for n in range(20)])
                acknowledged.append(face.post(*sent[-1]))

    with Receiver(service) as receiver:
        with ThreadPoolExecutor(1) as sender:
            sending = sender.submit(send)
            wait_for(lambda: len(acknowledged) > 4 or sending.done())
            time.sleep(random.Random(0).uniform(0, 0.05))
            service.kill()
        sending.result()
        assert not receiver.messages

        service.start()
        resent = [face.post(*batch) for batch in sent]
        assert [one["stored"] for one in resent[:-1]] == [0] * len(acknowledged)
        assert face.get("/readings")["total"] == 20 * len(sent)
        expected = ["raised", "cleared", "returned"]
        steps = ok(service.api.get(f"/alerts/events?face={face.id}&limit=1000"))["items"]
        assert [step["event"] for step in steps] == expected

        verified = [
            Webhook(receiver.secret).verify(one.body, one.headers) for one in receiver.drained().about(face)
        ]
        assert [message["data"] for message in verified] == [
            one for one in steps if one["event"] != "cleared"
        ]
