"""What routes ask for: the runtime, a caller of some role, and parameters that many of them share."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import Depends, File, Form, Path, Query, Request, Security, UploadFile
from fastapi.requests import HTTPConnection
from fastapi.security import HTTPBearer
from pydantic import TypeAdapter

from app.access.callers import Caller, Role, unauthorized
from app.doors.runtime import Runtime
from app.platform.paging import Paging, Span
from app.sheets.files import LedgerFile
from app.terms.definition import Identifier, Name
from app.terms.errors import invalid_field
from app.terms.messages import say
from app.terms.times import Moment, seconds


class _Key(HTTPBearer):
    """Declares the scheme in the API docs. The gateway has checked the key by now."""

    async def __call__(self, request: HTTPConnection) -> Any:
        if (caller := request.scope.get("caller")) is None:
            raise unauthorized()
        return caller


_key = _Key(scheme_name="key")
# Declared for the API docs. The gateway has narrowed the caller's scope by now.
_Narrowing = Annotated[
    str | None, Query(description="With a key of the whole group: see and act as this mine alone.")
]


def _with_role(role: Role) -> Callable[..., Coroutine[Any, Any, Caller]]:
    async def check(
        caller: Annotated[Caller, Security(_key, scopes=[role])], mine: _Narrowing = None
    ) -> Caller:
        caller.require(role)
        return caller

    return check


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


async def _paging(limit: Annotated[int, Query(ge=1, le=1000)] = 100, cursor: Name | None = None) -> Paging:
    return Paging(limit, cursor)


async def _span(
    runtime: Annotated[Runtime, Depends(_runtime)],
    since: Moment | None = None,
    until: Annotated[Moment | None, Query(description="Up to, but not including, this time.")] = None,
) -> Span:
    return Span(*(seconds(end, runtime.zone) if end else None for end in (since, until)))


Range = Annotated[Span, Depends(_span)]
Service = Annotated[Runtime, Depends(_runtime)]
Viewer = Annotated[Caller, Depends(_with_role("viewer"))]
Dispatcher = Annotated[Caller, Depends(_with_role("dispatcher"))]
Monitor = Annotated[Caller, Depends(_with_role("monitor"))]
Engineer = Annotated[Caller, Depends(_with_role("engineer"))]
Admin = Annotated[Caller, Depends(_with_role("admin"))]
Paged = Annotated[Paging, Depends(_paging)]
ModelId = Annotated[Identifier, Path(description="The model's id.", examples=["outburst-risk"])]
RowId = Annotated[int, Path(ge=0, lt=2**31, examples=[1])]
Upload = Annotated[UploadFile, File(description="CSV, TSV, .xlsx or .xls.")]

_MAPPING = TypeAdapter(dict[str, str])
_SHEET = "The sheet to read, if the workbook has several that fit."
_COLUMNS = 'JSON from a header or column letter to a field, or to "" to ignore it: `{"P": "gas_pressure"}`.'
_ENCODING = "Of a text file, such as `gbk` or `utf-8`, if it is misread without."
Encoding = Annotated[Name | None, Form(description=_ENCODING, examples=[""])]


async def _ledger(
    file: Upload,
    sheet: Annotated[Name | None, Form(description=_SHEET, examples=[""])] = None,
    mapping: Annotated[str | None, Form(description=_COLUMNS, examples=[""])] = None,
    encoding: Encoding = None,
) -> LedgerFile:
    try:
        columns = _MAPPING.validate_json(mapping) if mapping else None
    except ValueError:
        raise invalid_field("mapping", say("invalid.mapping")) from None
    name = "".join(filter(str.isprintable, file.filename or ""))[-200:]
    return LedgerFile(name, await file.read(), sheet, columns, encoding)


UploadedLedger = Annotated[LedgerFile, Depends(_ledger)]
