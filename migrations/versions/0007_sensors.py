"""Sensors with positions and points. An assessment is stored only when its verdict changes."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("faces", sa.Column("emission", sa.JSON(none_as_null=True)))
    op.add_column("faces", sa.Column("kind", sa.Text()))
    op.add_column("faces", sa.Column("assessed_at", sa.Double(), nullable=False, server_default="0"))
    op.execute("UPDATE faces SET assessed_at = assessment / 1000000.0")
    op.create_index("ix_faces_assessed_at", "faces", ["assessed_at"])
    op.add_column("assessments", sa.Column("until", sa.Double()))
    op.add_column("alerts", sa.Column("seen", sa.JSON(none_as_null=True)))
    op.create_table(
        "face_points",
        sa.Column("mine", sa.Text(), nullable=False),
        sa.Column("point", sa.Text(), nullable=False),
        sa.Column("face_key", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("sensor", sa.Text(), nullable=False),
        sa.Column("factor", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["face_key"], ["faces.key"], name=op.f("fk_face_points_face_key")),
        sa.PrimaryKeyConstraint("mine", "point", name=op.f("pk_face_points")),
    )
    op.create_index("ix_face_points_face_key", "face_points", ["face_key"])
