import sqlalchemy as sa

from app.access.tables import mine_column
from app.platform.database import Json, Serial, metadata, partial_index

# One row holds the predictions of one caller's simultaneous calls, or of one slice of a large call. `inputs`
# and `answers` are JSON arrays in step, long ones packed as `record.unpacked` reads them. A prediction's id
# is the row's id, a hyphen, and its place in them. Ids sort by time.
predictions = sa.Table(
    "predictions",
    metadata,
    sa.Column("id", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), primary_key=True),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("model_key", sa.BigInteger, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("caller", sa.Text, nullable=False),
    sa.Column("face", sa.Text),
    sa.Column("rows", sa.Integer, nullable=False),
    sa.Column("alarms", sa.Integer, nullable=False),
    sa.Column("inputs", sa.LargeBinary, nullable=False),
    sa.Column("answers", sa.LargeBinary, nullable=False),
    mine_column(),
    # These cover the totals of a list, which would otherwise read every answer.
    sa.Index("ix_predictions_by_model", "model", "id", "rows", "alarms"),
    sa.Index("ix_predictions_by_mine", "mine", "id", "model", "rows", "alarms"),
    sa.Index("ix_predictions_by_caller", "caller", "id", "mine", "rows", "alarms"),
    partial_index("ix_predictions_by_face", "face", "id", "mine", "rows", "alarms", where="face IS NOT NULL"),
)

treated_outcomes = sa.Table(
    "treated_outcomes",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("model_key", Serial, sa.ForeignKey("models.key"), nullable=False),
    sa.Column("prediction", sa.Text, nullable=False),
    sa.Column("features", Json, nullable=False),
    sa.Column("level", sa.Text),
    sa.Column("value", sa.Double),
    sa.Column("observed_at", sa.Double, nullable=False),
    sa.Column("caller", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    mine_column(),
    sa.UniqueConstraint("model_key", "prediction"),
)
