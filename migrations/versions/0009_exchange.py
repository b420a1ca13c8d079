"""The exchange files: their points, counts and refusals, and the files that have been followed."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def _required(kind: sa.types.TypeEngine, *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "exchange_points",
        *_required(sa.BigInteger().with_variant(sa.Integer(), "sqlite"), "key"),
        *_required(sa.Text(), "mine", "point", "type", "title", "location", "unit"),
        *_required(sa.JSON(none_as_null=True), "limits"),
        sa.Column("defined_at", sa.Double()),
        *_required(sa.Boolean(), "unplaced"),
        *_required(sa.Integer(), "revision"),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_exchange_points")),
        sa.UniqueConstraint("mine", "point", name=op.f("uq_exchange_points_mine_point")),
    )
    op.create_table(
        "exchange_counts",
        *_required(sa.Text(), "mine", "type"),
        *_required(sa.BigInteger(), "taken", "passed_over", "refused"),
        *_required(sa.Double(), "last_at"),
        *_required(sa.Text(), "last_file"),
        sa.Column("code", sa.Text()),
        sa.PrimaryKeyConstraint("mine", "type", name=op.f("pk_exchange_counts")),
    )
    op.create_table(
        "exchange_refusals",
        *_required(sa.Text(), "mine", "type", "point", "field"),
        *_required(sa.BigInteger(), "times"),
        *_required(sa.Double(), "first_at"),
        *_required(sa.BigInteger(), "id"),
        *_required(sa.Text(), "file"),
        sa.Column("row", sa.Integer()),
        *_required(sa.Text(), "message", "message_zh"),
        sa.PrimaryKeyConstraint("mine", "type", "point", "field", name=op.f("pk_exchange_refusals")),
    )
    op.create_table(
        "followed_files",
        *_required(sa.Text(), "mine"),
        *_required(sa.BigInteger(), "folder", "name", "state"),
        sa.PrimaryKeyConstraint("mine", "folder", "name", name=op.f("pk_followed_files")),
        sqlite_with_rowid=False,
    )
