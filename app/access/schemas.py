from datetime import datetime

from pydantic import BaseModel, Field

from app.access.keyring import Role
from app.terms.definition import Name, Strict


class NewKey(Strict):
    name: Name = Field(description="Who holds it. Records show this name.", examples=["control-room"])
    role: Role


class Key(BaseModel):
    id: int
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None


class CreatedKey(Key):
    key: str = Field(description="Shown this once.")


class Identity(BaseModel):
    name: str
    role: Role
