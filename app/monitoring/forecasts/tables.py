import sqlalchemy as sa

from app.platform.database import Json, metadata

# One for each face that has been rebuilt, or asked to be.
forecasters = sa.Table(
    "forecasters",
    metadata,
    sa.Column("face_key", sa.ForeignKey("faces.key"), primary_key=True),
    # 0 for none.
    sa.Column("active", sa.Integer, nullable=False, default=0),
    sa.Column("promotion", sa.Text, nullable=False, default="auto"),
    sa.Column("asked_at", sa.Double),
    # The history that the last rebuild saw.
    sa.Column("tried", Json),
    # Pairs of a time, in the readings' own, and the version that served from then.
    sa.Column("servings", Json, nullable=False, default=list),
    sa.Column("scorecards", Json, nullable=False, default=dict),
)

forecaster_versions = sa.Table(
    "forecaster_versions",
    metadata,
    sa.Column("face_key", sa.ForeignKey("faces.key"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("learnt_until", sa.Double, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("sensors", Json, nullable=False),
    # Plain arrays. Null unless it passed the gate, and once it is old.
    sa.Column("data", sa.LargeBinary),
)

forecast_budgets = sa.Table(
    "forecast_budgets",
    metadata,
    sa.Column("mine_key", sa.ForeignKey("mines.key", ondelete="CASCADE"), primary_key=True),
    sa.Column("false_alerts_per_day", sa.Integer, nullable=False),
)
