"""Predictions are found by their caller and by their face."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    covered, of_a_face = ["id", "mine", "rows", "alarms"], sa.text("face IS NOT NULL")
    op.create_index("ix_predictions_by_caller", "predictions", ["caller", *covered])
    op.create_index(
        "ix_predictions_by_face",
        "predictions",
        ["face", *covered],
        sqlite_where=of_a_face,
        postgresql_where=of_a_face,
    )
