import sqlalchemy as sa

from app.access.scope import DEFAULT_MINE
from app.platform.database import Json, Serial, metadata, partial_index


def mine_column() -> sa.Column[str]:
    """For a thing that always belongs to one mine."""
    return sa.Column("mine", sa.Text, nullable=False, server_default=DEFAULT_MINE)


def mine_or_group_column() -> sa.Column[str]:
    """Null for a thing of the whole group."""
    return sa.Column("mine", sa.Text)


mines = sa.Table(
    "mines",
    metadata,
    sa.Column("key", Serial, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("name", sa.Text),
    sa.Column("code", sa.Text, unique=True),
    sa.Column("grade", sa.Text),
)

keys = sa.Table(
    "keys",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("revoked_at", sa.Double),
    mine_or_group_column(),
    partial_index("uq_keys_live_name", "name", where="revoked_at IS NULL", unique=True),
)

# Console sign-ins. The cookie holds a random token, never the key.
sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("key_id", Serial, sa.ForeignKey("keys.id"), nullable=False),
    sa.Column("expires_at", sa.Double, nullable=False),
)

audit = sa.Table(
    "audit",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("caller", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("detail", Json, nullable=False),
    mine_or_group_column(),
    sa.Index(None, "subject", "id"),
)
