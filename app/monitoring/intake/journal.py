"""What came of a mine's files: counts by type, and what was refused. Both are bounded."""

import time
from collections.abc import Sequence
from typing import Literal, NamedTuple

import sqlalchemy as sa

from app.access.tables import mines
from app.monitoring.intake.framing import FIELDS, UNNAMED, FileName
from app.monitoring.intake.schemas import RefusedRecord
from app.monitoring.intake.tables import exchange_counts, exchange_refusals
from app.platform.database import upsert

MAX_REFUSALS = 500
MAX_TYPES = 50
_RESULTS = ("taken", "passed_over", "refused")
_MINE = sa.bindparam("mine", type_=sa.Text)
_FIRST_CODE = sa.select(sa.func.min(exchange_counts.c.code)).where(exchange_counts.c.mine == _MINE)
_CODE = sa.select(sa.func.coalesce(mines.c.code, _FIRST_CODE.scalar_subquery())).where(mines.c.id == _MINE)


class JournalEntry(NamedTuple):
    name: FileName
    result: Literal["taken", "passed_over", "refused"]
    refused: Sequence[RefusedRecord] = ()


def expected_code(connection: sa.Connection, mine: str) -> str | None:
    code = connection.scalar(_CODE, {"mine": mine})
    return code.upper() if code else None


def write(connection: sa.Connection, mine: str, entry: JournalEntry) -> None:
    now, (name, result, refused), column = time.time(), entry, exchange_counts.c
    file_type = name.type
    if file_type not in FIELDS:
        types = connection.scalars(sa.select(column.type).where(column.mine == mine)).all()
        file_type = file_type if file_type in types or len(types) < MAX_TYPES else UNNAMED
    last = {"last_at": now, "last_file": name.text} | ({"code": name.code} if result == "taken" else {})
    insert = upsert(connection, exchange_counts).values(
        mine=mine, type=file_type, **{one: int(one == result) for one in _RESULTS}, **last
    )
    connection.execute(
        insert.on_conflict_do_update(
            index_elements=["mine", "type"], set_=last | {result: column[result] + 1}
        )
    )
    if refused:
        _refusals(connection, mine, name, refused, now)


def _refusals(
    connection: sa.Connection, mine: str, name: FileName, refused: Sequence[RefusedRecord], now: float
) -> None:
    common = {"mine": mine, "type": name.type, "times": 1, "first_at": now, "file": name.text}
    distinct = {(one["point"], one["field"]): one for one in refused}.values()
    rows = [{**one, **common, "id": int(now * 1e6) - at} for at, one in enumerate(distinct)]
    insert, column = upsert(connection, exchange_refusals), exchange_refusals.c
    last = {one: insert.excluded[one] for one in ("id", "file", "row", "message", "message_zh")}
    keys = ["mine", "type", "point", "field"]
    connection.execute(
        insert.on_conflict_do_update(index_elements=keys, set_=last | {"times": column.times + 1}), rows
    )
    too_old = (
        sa.select(column.id)
        .where(column.mine == mine)
        .order_by(column.id.desc())
        .offset(MAX_REFUSALS)
        .limit(1)
    )
    connection.execute(
        exchange_refusals.delete().where(
            column.mine == mine, column.id <= too_old.correlate(None).scalar_subquery()
        )
    )
