import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Body, Form

from app.doors.runtime import HEAVY
from app.doors.web.dependencies import Encoding, Engineer, ModelId, Paged, Service, Upload, Viewer
from app.doors.web.problems import documented
from app.learning.roster import methods_of
from app.modelling import copying, status
from app.modelling.catalog import service
from app.modelling.catalog.schemas import Draft, ModelChanges, ModelCopy, NewModel
from app.modelling.schemas import Model, ModelDetail
from app.platform.paging import Page
from app.rules.factors import CHECK_FACTORS
from app.sheets.files import LedgerFile
from app.terms.definition import Identifier, Name

router = APIRouter(tags=["Models"], prefix="/models")

_EXAMPLE = {
    "id": "roof-fall",
    "features": [
        {"name": "depth", "unit": "m", "min": 0, "aliases": ["埋深"], "danger": "high"},
        {"name": "fault", "type": "flag"},
        {"name": "roof", "type": "category", "categories": ["sandstone", "mudstone"]},
    ],
    "target": {"name": "fall", "type": "levels", "levels": ["no", "yes"], "safe": "no"},
}


@router.get("")
def list_models(runtime: Service, caller: Viewer, paging: Paged) -> Page[Model]:
    return status.list_models(runtime.registry, caller.scope, paging)


@router.post(
    "", status_code=201, response_model=ModelDetail, responses=documented("model_exists", "too_many_models")
)
async def define_model(
    runtime: Service, caller: Engineer, definition: Annotated[NewModel, Body(examples=[_EXAMPLE])]
) -> Any:
    """Define a mine's own model. It gets all that a built-in has, with its own operations here."""
    await runtime.run(
        HEAVY if definition.methods else 0, lambda here: service.create(here.database, caller, definition)
    )
    return await asyncio.to_thread(status.describe, runtime.registry, caller.scope, definition.id)


@router.post("/draft/file", response_model=Draft, responses=documented("unreadable_file"))
async def draft_model(
    runtime: Service,
    caller: Engineer,
    file: Upload,
    id: Annotated[Identifier, Form()],
    sheet: Annotated[Name | None, Form()] = None,
    target: Annotated[Name | None, Form(description="Its header. By default, the last column.")] = None,
    encoding: Encoding = None,
) -> Any:
    """Propose a definition from a spreadsheet's columns. Nothing is stored: review it, then post it."""
    ledger = LedgerFile("", await file.read(), sheet, encoding=encoding)
    return await runtime.run(
        len(ledger.data), lambda _: ledger.draft(id, target, list(CHECK_FACTORS.values()))
    )


@router.get("/{id}", response_model=ModelDetail, responses=documented("model_not_found"))
def get_model(runtime: Service, caller: Viewer, id: ModelId) -> Any:
    return status.describe(runtime.registry, caller.scope, id)


@router.get("/{id}/methods", responses=documented("model_not_found"))
def list_methods(runtime: Service, caller: Viewer, id: ModelId) -> list[str]:
    """Those that suit its target."""
    definition = runtime.registry.read(caller.scope, id).definition
    return [method.name for method in methods_of(definition.model_copy(update={"methods": None}))]


@router.patch("/{id}", response_model=ModelDetail, responses=documented("model_not_found"))
async def change_model(
    runtime: Service,
    caller: Engineer,
    id: ModelId,
    changes: Annotated[ModelChanges, Body(examples=[{"miss_rate": 0.05}])],
) -> Any:
    """Change methods and policy. No sample is lost, and a change that affects the fit starts a rebuild."""
    await runtime.run(
        HEAVY if changes.methods else 0, lambda here: service.change(here.database, caller, id, changes)
    )
    return await asyncio.to_thread(status.describe, runtime.registry, caller.scope, id)


@router.post(
    "/{id}/copy",
    status_code=201,
    response_model=ModelDetail,
    responses=documented("model_not_found", "model_exists", "too_many_models"),
)
def copy_model(
    runtime: Service,
    caller: Engineer,
    id: ModelId,
    wanted: Annotated[ModelCopy | None, Body(examples=[{"id": "outburst-risk-east"}])] = None,
) -> Any:
    """A model of the mine's own, with this one's definition and policy and the mine's own live samples."""
    copy_id = copying.copy(runtime.database, caller, id, wanted or ModelCopy())
    return status.describe(runtime.registry, caller.scope, copy_id)


@router.delete("/{id}", status_code=204, responses=documented("model_not_found", "model_built_in"))
def delete_model(runtime: Service, caller: Engineer, id: ModelId) -> None:
    """Stop serving a mine's own model. Its samples and predictions stay in the database."""
    service.delete(runtime.database, caller, id)
    runtime.registry.refresh()
