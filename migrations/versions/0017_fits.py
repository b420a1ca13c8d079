"""A model's row says who is fitting it, and whether its fits are slow."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("models", sa.Column("fitting_by", sa.Text()))
    op.add_column("models", sa.Column("slow", sa.Boolean(), nullable=False, server_default=sa.false()))
