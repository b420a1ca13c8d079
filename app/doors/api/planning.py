"""The routes that need no cases: checks for a table, and a planned face's emission."""

import asyncio
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import TypeAdapter
from typing_extensions import TypedDict

from app.doors.web.bodies import parse_json
from app.doors.web.dependencies import Monitor, Service, UploadedLedger
from app.doors.web.documenting import inlined
from app.doors.web.problems import documented
from app.doors.web.responses import TABLE, json_response, table_response
from app.modelling.planning import emission, files
from app.modelling.planning.schemas import PlannedEmission
from app.rules.limits import FaceKind
from app.rules.split_source import CoalFacePlan, HeadingPlan
from app.sheets.files import Presentation
from app.sheets.writer import FileFormat
from app.terms.messages import Language
from app.terms.validation import validated

router = APIRouter(tags=["Planning"])


class _Kind(TypedDict):
    kind: Literal["coal_face", "heading"]


# The kind is read first, so that errors name the fields of that kind alone.
_KIND = TypeAdapter(_Kind)
_PLANS: dict[str, TypeAdapter[Any]] = {
    "coal_face": TypeAdapter(CoalFacePlan),
    "heading": TypeAdapter(HeadingPlan),
}
_COAL_FACE = {
    "kind": "coal_face",
    "gas_content": 10,
    "residual_gas_content": 5,
    "seam_thickness": 2.8,
    "mining_height": 2.8,
    "face_length": 150,
    "drained_width": 10.5,
    "recovery": 0.99,
    "neighbours": [
        {"seam_thickness": 2.8, "gas_content": 8, "residual_gas_content": 5, "release_rate": 0.42}
    ],
    "daily_output": 2000,
    "emission_unevenness": 1.5,
    "air_supply": 1200,
    "depth": 520,
    "daily_advance": 3.3,
}
_HEADING = {
    "kind": "heading",
    "gas_content": 9,
    "residual_gas_content": 6,
    "coal_perimeter": 7,
    "coal_section": 8,
    "length": 1000,
    "daily_advance": 2.6667,
    "volatile_matter": 7.05,
    "density": 1.46,
    "emission_unevenness": 2,
    "air_supply": 300,
}
_PLAN_BODY = {
    "schema": {"oneOf": [inlined(plan) for plan in _PLANS.values()]},
    "examples": {plan["kind"]: {"value": plan} for plan in (_COAL_FACE, _HEADING)},
}


@router.post("/checks/file", response_class=Response, responses=TABLE | documented("unreadable_file"))
async def check_file(
    runtime: Service,
    _: Monitor,
    file: UploadedLedger,
    kind: Annotated[FaceKind, Query(description="Of the rows that do not give their own.")] = "coal_face",
    format: Annotated[FileFormat | None, Query(description="By default, as the file is.")] = None,
    language: Language = "en",
) -> Response:
    """A table of boreholes or faces in, the same table with each check out. It needs no model."""
    output = Presentation(format or file.format, language, runtime.zone)
    table, unused = await runtime.run(len(file.data), lambda _: files.check_ledger(file, kind, output))
    return table_response(table, "checks", output.format, unused)


@router.post(
    "/planning/emission",
    response_model=PlannedEmission,
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": _PLAN_BODY}}},
)
async def plan_emission(runtime: Service, caller: Monitor, request: Request) -> Response:
    """A planned face's emission by the split-source method, the air it needs, and what its air allows.

    Where `gas-emission` is trained, its answer stands beside it, and is recorded like any other.
    """
    sent = parse_json(await request.body())
    plan = validated(_PLANS[validated(_KIND, sent)["kind"]], sent)
    return json_response(
        await asyncio.to_thread(emission.plan_emission, runtime.registry, runtime.line, caller, plan)
    )
