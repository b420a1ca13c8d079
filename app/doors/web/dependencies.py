"""What routes ask for: the runtime, a caller of some role, and parameters that many of them share."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import Depends, File, Form, Path, Query, Request, Security, UploadFile
from fastapi.requests import HTTPConnection
from fastapi.security import HTTPBearer
from pydantic import TypeAdapter

from app.access.keyring import Caller, Role, unauthorized
from app.doors.runtime import Runtime
from app.modelling.samples.files import LedgerFile
from app.platform.paging import Paging
from app.terms.definition import Identifier, Name
from app.terms.errors import field_error, invalid


class _Key(HTTPBearer):
    """Declares the scheme in the API docs. The gateway has checked the key by now."""

    async def __call__(self, request: HTTPConnection) -> Any:
        if (caller := request.scope.get("caller")) is None:
            raise unauthorized()
        return caller


_key = _Key(scheme_name="key")


def _with_role(role: Role) -> Callable[..., Coroutine[Any, Any, Caller]]:
    async def check(caller: Annotated[Caller, Security(_key, scopes=[role])]) -> Caller:
        caller.require(role)
        return caller

    return check


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


async def _paging(limit: Annotated[int, Query(ge=1, le=1000)] = 100, cursor: Name | None = None) -> Paging:
    return Paging(limit, cursor)


Service = Annotated[Runtime, Depends(_runtime)]
Monitor = Annotated[Caller, Depends(_with_role("monitor"))]
Engineer = Annotated[Caller, Depends(_with_role("engineer"))]
Admin = Annotated[Caller, Depends(_with_role("admin"))]
Paged = Annotated[Paging, Depends(_paging)]
ModelId = Annotated[Identifier, Path(description="The model's id.", examples=["outburst-risk"])]
Number = Annotated[int, Path(ge=0, lt=2**31, examples=[1])]
Upload = Annotated[UploadFile, File(description="CSV, TSV, .xlsx or .xls.")]

_MAPPING = TypeAdapter(dict[str, str])
_SHEET = "The sheet to read, if the workbook has several that fit."
_COLUMNS = 'JSON from a header or column letter to a field, or to "" to ignore it: `{"P": "gas_pressure"}`.'


async def _ledger(
    file: Upload,
    sheet: Annotated[Name | None, Form(description=_SHEET, examples=[""])] = None,
    mapping: Annotated[str | None, Form(description=_COLUMNS, examples=[""])] = None,
) -> LedgerFile:
    try:
        columns = _MAPPING.validate_json(mapping) if mapping else None
    except ValueError:
        message = "Input should be a JSON object of texts", "必须是由文本组成的 JSON 对象"
        raise invalid([field_error("mapping", *message)]) from None
    name = "".join(filter(str.isprintable, file.filename or ""))[-200:]
    return LedgerFile(name, await file.read(), sheet, columns)


Ledger = Annotated[LedgerFile, Depends(_ledger)]
