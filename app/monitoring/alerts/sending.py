"""Sends one webhook's messages, signed as Standard Webhooks."""

import asyncio
import ssl
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache

import httpx
import orjson
import sqlalchemy as sa
from standardwebhooks import Webhook

from app import VERSION
from app.monitoring.alerts import attempts, steps
from app.monitoring.alerts.attempts import FREE, NOW, TIMEOUT_SECONDS, Reply, unreachable
from app.monitoring.alerts.outbox import IN_ORDER, LIVE, WAITING
from app.monitoring.alerts.schemas import StepWithAlert
from app.monitoring.alerts.tables import alert_steps, deliveries, targets
from app.monitoring.alerts.targets import OF_KIND
from app.platform.database import Database, Row
from app.terms.messages import say

LONGEST_RETRY_SECONDS = 300
REFUSAL_BYTES = 4096
REFUSAL_SECONDS = 1

_OWN = deliveries.c.target == targets.c.id, WAITING
_UNTRIED = deliveries.c.attempts == 0
_RETRY = deliveries.c.next_at <= NOW
_RESTED = targets.c.rest_until <= NOW
# A failing webhook rests, so that its backlog costs little. A new message is tried at once all the same.
_DUE = sa.select(targets.c.id).where(
    OF_KIND["webhook"],
    LIVE,
    FREE,
    sa.exists().where(*_OWN, _UNTRIED) | (_RESTED & sa.exists().where(*_OWN, _RETRY)),
)
_WEBHOOK = sa.select(*targets.c["id", "url", "secret", "failures", "robot"], _RESTED.label("rested")).where(
    targets.c.id == sa.bindparam("webhook"), LIVE, FREE
)
_FIRST = (
    deliveries.select()
    .where(deliveries.c.target == sa.bindparam("webhook"), WAITING)
    .order_by(*IN_ORDER)
    .limit(1)
)
_NEXT, _NEXT_NEW = _FIRST.where(_UNTRIED | _RETRY), _FIRST.where(_UNTRIED)
_trust = cache(ssl.create_default_context)


def due_webhooks(database: Database) -> list[int]:
    with database.read() as connection:
        return list(connection.scalars(_DUE, {"now": time.time()}))


async def send_due(database: Database, webhook_id: int) -> None:
    """Until nothing is due. It has an event loop to itself, for the sake of one deadline on an attempt."""
    usual = {
        "user-agent": f"Seamwatch/{VERSION}",
        "content-type": "application/json",
        "accept-encoding": "identity",
    }
    async with httpx.AsyncClient(verify=_trust(), trust_env=False, timeout=None, headers=usual) as client:
        while due := _next(database, webhook_id):
            webhook, delivery, body = due
            reply = await _attempt(client, webhook, delivery.message_id, body)
            with database.write() as connection:
                attempts.keep(connection, webhook, [delivery], reply, LONGEST_RETRY_SECONDS)


def _next(database: Database, webhook_id: int) -> tuple[Row, Row, str] | None:
    asked = {"webhook": webhook_id, "now": time.time()}
    with database.read() as connection:
        if not (webhook := connection.execute(_WEBHOOK, asked).first()):
            return None
        if not (delivery := connection.execute(_NEXT if webhook.rested else _NEXT_NEW, asked).first()):
            return None
        step = connection.execute(steps.WITH_ALERT.where(alert_steps.c.id == delivery.step)).one()
    data = StepWithAlert.model_validate(steps.with_messages(step)).model_dump(mode="json")
    body = {"type": f"alert.{step.event}", "timestamp": data["time"], "data": data}
    return webhook, delivery, orjson.dumps(body).decode()


async def _attempt(client: httpx.AsyncClient, webhook: Row, message_id: str, body: str) -> Reply:
    now = datetime.now(UTC)
    headers = {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(webhook.secret).sign(message_id, now, body),
    }
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):  # a redirect is never followed
            request = client.build_request("POST", webhook.url, content=body, headers=headers)
            response = await client.send(request, stream=True)
    except TimeoutError:
        return Reply(error=say("delivery.silent", seconds=TIMEOUT_SECONDS))
    except Exception as failure:  # whatever went wrong belongs in the log, and waits its turn to be retried
        return Reply(error=unreachable(f"{type(failure).__name__}: {failure}"[:200]))
    code = await _errcode(response)
    await response.aclose()
    status, wait = response.status_code, attempts.retry_after(response.headers.get("retry-after"))
    if not response.is_success:
        return Reply(status, say("delivery.status", status=status), wait)
    return Reply(status) if code in (0, 200) else Reply(status, say("delivery.refused", code=code), wait)


async def _errcode(response: httpx.Response) -> int:
    """How a chat robot, or a relay to one, refuses inside a 200. Any other body, or a slow one, gives 0."""
    body = b""
    with suppress(httpx.HTTPError, TimeoutError, ValueError, LookupError, TypeError):
        if "json" in response.headers.get("content-type", ""):
            async with asyncio.timeout(REFUSAL_SECONDS):
                async for part in response.aiter_raw():
                    if len(body := body + part) > REFUSAL_BYTES:
                        return 0
            return int(orjson.loads(body)["errcode"])
    return 0
