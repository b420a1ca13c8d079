from typing import Any

from fastapi import APIRouter

from app.access import keys as service
from app.access.schemas import CreatedKey, Identity, Key, NewKey
from app.doors.web.dependencies import Admin, Monitor, Number, Paged, Service
from app.doors.web.problems import documented
from app.platform.paging import Page

router = APIRouter(tags=["Keys"])


@router.get("/me", response_model=Identity)
async def who_am_i(caller: Monitor) -> Any:
    """The name and role of the key that was sent."""
    return caller


@router.get("/keys")
def list_keys(runtime: Service, _: Admin, paging: Paged) -> Page[Key]:
    return service.list_keys(runtime.database, paging)


@router.post("/keys", status_code=201, response_model=CreatedKey, responses=documented("key_exists"))
def create_key(runtime: Service, caller: Admin, new: NewKey) -> Any:
    """A `monitor` predicts and sends readings. An `engineer` also has samples, models, faces and alerts."""
    return service.create(runtime.database, caller.name, new.name, new.role)


@router.delete("/keys/{key}", response_model=Key, responses=documented("key_not_found"))
def revoke_key(runtime: Service, caller: Admin, key: Number) -> Any:
    """Every API process refuses the key within two seconds."""
    revoked = service.revoke(runtime.database, caller.name, key)
    runtime.keyring.refresh()
    return revoked
