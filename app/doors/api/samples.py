import asyncio
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response

from app.doors.web.dependencies import Engineer, Ledger, ModelId, Monitor, Number, Paged, Service
from app.doors.web.problems import documented
from app.doors.web.responses import TABLE, json_response, table_response
from app.modelling.samples import files, imports, service
from app.modelling.samples.schemas import Admission, Import, ImportReport, Sample
from app.platform.paging import Page
from app.sheets.writer import FileFormat
from app.terms.messages import Language

router = APIRouter(tags=["Samples"], prefix="/models/{id}", responses=documented("model_not_found"))


@router.post("/samples", response_model=Admission)
async def add_samples(runtime: Service, caller: Engineer, id: ModelId, request: Request) -> Response:
    """Store cases with known outcomes, all or nothing.

    One that resembles a stored case of the same outcome is `redundant`: it is kept, and adds to that case's
    weight. Any other is `accepted`, and leads to a rebuild.
    """
    body = await request.body()
    return json_response(await runtime.run(len(body), service.post, caller.name, id, body))


@router.get("/samples")
def list_samples(
    runtime: Service,
    _: Engineer,
    id: ModelId,
    paging: Paged,
    status: Annotated[
        Literal["accepted", "redundant", "retired", "all"] | None,
        Query(description="By default, all but the retired."),
    ] = None,
    order: Literal["oldest", "newest"] = "oldest",
) -> Page[Sample]:
    return service.list_samples(runtime.database, id, paging, status, order == "newest")


@router.post("/samples/import", response_model=ImportReport, responses=documented("unreadable_file"))
async def import_samples(
    runtime: Service,
    caller: Engineer,
    id: ModelId,
    file: Ledger,
    dry_run: Annotated[bool, Query(description="Show what would happen, and store nothing.")] = False,
    replace_changed: Annotated[
        bool, Query(description="Retire the samples whose rows have changed, and add those rows.")
    ] = False,
) -> Any:
    """Import a ledger, all or nothing. Rows that are stored already are passed over."""
    size = len(file.data) + await asyncio.to_thread(service.store_bytes, runtime.database, id)
    options = imports.ImportOptions(dry_run, replace_changed)
    return await runtime.run(size, imports.import_ledger, caller.name, id, file, options)


@router.get("/samples/template", response_class=Response, responses=TABLE)
def get_template(
    runtime: Service, _: Monitor, id: ModelId, format: FileFormat = "xlsx", language: Language = "en"
) -> Response:
    """An empty ledger with this model's columns."""
    return table_response(files.empty_ledger(runtime, id, format, language), f"{id}-template", format)


@router.get("/samples/export", response_class=Response, responses=TABLE | documented("too_many_rows"))
async def export_samples(
    runtime: Service, _: Engineer, id: ModelId, format: FileFormat = "csv", language: Language = "en"
) -> Response:
    """The live samples, as a file that imports again unchanged."""
    size = await asyncio.to_thread(service.store_bytes, runtime.database, id)
    return table_response(
        await runtime.run(size, files.export, id, format, language), f"{id}-samples", format
    )


@router.get(
    "/samples/{sample}", response_model=Sample, responses=documented("model_not_found", "sample_not_found")
)
def get_sample(runtime: Service, _: Engineer, id: ModelId, sample: Number) -> Any:
    return service.get(runtime.database, id, sample)


@router.delete(
    "/samples/{sample}", response_model=Sample, responses=documented("model_not_found", "sample_not_found")
)
async def retire_sample(runtime: Service, caller: Engineer, id: ModelId, sample: Number) -> Any:
    """Leave a sample out of later versions. Its record stays, and its followers are judged again."""
    size = await asyncio.to_thread(service.store_bytes, runtime.database, id)
    return await runtime.run(size, service.retire, caller.name, id, sample)


@router.get("/imports")
def list_imports(runtime: Service, _: Engineer, id: ModelId, paging: Paged) -> Page[Import]:
    return imports.list_imports(runtime.database, id, paging)


@router.delete(
    "/imports/{number}", response_model=Import, responses=documented("model_not_found", "import_not_found")
)
async def undo_import(runtime: Service, caller: Engineer, id: ModelId, number: Number) -> Any:
    """Retire every sample that an import added."""
    size = await asyncio.to_thread(service.store_bytes, runtime.database, id)
    return await runtime.run(size, imports.undo, caller.name, id, number)
