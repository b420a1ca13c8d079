"""What forecasts and signs say of a face."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("faces", sa.Column("advisories", sa.JSON(none_as_null=True)))
