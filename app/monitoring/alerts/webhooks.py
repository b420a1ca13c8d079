"""Webhook targets, and the log of their deliveries."""

import base64
import secrets
import time
from typing import Any

import sqlalchemy as sa

from app.access import audit, mines
from app.access.callers import Caller
from app.access.scope import Scope
from app.monitoring.alerts import steps
from app.monitoring.alerts.schemas import DeliveryState, NewWebhook
from app.monitoring.alerts.tables import alert_steps, deliveries, webhooks
from app.platform.database import Database, Row
from app.platform.paging import Page, Paging, page
from app.terms.errors import conflict, not_found

MAX_WEBHOOKS = 100
LIVE = webhooks.c.deleted_at.is_(None)
WAITING = deliveries.c.next_at.is_not(None)
_SHOWN = sa.select(
    *webhooks.c["id", "url", "mine", "min_warning", "all_steps", "created_at", "failures"],
    sa.select(sa.func.count())
    .where(deliveries.c.webhook == webhooks.c.id, WAITING)
    .scalar_subquery()
    .label("waiting"),
).where(LIVE)
_STATE = sa.case((WAITING, "waiting"), (deliveries.c.delivered_at.is_(None), "cancelled"), else_="delivered")


def create(database: Database, caller: Caller, new: NewWebhook) -> dict[str, Any]:
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    with database.write() as connection:
        mine = mines.owner(connection, caller.scope, new.mine)
        fellows = sa.select(sa.func.count()).where(LIVE, webhooks.c.mine.is_not_distinct_from(mine))
        if connection.execute(fellows).scalar_one() >= MAX_WEBHOOKS:
            raise conflict("too_many_webhooks", limit=MAX_WEBHOOKS)
        values = new.model_dump(mode="json") | {"mine": mine, "secret": secret, "created_at": time.time()}
        created = connection.execute(webhooks.insert().values(values).returning(webhooks)).one()
        # The rest of a URL may be a token.
        about = {"host": new.url.host, "min_warning": new.min_warning}
        audit.record(connection, caller.name, "webhook.created", f"webhooks/{created.id}", mine=mine, **about)
    return created._asdict() | {"waiting": 0}


def list_webhooks(database: Database, scope: Scope, paging: Paging) -> Page[Any]:
    with database.read() as connection:
        return page(connection, _SHOWN.where(scope.own_rows(webhooks.c.mine)), webhooks.c.id, paging)


def _find(connection: sa.Connection, scope: Scope, query: sa.Select[*tuple[Any, ...]], webhook: int) -> Row:
    own = query.where(webhooks.c.id == webhook, scope.own_rows(webhooks.c.mine))
    if (found := connection.execute(own).first()) is None:
        raise not_found("webhook", webhook)
    return found


def get(database: Database, scope: Scope, webhook: int) -> dict[str, Any]:
    with database.read() as connection:
        return _find(connection, scope, _SHOWN, webhook)._asdict()


def delete(database: Database, caller: Caller, webhook: int) -> None:
    with database.write() as connection:
        steps.take_turn(connection)  # or a step could add a message that nothing would cancel
        mine = _find(connection, caller.scope, _SHOWN, webhook).mine
        connection.execute(
            webhooks.update().where(webhooks.c.id == webhook).values(deleted_at=time.time(), secret="")
        )
        connection.execute(
            deliveries.update().where(deliveries.c.webhook == webhook, WAITING).values(next_at=None)
        )
        audit.record(connection, caller.name, "webhook.deleted", f"webhooks/{webhook}", mine=mine)


def list_deliveries(
    database: Database, scope: Scope, webhook: int, state: DeliveryState | None, paging: Paging
) -> Page[Any]:
    """A deleted webhook keeps its log."""
    query = (
        sa.select(deliveries, alert_steps.c.alert, alert_steps.c.event, _STATE.label("state"))
        .select_from(deliveries.join(alert_steps))
        .where(deliveries.c.webhook == webhook, sa.true() if state is None else _STATE.in_([state]))
    )
    with database.read() as connection:
        _find(connection, scope, webhooks.select(), webhook)
        return page(connection, query, deliveries.c.id, paging, newest_first=True)
