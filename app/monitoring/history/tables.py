"""A reading is in a batch until it is sealed into a block, and never in both."""

import sqlalchemy as sa

from app.platform.database import Serial, metadata

_Name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

# The readings that a face took in at once. One row costs about what one reading would. Neither table has a
# foreign key, which would cost a look-up for each row.
reading_batches = sa.Table(
    "reading_batches",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("face_key", sa.BigInteger, nullable=False),
    sa.Column("first_at", sa.Double, nullable=False),
    sa.Column("last_at", sa.Double, nullable=False),
    sa.Column("count", sa.Integer, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
    sa.Index(None, "face_key", "last_at"),
)

# One sensor's readings of one day.
reading_blocks = sa.Table(
    "reading_blocks",
    metadata,
    sa.Column("face_key", sa.BigInteger, primary_key=True),
    # Since 1970, in UTC.
    sa.Column("day", sa.Integer, primary_key=True),
    sa.Column("factor", _Name, primary_key=True),
    sa.Column("sensor", _Name, primary_key=True),
    sa.Column("first_at", sa.Double, nullable=False),
    sa.Column("last_at", sa.Double, nullable=False),
    sa.Column("count", sa.Integer, nullable=False),
    # It comes before `data`, so that a trend reads none of that.
    sa.Column("rollup", sa.LargeBinary, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)
