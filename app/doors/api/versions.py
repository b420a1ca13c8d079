from typing import Any, Literal

from fastapi import APIRouter

from app.doors.web.dependencies import Engineer, ModelId, Paged, RowId, Service, Viewer
from app.doors.web.problems import documented
from app.modelling.schemas import ModelDetail
from app.modelling.status import describe
from app.modelling.training import service
from app.modelling.training.schemas import VersionDetail, VersionSummary
from app.platform.paging import Page

router = APIRouter(tags=["Versions"], prefix="/models/{id}", responses=documented("model_not_found"))
_UNKNOWN = documented("model_not_found", "version_not_found")


@router.post("/rebuild", status_code=202, response_model=ModelDetail, responses=documented("too_few_samples"))
def rebuild(runtime: Service, caller: Engineer, id: ModelId) -> Any:
    """Ask for a new version. It is done when the model's `rebuild_pending` is false."""
    service.ask_for_rebuild(runtime.database, caller, id)
    return describe(runtime.registry, caller.scope, id)


@router.get("/versions")
def list_versions(
    runtime: Service,
    caller: Viewer,
    id: ModelId,
    paging: Paged,
    order: Literal["oldest", "newest"] = "oldest",
) -> Page[VersionSummary]:
    return service.list_versions(runtime.database, caller.scope, id, paging, order == "newest")


@router.get("/versions/{number}", response_model=VersionDetail, responses=_UNKNOWN)
def get_version(runtime: Service, caller: Viewer, id: ModelId, number: RowId) -> Any:
    return service.get_version(runtime.database, caller.scope, id, number)


@router.post("/versions/{number}/activate", response_model=ModelDetail, responses=_UNKNOWN)
def activate_version(runtime: Service, caller: Engineer, id: ModelId, number: RowId) -> Any:
    """Serve this version. Going back to an older one sets `promotion` to `manual` until a PATCH."""
    service.activate(runtime.registry, caller, id, number)
    return describe(runtime.registry, caller.scope, id)
