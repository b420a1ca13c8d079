"""Ledgers. Earlier imports are grouped into them, and a corrected sample is tied to its first version."""

from dataclasses import dataclass
from itertools import count
from pathlib import PurePath

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

TITLE_ROWS = 10

imports = sa.table(
    "imports",
    *map(sa.column, ["id", "model_key", "mine", "file_name", "sheet", "undone_at", "ledger"]),
    sa.column("replaced", sa.JSON),
)
samples = sa.table(
    "samples",
    *map(sa.column, ["model_key", "id", "import_id", "external_id", "serial", "sheet_row", "retired_at"]),
    *map(sa.column, ["ledger", "first_version"]),
    sa.column("retired_by_hand", sa.Boolean),
)


def upgrade() -> None:
    op.add_column("imports", sa.Column("ledger", sa.Text()))
    op.add_column("samples", sa.Column("ledger", sa.Text()))
    op.add_column("samples", sa.Column("first_version", sa.Integer()))
    op.add_column(
        "samples", sa.Column("retired_by_hand", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    connection = op.get_bind()
    for key in connection.scalars(sa.select(samples.c.model_key).distinct()).all():
        _convert(connection, key)


@dataclass
class Ledger:
    name: str
    mine: str
    source: tuple[str, str | None]
    first_row: int
    last_row: int
    samples: set[int]


def _continued(ledgers: list[Ledger], upload: sa.Row, first_row: int) -> Ledger | None:
    """An import kept only its new rows. In doubt None: joining two ledgers could retire one of them."""
    earlier = [
        one for one in ledgers if one.mine == upload.mine and (first_row > one.first_row or upload.replaced)
    ]
    # Rows that begin near the top may be another district's, under a taller title.
    further = [
        one for one in earlier if upload.replaced or first_row > min(one.last_row, one.first_row + TITLE_ROWS)
    ]
    for fitting in (
        [one for one in further if one.source == (upload.file_name, upload.sheet)],
        [one for one in earlier if not one.samples.isdisjoint(upload.replaced)],
        [one for one in earlier if one.last_row + 1 == first_row],
    ):
        if len(fitting) == 1:
            return fitting[0]
    return None


def _new_name(ledgers: list[Ledger], upload: sa.Row) -> str:
    wanted = " ".join(filter(None, [PurePath(upload.file_name).stem[:50], upload.sheet]))[:90] or "ledger"
    taken = {one.name for one in ledgers if one.mine == upload.mine}
    names = (wanted if number == 1 else f"{wanted} ({number})" for number in count(1))
    return next(name for name in names if name not in taken)


def _place(sample: sa.Row) -> object:
    """What the earlier format paired a changed row with its sample by."""
    return ("id", sample.external_id) if sample.external_id else sample.serial or sample.sheet_row


def _convert(connection: sa.Connection, key: int) -> None:
    own = samples.c.model_key == key
    stored = {row.id: row for row in connection.execute(samples.select().where(own).order_by(samples.c.id))}
    uploads = connection.execute(
        imports.select().where(imports.c.model_key == key).order_by(imports.c.id)
    ).all()
    added: dict[int | None, list[sa.Row]] = {}
    for sample in stored.values():
        added.setdefault(sample.import_id, []).append(sample)
    ledgers: list[Ledger] = []
    names, firsts, retired_by_imports = {}, {}, set()
    for upload in uploads:
        new = added.get(upload.id, [])
        numbers = [sample.sheet_row or 0 for sample in new] or [0]
        if (ledger := _continued(ledgers, upload, min(numbers))) is None:
            source = upload.file_name, upload.sheet
            ledger = Ledger(_new_name(ledgers, upload), upload.mine, source, min(numbers), 0, set())
            if upload.undone_at is None:
                ledgers.append(ledger)
        names[upload.id] = ledger.name
        connection.execute(imports.update().where(imports.c.id == upload.id).values(ledger=ledger.name))
        retired_by_imports.update(upload.replaced)
        if upload.undone_at is not None:
            retired_by_imports.update(sample.id for sample in new)
            continue
        ledger.last_row = max(ledger.last_row, *numbers)
        ledger.samples.update(sample.id for sample in new)
        before = {_place(stored[id]): id for id in upload.replaced}
        for sample in new:
            if (old := before.pop(_place(sample), None)) is not None:
                firsts[sample.id] = firsts.get(old, old)
    changes = [
        {
            "sample": sample.id,
            "ledger": names.get(sample.import_id),
            "first_version": firsts.get(sample.id),
            "retired_by_hand": sample.retired_at is not None and sample.id not in retired_by_imports,
        }
        for sample in stored.values()
        if sample.import_id or sample.retired_at is not None
    ]
    if changes:
        connection.execute(samples.update().where(own, samples.c.id == sa.bindparam("sample")), changes)
