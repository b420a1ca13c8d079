from typing import Any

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


def table_response(table: bytes, name: str, format: FileFormat) -> Response:
    """`name` must be an identifier, as it goes into a header."""
    disposition = f'attachment; filename="{name}.{format}"'
    return Response(table, media_type=_TYPES[format], headers={"Content-Disposition": disposition})
