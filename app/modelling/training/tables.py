import sqlalchemy as sa

from app.platform.database import Json, Serial, metadata

versions = sa.Table(
    "versions",
    metadata,
    sa.Column("model_key", Serial, sa.ForeignKey("models.key"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("parent", sa.Integer),
    sa.Column("method", sa.Text, nullable=False),
    sa.Column("methods", Json, nullable=False),
    sa.Column("seed", sa.Integer, nullable=False),
    sa.Column("sample_count", sa.Integer, nullable=False),
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("promoted", sa.Boolean, nullable=False),
    sa.Column("gate", Json, nullable=False),
    sa.Column("libraries", Json, nullable=False),
    sa.Column("definition", Json, nullable=False),
    sa.Column("report", Json, nullable=False),
    sa.Column("samples", Json, nullable=False),
)

# A cache: whatever is here can be rebuilt from a version's samples.
artifacts = sa.Table(
    "artifacts",
    metadata,
    sa.Column("model_key", Serial, sa.ForeignKey("models.key"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("sha256", sa.Text, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
)
