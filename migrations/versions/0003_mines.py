"""Mines. What was stored goes to the mine `default`; keys and built-in models stay the whole group's."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "mines",
        sa.Column("key", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("code", sa.Text()),
        sa.Column("grade", sa.Text()),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_mines")),
        sa.UniqueConstraint("id", name=op.f("uq_mines_id")),
        sa.UniqueConstraint("code", name=op.f("uq_mines_code")),
    )
    # With a default, neither database rewrites the table.
    for table in ("faces", "imports", "samples", "predictions"):
        op.add_column(table, sa.Column("mine", sa.Text(), nullable=False, server_default="default"))
    for table in ("keys", "models", "webhooks", "audit"):
        op.add_column(table, sa.Column("mine", sa.Text()))
    op.execute("UPDATE models SET mine = 'default' WHERE NOT built_in")
    op.execute("UPDATE webhooks SET mine = 'default'")
    op.execute("UPDATE audit SET mine = 'default' WHERE subject LIKE '%/%' AND subject NOT LIKE 'keys/%'")

    op.add_column("models", sa.Column("failure_zh", sa.Text()))
    op.add_column("models", sa.Column("held_zh", sa.Text()))
    op.add_column("faces", sa.Column("warning", sa.Text(), nullable=False, server_default="unassessed"))
    faces = sa.table("faces", sa.column("warning"), sa.column("state", sa.JSON))
    op.execute(
        faces.update().values(warning=sa.func.coalesce(faces.c.state["warning"].as_string(), "unassessed"))
    )

    op.create_index("ix_faces_mine_key", "faces", ["mine", "key"])
    op.create_index("ix_predictions_by_mine", "predictions", ["mine", "id", "model", "rows", "alarms"])
    op.create_index("ix_samples_model_key_mine_id_status", "samples", ["model_key", "mine", "id", "status"])
    live = sa.text("external_id IS NOT NULL AND retired_at IS NULL")
    op.drop_index("uq_samples_live_external_id", "samples")
    op.create_index(
        "uq_samples_live_external_id",
        "samples",
        ["model_key", "mine", "external_id"],
        unique=True,
        sqlite_where=live,
        postgresql_where=live,
    )
