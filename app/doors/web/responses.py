from typing import Any
from urllib.parse import quote

import orjson
from fastapi import Response

from app.sheets.writer import FileFormat

_TYPES = {"csv": "text/csv", "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"}
TABLE: dict[int | str, dict[str, Any]] = {
    200: {"description": "A table.", "content": {media: {} for media in _TYPES.values()}}
}


def json_response(content: Any, status: int = 200) -> Response:
    """For content that is JSON-ready, and too large or too frequent to pass through a response model."""
    return Response(orjson.dumps(content), status, media_type="application/json")


def table_response(table: bytes, name: str, format: FileFormat, unused_columns: str = "") -> Response:
    """`name` must be an identifier, as it goes into a header."""
    headers = {"Content-Disposition": f'attachment; filename="{name}.{format}"'}
    if unused_columns:
        headers["Seamwatch-Unused-Columns"] = quote(unused_columns)
    return Response(table, media_type=_TYPES[format], headers=headers)
