from typing import Annotated, Any

from fastapi import APIRouter, File, Path, UploadFile

from app.doors.web.dependencies import Monitor, Paged, Service, Viewer
from app.doors.web.problems import documented
from app.monitoring.intake import views
from app.monitoring.intake.framing import MAX_FILE_BYTES
from app.monitoring.intake.schemas import ExchangeRefusal, ExchangeStatus, FileReceipt, MinePoint
from app.platform.paging import Page
from app.terms.definition import Identifier

router = APIRouter(tags=["Exchange files"])
MineId = Annotated[Identifier, Path(description="The mine's id.", examples=["default"])]
UNKNOWN = documented("mine_not_found")


@router.post("/mines/{id}/exchange", responses=documented("mine_not_found", "unreadable_file"))
def post_exchange_file(
    runtime: Service,
    caller: Monitor,
    id: MineId,
    file: Annotated[UploadFile, File(description="Under its own name, which gives its type.")],
) -> FileReceipt:
    """Take one national exchange file. Its good records are kept; with none, it is a 422."""
    # In a thread, and never a child process: an alert must not queue behind someone's import.
    return runtime.intake.receive(caller, id, file.filename or "", file.file.read(MAX_FILE_BYTES + 1))


@router.get("/mines/{id}/exchange", response_model=ExchangeStatus, responses=UNKNOWN)
def get_exchange(runtime: Service, caller: Viewer, id: MineId) -> Any:
    """How many files of each type were taken, passed over and refused."""
    return views.status(runtime.database, caller.scope, id)


@router.get("/mines/{id}/exchange/refusals", responses=UNKNOWN)
def list_exchange_refusals(
    runtime: Service, caller: Viewer, id: MineId, paging: Paged
) -> Page[ExchangeRefusal]:
    """What was wrong with files and records, latest first. The last 500 are kept."""
    return views.list_refusals(runtime.database, caller.scope, id, paging)


@router.get("/mines/{id}/points", responses=UNKNOWN)
def list_points(runtime: Service, caller: Viewer, id: MineId, paging: Paged) -> Page[MinePoint]:
    """Each point of its files, and the face that has it. To move one, list it in a face's `sensors`."""
    return views.list_points(runtime.database, caller.scope, id, paging)
