from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from app.monitoring.faces.schemas import (
    Change,
    CurrentFactor,
    Danger,
    LimitLine,
    PastAssessment,
    StoredReading,
    Trend,
    TrendPoint,
)
from app.rules.checks import Check, SkippedCheck
from app.rules.colours import Colour
from app.rules.evidence import SensorState
from app.terms.definition import Number, Switch


class SensorTrend(BaseModel):
    sensor: str
    factor: str
    title: str
    title_zh: str
    unit: str | None
    danger: Danger
    limits: list[LimitLine] = Field(description="Those that it is judged by now.")
    points: list[TrendPoint]


class Trends(Trend):
    sensors: list[SensorTrend] = Field(description="With `by=sensor`, in place of `factors`.")


class PastSensor(BaseModel):
    sensor: str
    factor: str
    state: SensorState
    value: Number | Switch | None = Field(description="Its last valid value then.")
    reading: StoredReading | None = Field(description="Its last reading then, of any status.")
    limits: list[LimitLine]


class PastMoment(BaseModel):
    at: datetime
    warning: Colour = Field(description="What the face showed; `unassessed` if no assessment was in force.")
    assessment: PastAssessment | None = Field(description="The one in force.")
    lapsed: PastAssessment | None = Field(description="With none in force, the last before.")
    change: Change | None = Field(description="The last change up to then, with the setup that it left.")
    sensors: list[PastSensor]
    current: dict[str, CurrentFactor]
    checks: list[Check] = Field(description="Worked out from all readings stored by now, late ones included.")
    skipped: list[SkippedCheck]


class RefusedCell(BaseModel):
    row: int = Field(description="As Excel numbers it.")
    column: str | None
    field: str | None
    message: str
    message_zh: str


class SkippedLine(BaseModel):
    row: int
    reason: Literal["title", "header", "blank", "total", "signature"]


class ReadingsImport(BaseModel):
    """Its lists of rows stop at 1,000; its counts are whole."""

    sheet: str | None
    encoding: str | None = Field(description="What a text file was read as. null for a workbook.")
    layout: Literal["wide", "long"]
    columns: list[dict[str, Any]] = Field(description="How each was read. `read_as: null` was not used.")
    unused_columns: list[str]
    stored: int
    live: int = Field(description="Of those stored, the ones still fresh, which were assessed as they came.")
    duplicates: int = Field(description="Readings that had been stored before.")
    refused_count: int
    refused: list[RefusedCell]
    skipped: list[SkippedLine]
    alerts_recorded: int = Field(description="Old exceedances, kept as closed alerts that told nobody.")
