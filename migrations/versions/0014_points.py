"""Where points have left readings behind, and the reports that wait for their point's definition."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "former_points",
        sa.Column("key", serial, nullable=False),
        sa.Column("point", sa.Text(), nullable=False),
        sa.Column("face_key", serial, nullable=False),
        sa.Column("sensor", sa.Text(), nullable=False),
        sa.Column("factor", sa.Text(), nullable=False),
        sa.Column("until", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["face_key"], ["faces.key"], name=op.f("fk_former_points_face_key")),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_former_points")),
    )
    op.create_index("ix_former_points_face_key", "former_points", ["face_key"])
    op.create_table(
        "waiting_reports",
        sa.Column("mine", sa.Text(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("point", sa.Text(), nullable=False),
        sa.Column("report", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("mine", "time", "point", name=op.f("pk_waiting_reports")),
    )
