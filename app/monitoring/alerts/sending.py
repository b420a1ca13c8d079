"""Sends one receiver's messages, signed as Standard Webhooks, and keeps what became of each attempt."""

import asyncio
import ssl
import time
from datetime import UTC, datetime
from functools import cache
from typing import Any

import httpx
import orjson
import sqlalchemy as sa
from standardwebhooks import Webhook

from app import VERSION
from app.monitoring.alerts import steps
from app.monitoring.alerts.schemas import StepWithAlert
from app.monitoring.alerts.tables import alert_steps, deliveries, webhooks
from app.monitoring.alerts.webhooks import LIVE, WAITING
from app.platform.database import Database, Row

TIMEOUT_SECONDS = 10
LONGEST_RETRY_SECONDS = 300
LONGEST_REST_SECONDS = 30
LOGGED_ATTEMPTS = 20

_OWN = deliveries.c.webhook == webhooks.c.id, WAITING
_UNTRIED = deliveries.c.attempts == 0
_RETRY = deliveries.c.next_at <= sa.bindparam("now")
_RESTED = webhooks.c.rest_until <= sa.bindparam("now")
# A failing receiver rests, so that its backlog costs little. A new message is tried at once all the same.
_DUE = sa.select(webhooks.c.id).where(
    LIVE, sa.exists().where(*_OWN, _UNTRIED) | (_RESTED & sa.exists().where(*_OWN, _RETRY))
)
_NEXT = (
    sa.select(deliveries, *webhooks.c["url", "secret", "failures"])
    .where(*_OWN, LIVE, webhooks.c.id == sa.bindparam("target"), _UNTRIED | (_RESTED & _RETRY))
    .order_by(deliveries.c.attempts, deliveries.c.next_at, deliveries.c.id)
    .limit(1)
)
_trust = cache(ssl.create_default_context)


def due_webhooks(database: Database) -> list[int]:
    with database.read() as connection:
        return list(connection.scalars(_DUE, {"now": time.time()}))


async def send_due(database: Database, webhook: int) -> None:
    """Until nothing is due. It has an event loop to itself, for the sake of one deadline on an attempt."""
    agent = {"user-agent": f"Seamwatch/{VERSION}", "content-type": "application/json"}
    async with httpx.AsyncClient(verify=_trust(), trust_env=False, timeout=None, headers=agent) as client:
        while True:
            with database.read() as connection:
                if not (
                    delivery := connection.execute(_NEXT, {"target": webhook, "now": time.time()}).first()
                ):
                    return
                step = connection.execute(steps.WITH_ALERT.where(alert_steps.c.id == delivery.step)).one()
            _keep(database, delivery, await _attempt(client, delivery, _body(step)))


def _body(step: Row) -> str:
    data = StepWithAlert.model_validate(steps.with_messages(step)).model_dump(mode="json")
    return orjson.dumps({"type": f"alert.{step.event}", "timestamp": data["time"], "data": data}).decode()


async def _attempt(client: httpx.AsyncClient, delivery: Row, body: str) -> dict[str, Any]:
    now = datetime.now(UTC)
    headers = {
        "webhook-id": delivery.message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(delivery.secret).sign(delivery.message_id, now, body),
    }
    status = None
    try:
        # The answer's body is never read, and a redirect is never followed.
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            client.stream("POST", delivery.url, content=body, headers=headers) as response,
        ):
            status = response.status_code
        error = None if response.is_success else f"The receiver answered {status}."
    except TimeoutError:
        error = f"No answer within {TIMEOUT_SECONDS} s."
    except Exception as failure:  # whatever went wrong belongs in the log, and waits its turn to be retried
        error = f"{type(failure).__name__}: {failure}"[:200]
    return {"time": now.timestamp(), "status": status, "error": error}


def _back_off(failures: int, longest: float) -> float:
    return float(min(2 ** min(failures, 20), longest))


def _keep(database: Database, delivery: Row, attempt: dict[str, Any]) -> None:
    now = time.time()
    message = {"attempts": delivery.attempts + 1, "log": [*delivery.log, attempt][-LOGGED_ATTEMPTS:]}
    if attempt["error"] is None:
        message |= {"next_at": None, "delivered_at": now}
        receiver = {"failures": 0, "rest_until": 0.0}
    else:
        # One that was cancelled meanwhile stays cancelled.
        message["next_at"] = sa.case((WAITING, now + _back_off(delivery.attempts, LONGEST_RETRY_SECONDS)))
        rest = _back_off(delivery.failures, LONGEST_REST_SECONDS)
        receiver = {"failures": delivery.failures + 1, "rest_until": now + rest}
    with database.write() as connection:
        connection.execute(webhooks.update().where(webhooks.c.id == delivery.webhook).values(receiver))
        connection.execute(deliveries.update().where(deliveries.c.id == delivery.id).values(message))
