"""Receivers share the webhooks' table and outbox, where the worst colour now goes first."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    for column in (
        sa.Column("service", sa.Text(), nullable=False, server_default="webhook"),
        sa.Column("unassessed", sa.Boolean(), nullable=False, server_default=sa.true()),
        sa.Column("last_error", sa.JSON(none_as_null=True)),
        sa.Column("held_at", sa.Double(), nullable=False, server_default="0"),
        sa.Column("held_until", sa.Double(), nullable=False, server_default="0"),
        sa.Column("robot", sa.Text()),
        sa.Column("name", sa.Text()),
        sa.Column("language", sa.Text()),
        sa.Column("after_s", sa.Double()),
        sa.Column("repeat_s", sa.Double()),
        sa.Column("made_through", sa.Text()),
    ):
        op.add_column("webhooks", column)

    op.execute("ALTER TABLE deliveries RENAME COLUMN webhook TO target")
    op.add_column("deliveries", sa.Column("priority", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("deliveries", sa.Column("due_at", sa.Double()))
    op.add_column("deliveries", sa.Column("reminder", sa.Integer(), nullable=False, server_default="0"))
    # What waits takes its alert's peak, which keeps the messages of one alert in their order.
    op.execute(
        """UPDATE deliveries SET priority = (
            SELECT CASE peak WHEN 'red' THEN -5 WHEN 'orange' THEN -4 WHEN 'yellow' THEN -3
                WHEN 'unassessed' THEN -2 ELSE -1 END
            FROM alert_steps JOIN alerts ON alerts.id = alert_steps.alert
            WHERE alert_steps.id = deliveries.step
        ) WHERE next_at IS NOT NULL"""
    )
    waiting = sa.text("next_at IS NOT NULL")
    for name, columns in (("turn", ["target", "priority", "attempts", "id"]), ("waiting_step", ["step"])):
        op.create_index(
            f"ix_deliveries_{name}", "deliveries", columns, sqlite_where=waiting, postgresql_where=waiting
        )
