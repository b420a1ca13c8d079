import sqlalchemy as sa

from app.platform.database import Json, metadata

# The rest of a round's entry in the logbook, which is read only to show it.
rounds = sa.Table(
    "rounds",
    metadata,
    sa.Column("id", sa.ForeignKey("logbook.id"), primary_key=True, autoincrement=False),
    sa.Column("sent", Json, nullable=False),
    sa.Column("terms", Json, nullable=False),
    sa.Column("reasons", Json, nullable=False),
    sa.Column("notes", Json, nullable=False),
)
