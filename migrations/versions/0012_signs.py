"""Each finished day of a face can become a sample."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "face_days",
        sa.Column("face_key", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("day", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("entered", sa.JSON(none_as_null=True)),
        sa.Column("basis", sa.Text()),
        sa.Column("result", sa.JSON(none_as_null=True)),
        sa.Column("sample", sa.Integer()),
        sa.Column("prediction", sa.JSON(none_as_null=True)),
        sa.ForeignKeyConstraint(["face_key"], ["faces.key"], name=op.f("fk_face_days_face_key")),
        sa.PrimaryKeyConstraint("face_key", "day", name=op.f("pk_face_days")),
    )
