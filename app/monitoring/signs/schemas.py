from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from app.rules.signs import SignKind
from app.terms.times import Stamp

FindingState = Literal["sign", "no_sign", "too_little_history", "too_few_readings", "over_range", "no_blasts"]
AnalysisStatus = Literal["sign", "no_sign", "not_judged"]


class SignHour(BaseModel):
    time: Stamp = Field(description="The hour's end.")
    low: float | None
    high: float | None
    figure: float | None


class BaselineDay(BaseModel):
    day: date
    figure: float = Field(description="Its worst.")


class FoundBlast(BaseModel):
    time: Stamp
    peak: float
    jump: float = Field(description="How far the peak is above the methane just before it.")


class SignFinding(BaseModel):
    """One kind of sign, looked for in one sensor."""

    kind: SignKind
    sensor: str
    factor: str
    title: str
    title_zh: str
    unit: str | None
    state: FindingState
    message: str
    message_zh: str
    figure: float | None = Field(description="The day's worst.")
    time: Stamp | None = Field(description="The end of the hour that had it.")
    began_at: Stamp | None = Field(description="The end of the day's first hour that was past the limit.")
    usual: float | None = Field(description="The worst figure of an ordinary day.")
    limit: float | None = Field(description="null while there is too little history.")
    hours_judged: int
    baseline: list[BaselineDay]
    curve: list[SignHour] = Field(description="The day, and the two before it.")
    blasts: list[FoundBlast] = Field(description="For `blast_peaks`: those within the curve.")


class DailyAnalysis(BaseModel):
    face: str
    day: date
    since: Stamp
    until: Stamp
    hours: int = Field(description="Those of the day that have finished.")
    status: AnalysisStatus = Field(description="`no_sign` only if every sensor could be judged.")
    message: str
    message_zh: str
    findings: list[SignFinding] = Field(description="Signs first.")
