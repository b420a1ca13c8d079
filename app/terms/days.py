"""Days of the site's calendar."""

import re
from datetime import date, datetime, time, timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator

from app.terms.errors import Invalid
from app.terms.messages import say
from app.terms.times import moment_at

_DAY = re.compile(r"(19|2[01])[0-9]{2}-[0-9]{2}-[0-9]{2}")


def _written_day(value: Any) -> date:
    # pydantic would also read a number, as seconds since 1970.
    try:
        return date.fromisoformat(str(value) if _DAY.fullmatch(str(value)) else "")
    except ValueError:
        raise Invalid(say("site_day.invalid")) from None


SiteDay = Annotated[date, BeforeValidator(_written_day)]


def day_at(stamp: float, zone: ZoneInfo) -> date:
    return moment_at(stamp, zone).date()


def day_span(day: date, zone: ZoneInfo) -> tuple[float, float]:
    """Its midnight and the next, which are not 24 hours apart when the clocks change."""
    since, until = (datetime.combine(one, time(), zone).timestamp() for one in (day, day + timedelta(1)))
    return since, until
