"""The dates of a face's surveyed factors, and when they expire."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from app.monitoring.faces.batches import MAX_AHEAD_SECONDS
from app.monitoring.faces.schemas import Setup
from app.terms.definition import Factors
from app.terms.errors import FieldError, field_error
from app.terms.messages import say
from app.terms.times import DAY


def errors(sent: Setup, now: float) -> Iterator[FieldError]:
    for part, names in (("surveyed_at", sent.surveyed_at), ("valid_days", sent.valid_days)):
        for name in (one for one in names if one not in sent.factors):
            yield field_error(f"{part}.{name}", say("invalid_face.not_surveyed"))
    for name, moment in sent.surveyed_at.items():
        if (ahead := moment.timestamp() - now) > MAX_AHEAD_SECONDS:
            yield field_error(f"surveyed_at.{name}", say("invalid_reading.ahead", seconds=ahead))


def set_at(factors: Factors, before: Mapping[str, Any], now: float) -> dict[str, float]:
    """Saving a face again makes no survey younger, even if its stated date is left out."""
    known = dates(before)
    return {
        name: known[name] if name in known and before["factors"].get(name) == value else now
        for name, value in factors.items()
    }


def dates(setup: Mapping[str, Any]) -> dict[str, float]:
    stated = setup.get("surveyed_at", {})
    return {
        **setup.get("set_at", {}),
        **{name: datetime.fromisoformat(text).timestamp() for name, text in stated.items()},
    }


def expiries(setup: Mapping[str, Any], dates: Mapping[str, float]) -> dict[str, float]:
    return {name: dates[name] + days * DAY for name, days in setup.get("valid_days", {}).items()}
