"""Paged lists. A cursor is the last key of the page before, so a deep page is as quick as the first."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel, Field

from app.platform.database import Row
from app.terms.errors import invalid_field
from app.terms.messages import say

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int
    next: str | None = Field(description="Pass it as `cursor` for the next page; null on the last.")


@dataclass(frozen=True)
class Paging:
    limit: int = 100
    cursor: str | None = None


@dataclass(frozen=True)
class Span:
    """From `since` up to, but not including, `until`."""

    since: float | None = None
    until: float | None = None

    def holds(
        self, column: sa.ColumnElement[Any], per_second: int | None = None
    ) -> list[sa.ColumnElement[bool]]:
        """`per_second` is for a column of integers: how many of them make a second."""
        conditions = []
        if self.since is not None:
            conditions.append(column >= (round(self.since * per_second) if per_second else self.since))
        if self.until is not None:
            conditions.append(column < (round(self.until * per_second) if per_second else self.until))
        return conditions


def bad_cursor() -> Exception:
    return invalid_field("cursor", say("invalid.cursor"))


def page(
    connection: sa.Connection,
    query: sa.Select[*tuple[Any, ...]],
    key: sa.ColumnElement[int],
    paging: Paging,
    item: Callable[[Row], Any] = lambda row: row._asdict(),
    *,
    newest_first: bool = False,
    total: int | None = None,
) -> Page[Any]:
    """One page of `query`, ordered by its integer column `key`."""
    if total is None:
        total = connection.execute(sa.select(sa.func.count()).select_from(query.subquery())).scalar_one()
    if (cursor := paging.cursor) is not None:
        if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
            raise bad_cursor()
        after = sa.literal(int(cursor), sa.BigInteger)
        query = query.where(key < after if newest_first else key > after)
    rows = connection.execute(
        query.order_by(key.desc() if newest_first else key).limit(paging.limit + 1)
    ).all()
    following = str(rows[-2]._mapping[key]) if len(rows) > paging.limit else None
    return Page(items=[item(row) for row in rows[: paging.limit]], total=total, next=following)
