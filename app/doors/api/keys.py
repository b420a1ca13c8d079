from typing import Any

from fastapi import APIRouter

from app.access import keys
from app.access.schemas import CreatedKey, Identity, Key, NewKey
from app.doors.web.dependencies import Admin, Paged, RowId, Service, Viewer
from app.doors.web.problems import documented
from app.platform.paging import Page

router = APIRouter(tags=["Keys"])


@router.get("/me")
async def who_am_i(caller: Viewer) -> Identity:
    """The name, role and mine of the key that was sent."""
    return Identity(name=caller.name, role=caller.role, mine=caller.scope.mine)


@router.get("/keys")
def list_keys(runtime: Service, caller: Admin, paging: Paged) -> Page[Key]:
    return keys.list_keys(runtime.database, caller.scope, paging)


@router.post("/keys", status_code=201, response_model=CreatedKey, responses=documented("key_exists"))
def create_key(runtime: Service, caller: Admin, new: NewKey) -> Any:
    """A `viewer` only reads. A `monitor` also predicts and sends readings; a `dispatcher` handles alerts.

    An `engineer` does both, and has samples, models and faces. An `admin` also has keys and webhooks.
    """
    return keys.create(runtime.database, caller, new)


@router.delete("/keys/{key}", response_model=Key, responses=documented("key_not_found"))
def revoke_key(runtime: Service, caller: Admin, key: RowId) -> Any:
    """Every API process refuses the key within two seconds."""
    revoked = keys.revoke(runtime.database, caller, key)
    runtime.keyring.refresh()
    return revoked
