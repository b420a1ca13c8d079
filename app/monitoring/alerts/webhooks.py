"""Sets up a webhook. What it shares with a receiver is in `targets`."""

import base64
import secrets
from typing import Any

from app.access.callers import Caller
from app.monitoring.alerts import targets
from app.monitoring.alerts.schemas import NewWebhook
from app.platform.database import Database


def create(database: Database, caller: Caller, new: NewWebhook) -> dict[str, Any]:
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    values = new.model_dump(mode="json") | {"secret": secret}
    with database.write() as connection:
        # The rest of a URL may be a token.
        created = targets.add(connection, caller, "webhook", values, host=new.url.host)
    return targets.get(database, caller.scope, "webhook", created.id) | {"secret": secret}
