import asyncio
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response

from app.doors.api.faces import Range
from app.doors.web.dependencies import Admin, Engineer, Monitor, Number, Paged, Service
from app.doors.web.problems import documented
from app.doors.web.responses import TABLE, table_response
from app.monitoring.alerts import files, service, webhooks
from app.monitoring.alerts.schemas import (
    Action,
    Alert,
    AlertEvent,
    CreatedWebhook,
    Delivery,
    DeliveryState,
    NewWebhook,
    Remark,
    Webhook,
)
from app.monitoring.faces.watch import catch_up
from app.platform.paging import Page
from app.sheets.writer import FileFormat
from app.terms.definition import Identifier
from app.terms.messages import Language

router = APIRouter(tags=["Alerts"])


async def _filter(
    span: Range,
    state: Annotated[
        Literal["open", "acknowledged", "closed", "live"] | None,
        Query(description="`live` is all but closed."),
    ] = None,
    face: Identifier | None = None,
) -> service.Filter:
    return service.Filter(state, face, span)


Filtered = Annotated[service.Filter, Depends(_filter)]


@router.get("/alerts")
def list_alerts(runtime: Service, _: Monitor, wanted: Filtered, paging: Paged) -> Page[Alert]:
    """Newest first. With a time range, those that were live at some moment in it."""
    catch_up(runtime, wanted.face)
    return service.list_alerts(runtime.database, wanted, paging)


@router.get("/alerts/events")
def list_alert_events(
    runtime: Service,
    _: Monitor,
    paging: Paged,
    after: Annotated[int, Query(ge=0, lt=2**31, description="The `id` of the last step that you have.")] = 0,
    face: Identifier | None = None,
    alert: Annotated[int, Query(ge=0, lt=2**31)] | None = None,
) -> Page[AlertEvent]:
    """Every step of every alert, oldest first. A poller that passes `after` misses none."""
    catch_up(runtime, face)
    return service.events(runtime.database, after, face, alert, paging)


@router.get("/alerts/export", response_class=Response, responses=TABLE | documented("too_many_rows"))
async def export_alerts(
    runtime: Service, _: Monitor, wanted: Filtered, format: FileFormat = "csv", language: Language = "en"
) -> Response:
    rows = await asyncio.to_thread(service.total, runtime.database, wanted)
    return table_response(
        await runtime.run(rows * 100, files.export, wanted, format, language), "alerts", format
    )


@router.get("/alerts/{id}", response_model=Alert, responses=documented("alert_not_found"))
def get_alert(runtime: Service, _: Monitor, id: Number) -> Any:
    return service.get(runtime.database, id)


@router.post(
    "/alerts/{id}/acknowledge", response_model=Alert, responses=documented("alert_not_found", "alert_closed")
)
def acknowledge_alert(runtime: Service, caller: Engineer, id: Number, remark: Remark | None = None) -> Any:
    """It opens again if its colour rises, or if its cause clears and returns."""
    return service.act(runtime.database, caller.name, id, "acknowledged", remark or Remark())


@router.post("/alerts/{id}/actions", response_model=Alert, responses=documented("alert_not_found"))
def record_action(runtime: Service, caller: Engineer, id: Number, action: Action) -> Any:
    """Record what was done, without changing the alert's state."""
    return service.act(runtime.database, caller.name, id, "action", action)


@router.post(
    "/alerts/{id}/close", response_model=Alert, responses=documented("alert_not_found", "cause_not_cleared")
)
def close_alert(runtime: Service, caller: Engineer, id: Number, remark: Remark | None = None) -> Any:
    """Only once its cause has cleared."""
    catch_up(runtime, service.get(runtime.database, id)["face"])
    return service.act(runtime.database, caller.name, id, "closed", remark or Remark())


@router.get("/webhooks")
def list_webhooks(runtime: Service, _: Admin, paging: Paged) -> Page[Webhook]:
    return webhooks.list_webhooks(runtime.database, paging)


@router.post(
    "/webhooks", status_code=201, response_model=CreatedWebhook, responses=documented("too_many_webhooks")
)
def create_webhook(runtime: Service, caller: Admin, new: NewWebhook) -> Any:
    """From now on, each announcement is posted to the URL, signed as Standard Webhooks, until it is taken."""
    return webhooks.create(runtime.database, caller.name, new)


@router.get("/webhooks/{id}", response_model=Webhook, responses=documented("webhook_not_found"))
def get_webhook(runtime: Service, _: Admin, id: Number) -> Any:
    return webhooks.get(runtime.database, id)


@router.delete("/webhooks/{id}", status_code=204, responses=documented("webhook_not_found"))
def delete_webhook(runtime: Service, caller: Admin, id: Number) -> None:
    """Its waiting messages are cancelled."""
    webhooks.delete(runtime.database, caller.name, id)


@router.get("/webhooks/{id}/deliveries", responses=documented("webhook_not_found"))
def list_deliveries(
    runtime: Service, _: Admin, id: Number, paging: Paged, state: DeliveryState | None = None
) -> Page[Delivery]:
    """The delivery log, newest first."""
    return webhooks.list_deliveries(runtime.database, id, state, paging)
