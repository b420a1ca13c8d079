"""Methane forecasters, their versions, and each mine's budget of false alerts."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_JSON = sa.JSON(none_as_null=True)


def _key_of(table: str, owner: str, **options: str) -> list[sa.schema.SchemaItem]:
    column = f"{owner}_key"
    return [
        sa.Column(column, sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.ForeignKeyConstraint([column], [f"{owner}s.key"], name=op.f(f"fk_{table}_{column}"), **options),
    ]


def upgrade() -> None:
    op.create_table(
        "forecasters",
        *_key_of("forecasters", "face"),
        sa.Column("active", sa.Integer(), nullable=False),
        sa.Column("promotion", sa.Text(), nullable=False),
        sa.Column("asked_at", sa.Double()),
        sa.Column("tried", _JSON),
        sa.Column("servings", _JSON, nullable=False),
        sa.Column("scorecards", _JSON, nullable=False),
        sa.PrimaryKeyConstraint("face_key", name=op.f("pk_forecasters")),
    )
    op.create_table(
        "forecaster_versions",
        *_key_of("forecaster_versions", "face"),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("learnt_until", sa.Double(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("sensors", _JSON, nullable=False),
        sa.Column("data", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("face_key", "number", name=op.f("pk_forecaster_versions")),
    )
    op.create_table(
        "forecast_budgets",
        *_key_of("forecast_budgets", "mine", ondelete="CASCADE"),
        sa.Column("false_alerts_per_day", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("mine_key", name=op.f("pk_forecast_budgets")),
    )
