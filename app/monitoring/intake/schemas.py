from datetime import datetime

from pydantic import BaseModel, Field

from app.rules.colours import Colour
from app.rules.limits import FaceKind
from app.terms.errors import FieldError


class RefusedRecord(FieldError):
    point: str


class FileReceipt(BaseModel):
    type: str
    passed_over: bool = Field(False, description="Its type is not one that is read.")
    records: int = 0
    defined: int = Field(0, description="Definitions that could be read.")
    stored: int = Field(0, description="Readings. One with an unreadable value, status or unit is a fault.")
    duplicates: int = Field(0, description="Readings that had been stored before.")
    refused: list[RefusedRecord] = Field(
        [], description="The first 100. `row` 1 is the first after the header."
    )
    refused_count: int = 0
    warning: Colour | None = Field(None, description="The worst of the faces that got its readings.")


class TypeCount(BaseModel):
    type: str = Field(description="`?` for names that give none.")
    taken: int
    passed_over: int
    refused: int = Field(description="Whole files.")
    last_at: datetime
    last_file: str


class ExchangeStatus(BaseModel):
    code: str | None = Field(description="That its files must have: its own, or else that of its first file.")
    types: list[TypeCount]


class ExchangeRefusal(BaseModel):
    type: str
    point: str | None = Field(description="Null where the whole file was refused.")
    field: str
    times: int = Field(description="How many files had this wrong. The other fields are of the last.")
    first_at: datetime
    last_at: datetime
    file: str
    row: int | None
    message: str
    message_zh: str


class MinePoint(BaseModel):
    point: str
    type: str = Field(description="Its sensor type's code.")
    title: str = Field(description="Its sensor type's name.")
    location: str
    unit: str
    limits: dict[str, float] = Field(description="Its definition's, in `unit`.")
    defined_at: datetime | None = Field(description="Null until a CDDY file has it.")
    face: str | None = Field(description="Null once it is retired.")
    face_name: str | None
    face_kind: FaceKind | None
    sensor: str | None
    factor: str | None
