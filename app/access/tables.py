import sqlalchemy as sa

from app.database import Serial, metadata, partial_index

keys = sa.Table(
    "keys",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("revoked_at", sa.Double),
    partial_index("uq_keys_live_name", "name", where="revoked_at IS NULL", unique=True),
)
