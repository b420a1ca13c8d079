import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Body, Form

from app.doors.runtime import HEAVY
from app.doors.web.dependencies import Engineer, ModelId, Monitor, Paged, Service, Upload
from app.doors.web.problems import documented
from app.modelling import status
from app.modelling.catalog import service
from app.modelling.catalog.schemas import Model, ModelChanges, ModelDetail
from app.modelling.samples.files import draft
from app.platform.paging import Page
from app.terms.definition import Definition, Identifier, Name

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
def list_models(runtime: Service, _: Monitor, paging: Paged) -> Page[Model]:
    return status.list_models(runtime, paging)


@router.post(
    "", status_code=201, response_model=ModelDetail, responses=documented("model_exists", "too_many_models")
)
async def define_model(
    runtime: Service, caller: Engineer, definition: Annotated[Definition, Body(examples=[_EXAMPLE])]
) -> Any:
    """Define a mine's own model. It gets all that a built-in has, with its own operations here."""
    await runtime.run(HEAVY if definition.methods else 0, service.create, caller.name, definition)
    return await asyncio.to_thread(status.describe, runtime, definition.id)


@router.post("/draft/file", response_model=Definition, responses=documented("unreadable_file"))
async def draft_model(
    runtime: Service,
    _: Engineer,
    file: Upload,
    id: Annotated[Identifier, Form()],
    sheet: Annotated[Name | None, Form()] = None,
    target: Annotated[Name | None, Form(description="Its header. By default, the last column.")] = None,
) -> Any:
    """Propose a definition from a spreadsheet's columns. Nothing is stored: review it, then post it."""
    data = await file.read()
    return await runtime.run(len(data), draft, data, id, sheet, target)


@router.get("/{id}", response_model=ModelDetail, responses=documented("model_not_found"))
def get_model(runtime: Service, _: Monitor, id: ModelId) -> Any:
    return status.describe(runtime, id)


@router.patch("/{id}", response_model=ModelDetail, responses=documented("model_not_found"))
async def change_model(
    runtime: Service,
    caller: Engineer,
    id: ModelId,
    changes: Annotated[ModelChanges, Body(examples=[{"miss_rate": 0.05}])],
) -> Any:
    """Change methods and policy. No sample is lost, and a change that affects the fit starts a rebuild."""
    await runtime.run(HEAVY if changes.methods else 0, service.change, caller.name, id, changes)
    return await asyncio.to_thread(status.describe, runtime, id)


@router.delete("/{id}", status_code=204, responses=documented("model_not_found", "model_built_in"))
def delete_model(runtime: Service, caller: Engineer, id: ModelId) -> None:
    """Stop serving a mine's own model. Its samples and predictions stay in the database."""
    service.delete(runtime, caller.name, id)
    runtime.registry.refresh()
