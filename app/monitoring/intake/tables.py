import sqlalchemy as sa

from app.platform.database import Json, Serial, metadata

# Each point as its monitoring system describes it. Which face has it is in `face_points`.
exchange_points = sa.Table(
    "exchange_points",
    metadata,
    sa.Column("key", Serial, primary_key=True),
    sa.Column("mine", sa.Text, nullable=False),
    sa.Column("point", sa.Text, nullable=False),
    sa.Column("type", sa.Text, nullable=False),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("location", sa.Text, nullable=False),
    sa.Column("unit", sa.Text, nullable=False),
    sa.Column("limits", Json, nullable=False),
    # The time of the newest CDDY file that had it; null while it is known from its readings alone.
    sa.Column("defined_at", sa.Double),
    # It is new or has a new location, and the faces have not been told yet.
    sa.Column("unplaced", sa.Boolean, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.UniqueConstraint("mine", "point"),
)

exchange_counts = sa.Table(
    "exchange_counts",
    metadata,
    sa.Column("mine", sa.Text, primary_key=True),
    sa.Column("type", sa.Text, primary_key=True),
    sa.Column("taken", sa.BigInteger, nullable=False),
    sa.Column("passed_over", sa.BigInteger, nullable=False),
    sa.Column("refused", sa.BigInteger, nullable=False),
    sa.Column("last_at", sa.Double, nullable=False),
    sa.Column("last_file", sa.Text, nullable=False),
    # The mine code of the files that were taken.
    sa.Column("code", sa.Text),
)

# One for each thing that is wrong, however many files repeat it.
exchange_refusals = sa.Table(
    "exchange_refusals",
    metadata,
    sa.Column("mine", sa.Text, primary_key=True),
    sa.Column("type", sa.Text, primary_key=True),
    sa.Column("point", sa.Text, primary_key=True),
    sa.Column("field", sa.Text, primary_key=True),
    sa.Column("times", sa.BigInteger, nullable=False),
    sa.Column("first_at", sa.Double, nullable=False),
    # The last time, in microseconds since 1970.
    sa.Column("id", sa.BigInteger, nullable=False),
    sa.Column("file", sa.Text, nullable=False),
    sa.Column("row", sa.Integer),
    sa.Column("message", sa.Text, nullable=False),
    sa.Column("message_zh", sa.Text, nullable=False),
)

# The files that `follow` has dealt with, for as long as they are in their folder.
followed_files = sa.Table(
    "followed_files",
    metadata,
    sa.Column("mine", sa.Text, primary_key=True),
    # Digests: a path may be long, and need not be valid text.
    sa.Column("folder", sa.BigInteger, primary_key=True),
    sa.Column("name", sa.BigInteger, primary_key=True),
    # Of its size and the time of its last change.
    sa.Column("state", sa.BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# Reports of points whose type nothing has told yet.
waiting_reports = sa.Table(
    "waiting_reports",
    metadata,
    sa.Column("mine", sa.Text, primary_key=True),
    sa.Column("time", sa.Double, primary_key=True),
    sa.Column("point", sa.Text, primary_key=True),
    sa.Column("report", Json, nullable=False),
)
