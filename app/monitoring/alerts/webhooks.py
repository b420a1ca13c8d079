"""Webhook targets, and the log of their deliveries."""

import base64
import secrets
import time
from typing import Any

import sqlalchemy as sa

from app.access import audit
from app.monitoring.alerts import steps
from app.monitoring.alerts.schemas import DeliveryState, NewWebhook
from app.monitoring.alerts.tables import alert_steps, deliveries, webhooks
from app.platform.database import Database
from app.platform.paging import Page, Paging, page
from app.terms.errors import Problem, not_found

MAX_WEBHOOKS = 100
LIVE = webhooks.c.deleted_at.is_(None)
WAITING = deliveries.c.next_at.is_not(None)
_SHOWN = sa.select(
    *webhooks.c["id", "url", "min_warning", "all_steps", "created_at", "failures"],
    sa.select(sa.func.count())
    .where(deliveries.c.webhook == webhooks.c.id, WAITING)
    .scalar_subquery()
    .label("waiting"),
).where(LIVE)
_STATE = sa.case((WAITING, "waiting"), (deliveries.c.delivered_at.is_(None), "cancelled"), else_="delivered")


def create(database: Database, caller: str, new: NewWebhook) -> dict[str, Any]:
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    values = new.model_dump(mode="json") | {"secret": secret, "created_at": time.time()}
    with database.write() as connection:
        if connection.execute(sa.select(sa.func.count()).where(LIVE)).scalar_one() >= MAX_WEBHOOKS:
            limit = f"The limit is {MAX_WEBHOOKS} webhooks.", f"推送地址最多 {MAX_WEBHOOKS} 个。"
            raise Problem(409, "too_many_webhooks", *limit)
        created = connection.execute(webhooks.insert().values(values).returning(webhooks)).one()
        # The rest of a URL may be a token.
        about = {"host": new.url.host, "min_warning": new.min_warning}
        audit.record(connection, caller, "webhook.created", f"webhooks/{created.id}", **about)
    return created._asdict() | {"waiting": 0}


def list_webhooks(database: Database, paging: Paging) -> Page[Any]:
    with database.read() as connection:
        return page(connection, _SHOWN, webhooks.c.id, paging)


def get(database: Database, webhook: int) -> dict[str, Any]:
    with database.read() as connection:
        if (found := connection.execute(_SHOWN.where(webhooks.c.id == webhook)).first()) is None:
            raise not_found("webhook", webhook)
    return found._asdict()


def delete(database: Database, caller: str, webhook: int) -> None:
    with database.write() as connection:
        steps.take_turn(connection)  # or a step could add a message that nothing would cancel
        retire = (
            webhooks.update().where(webhooks.c.id == webhook, LIVE).values(deleted_at=time.time(), secret="")
        )
        if not connection.execute(retire).rowcount:
            raise not_found("webhook", webhook)
        connection.execute(
            deliveries.update().where(deliveries.c.webhook == webhook, WAITING).values(next_at=None)
        )
        audit.record(connection, caller, "webhook.deleted", f"webhooks/{webhook}")


def list_deliveries(
    database: Database, webhook: int, state: DeliveryState | None, paging: Paging
) -> Page[Any]:
    """A deleted webhook keeps its log."""
    query = (
        sa.select(deliveries, alert_steps.c.alert, alert_steps.c.event, _STATE.label("state"))
        .select_from(deliveries.join(alert_steps))
        .where(deliveries.c.webhook == webhook, sa.true() if state is None else _STATE.in_([state]))
    )
    with database.read() as connection:
        if connection.scalar(sa.select(webhooks.c.id).where(webhooks.c.id == webhook)) is None:
            raise not_found("webhook", webhook)
        return page(connection, query, deliveries.c.id, paging, newest_first=True)
