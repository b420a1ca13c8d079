import asyncio
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response

from app.doors.runtime import Runtime
from app.doors.web.bodies import new_samples
from app.doors.web.dependencies import (
    Engineer,
    ModelId,
    Paged,
    RowId,
    Service,
    UploadedLedger,
    Viewer,
)
from app.doors.web.problems import documented
from app.doors.web.responses import TABLE, json_response, table_response
from app.modelling.samples import files, imports, service, undoing
from app.modelling.samples.schemas import Admission, Import, ImportReport, Sample
from app.platform.paging import Page
from app.sheets.files import Presentation
from app.sheets.writer import FileFormat, template
from app.terms.definition import Name
from app.terms.messages import Language

router = APIRouter(tags=["Samples"], prefix="/models/{id}", responses=documented("model_not_found"))
DryRun = Annotated[bool, Query(description="Show what would happen, and store nothing.")]


@router.post("/samples", response_model=Admission)
async def add_samples(
    runtime: Service, caller: Engineer, id: ModelId, request: Request, dry_run: DryRun = False
) -> Response:
    """Store samples: rows with known outcomes, all or nothing.

    One that resembles a sample of the same mine and outcome is `redundant`: it is kept, and adds to that
    sample's weight. Any other is `accepted`, and leads to a rebuild.
    """
    body = await request.body()

    def add(here: Runtime) -> dict[str, Any]:
        new = new_samples(here.registry.read(caller.scope, id).inputs, body, here.zone)
        return service.add(here.stores, caller, id, new, dry_run)

    return json_response(await runtime.run(len(body), add))


@router.get("/samples")
def list_samples(
    runtime: Service,
    caller: Engineer,
    id: ModelId,
    paging: Paged,
    status: Annotated[
        Literal["accepted", "redundant", "retired", "all"] | None,
        Query(description="By default, all but the retired."),
    ] = None,
    order: Literal["oldest", "newest"] = "oldest",
) -> Page[Sample]:
    return service.list_samples(runtime.database, caller.scope, id, paging, status, order == "newest")


@router.post("/samples/import", response_model=ImportReport, responses=documented("unreadable_file"))
async def import_samples(
    runtime: Service,
    caller: Engineer,
    id: ModelId,
    file: UploadedLedger,
    dry_run: DryRun = False,
    replace_changed: Annotated[
        bool, Query(description="Make the ledger equal the file: take changed rows, and retire what is gone.")
    ] = False,
    ledger: Annotated[
        Name | None,
        Query(description="By default, the ledger that the file mostly overlaps, else a new one."),
    ] = None,
) -> Any:
    """Import a ledger, all or nothing. Rows that are stored already are passed over."""
    size = len(file.data) + await asyncio.to_thread(service.store_bytes, runtime.database, caller.scope, id)
    options = imports.ImportOptions(dry_run, replace_changed, ledger)
    return await runtime.run(
        size, lambda here: imports.import_ledger(here.stores, caller, id, file, here.zone, options)
    )


@router.get("/samples/template", response_class=Response, responses=TABLE)
def get_template(
    runtime: Service, caller: Viewer, id: ModelId, format: FileFormat = "xlsx", language: Language = "en"
) -> Response:
    """An empty ledger with this model's columns."""
    definition = runtime.registry.read(caller.scope, id).definition
    return table_response(template(definition, format, language), f"{id}-template", format)


@router.get("/samples/export", response_class=Response, responses=TABLE | documented("too_many_rows"))
async def export_samples(
    runtime: Service, caller: Engineer, id: ModelId, format: FileFormat = "csv", language: Language = "en"
) -> Response:
    """One mine's live samples, as a file that imports again unchanged.

    A key of the whole group needs `?mine=` once a mine other than `default` has samples of a group's model.
    """
    size = await asyncio.to_thread(service.store_bytes, runtime.database, caller.scope, id)
    output = Presentation(format, language, runtime.zone)
    table = await runtime.run(size, lambda here: files.export(here.database, caller.scope, id, output))
    return table_response(table, f"{id}-samples", format)


@router.get(
    "/samples/{sample}", response_model=Sample, responses=documented("model_not_found", "sample_not_found")
)
def get_sample(runtime: Service, caller: Engineer, id: ModelId, sample: RowId) -> Any:
    return service.get(runtime.database, caller.scope, id, sample)


@router.delete(
    "/samples/{sample}", response_model=Sample, responses=documented("model_not_found", "sample_not_found")
)
async def retire_sample(runtime: Service, caller: Engineer, id: ModelId, sample: RowId) -> Any:
    """Leave a sample out of later versions. Its record stays, and its followers are judged again."""
    size = await asyncio.to_thread(service.store_bytes, runtime.database, caller.scope, id)
    return await runtime.run(size, lambda here: service.retire(here.database, caller, id, sample))


@router.post(
    "/samples/{sample}/restore",
    response_model=Sample,
    responses=documented("model_not_found", "sample_not_found", "retired_by_import", "external_id_taken"),
)
async def restore_sample(runtime: Service, caller: Engineer, id: ModelId, sample: RowId) -> Any:
    """Bring back a sample that was retired by hand. It is judged again."""
    size = await asyncio.to_thread(service.store_bytes, runtime.database, caller.scope, id)
    return await runtime.run(size, lambda here: service.restore(here.database, caller, id, sample))


@router.get("/imports")
def list_imports(runtime: Service, caller: Engineer, id: ModelId, paging: Paged) -> Page[Import]:
    return imports.list_imports(runtime.database, caller.scope, id, paging)


@router.delete(
    "/imports/{number}", response_model=Import, responses=documented("model_not_found", "import_not_found")
)
async def undo_import(runtime: Service, caller: Engineer, id: ModelId, number: RowId) -> Any:
    """Retire the samples that an import added, and bring back those that it retired."""
    size = await asyncio.to_thread(service.store_bytes, runtime.database, caller.scope, id)
    return await runtime.run(size, lambda here: undoing.undo(here.database, caller, id, number))
