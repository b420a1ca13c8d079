"""Whose things a look-up may see. Every look-up of something that a mine owns takes a scope."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

DEFAULT_MINE = "default"


@dataclass(frozen=True, slots=True)
class Scope:
    mine: str | None
    """None for the whole group."""

    def owns(self, owner: str | None) -> bool:
        """`owner` is a mine, or None for a thing of the whole group."""
        return self.mine is None or owner == self.mine

    def may_use(self, owner: str | None) -> bool:
        """For models, where the group's serve every mine."""
        return owner is None or self.mine is None or owner == self.mine

    def own_rows(self, owner: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
        """`owns`, in SQL."""
        return sa.true() if self.mine is None else owner == self.mine

    def usable_rows(self, owner: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
        """`may_use`, in SQL."""
        return owner.is_(None) | self.own_rows(owner)

    def home(self, model_owner: str | None) -> str:
        """The mine that gets a new sample or prediction of a model."""
        return self.mine or model_owner or DEFAULT_MINE


WHOLE_GROUP = Scope(None)
