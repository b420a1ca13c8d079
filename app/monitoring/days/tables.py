import sqlalchemy as sa

from app.platform.database import Json, metadata

# What became of each day of a face that lists `gas-emission`. A writer holds that model's row.
face_days = sa.Table(
    "face_days",
    metadata,
    sa.Column("face_key", sa.ForeignKey("faces.key"), primary_key=True),
    # `date.toordinal`, in the service's time zone.
    sa.Column("day", sa.Integer, primary_key=True, autoincrement=False),
    # The output and advance that an engineer gave for it.
    sa.Column("entered", Json),
    # All that `result` was made from, in short. The day is measured again when this changes.
    sa.Column("basis", sa.Text),
    sa.Column("result", Json),
    # Its sample of that model, and what the model said before it had learnt from it.
    sa.Column("sample", sa.Integer),
    sa.Column("prediction", Json),
)
