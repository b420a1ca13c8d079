from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from app.access.callers import Role
from app.terms.definition import Identifier, Name, Strict

Grade = Literal["low", "high", "outburst"]
NamedMine = Annotated[
    Identifier | None,
    Field(description="By default, the key's mine. For a key of the whole group, the whole group."),
]
Owner = Annotated[str | None, Field(description="null: the whole group.")]


class MineChanges(Strict):
    """Only what is sent changes; null clears it."""

    name: Name | None = Field(None, description="By default, the id.", examples=["East mine"])
    code: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9]{12}$")] | None = Field(
        None, description="The 12-character national code.", examples=["140000000001"]
    )
    grade: Grade | None = Field(None, description="The mine's gas grade.")


class NewKey(Strict):
    name: Name = Field(description="Who holds it. Records show this name.", examples=["control-room"])
    role: Role
    mine: NamedMine = Field(None, examples=["default"])


class Identity(BaseModel):
    name: str
    role: Role
    mine: Owner


class Key(Identity):
    id: int
    created_at: datetime
    revoked_at: datetime | None


class CreatedKey(Key):
    key: str = Field(description="Shown this once.")
