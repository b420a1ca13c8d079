from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel

from app.access import audit
from app.access.schemas import Owner
from app.doors.web.dependencies import Admin, Paged, Service
from app.platform.paging import Page
from app.terms.definition import Name

router = APIRouter(tags=["Operations"])


class AuditEntry(BaseModel):
    id: int
    time: datetime
    caller: str
    action: str
    subject: str
    mine: Owner
    detail: dict[str, Any]


@router.get("/audit")
def list_changes(
    runtime: Service,
    caller: Admin,
    paging: Paged,
    subject: Annotated[Name | None, Query(description="Such as `models/outburst-risk`.")] = None,
) -> Page[AuditEntry]:
    """Who changed samples, models, faces, mines and keys, newest first."""
    return audit.entries(runtime.database, caller.scope, paging, subject)
