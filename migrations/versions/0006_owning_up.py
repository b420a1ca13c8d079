"""Treated faces that stayed quiet, and how often the gate has refused a model's versions."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    json = sa.JSON(none_as_null=True)
    op.create_table(
        "treated_outcomes",
        sa.Column("id", serial, nullable=False),
        sa.Column("model_key", serial, nullable=False),
        sa.Column("prediction", sa.Text(), nullable=False),
        sa.Column("features", json, nullable=False),
        sa.Column("level", sa.Text()),
        sa.Column("value", sa.Double()),
        sa.Column("observed_at", sa.Double(), nullable=False),
        sa.Column("caller", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("mine", sa.Text(), nullable=False, server_default="default"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_treated_outcomes")),
        sa.ForeignKeyConstraint(["model_key"], ["models.key"], name=op.f("fk_treated_outcomes_model_key")),
        sa.UniqueConstraint("model_key", "prediction", name=op.f("uq_treated_outcomes_model_key_prediction")),
    )
    op.add_column("models", sa.Column("refusals", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("models", sa.Column("suspects", json))
