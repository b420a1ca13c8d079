"""Times as callers write them. They are stored as seconds since 1970 and answered in UTC."""

import re
from datetime import datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, WithJsonSchema

_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def _written_out(value: Any) -> Any:
    # pydantic would read a bare number as seconds or milliseconds, by its size.
    if not isinstance(value, datetime) and not (isinstance(value, str) and _DATE.match(value)):
        raise ValueError("Input should be an ISO 8601 time, such as 2026-03-01T08:30:00+08:00")
    return value


def _plausible(moment: datetime) -> datetime:
    if not 1900 <= moment.year < 2200:
        raise ValueError("The year should be from 1900 to 2199")
    return moment


Moment = Annotated[
    datetime,
    BeforeValidator(_written_out),
    AfterValidator(_plausible),
    WithJsonSchema(
        {
            "type": "string",
            "description": "ISO 8601. Without a zone, the site's is meant.",
            "examples": ["2026-03-01T08:30:00+08:00"],
        }
    ),
]


def seconds(moment: datetime, zone: ZoneInfo) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
