"""Test rounds and advance reports, and the date of each surveyed factor."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    op.add_column("faces", sa.Column("standing", JSON))
    op.create_table(
        "logbook",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("face_key", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("chainage", sa.Double, nullable=False),
        sa.Column("bound", sa.Boolean, nullable=False),
        sa.Column("finding", JSON),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("supersedes", sa.BigInteger),
        sa.Column("superseded_by", sa.BigInteger),
        sa.Column("corrects", sa.BigInteger),
        sa.Column("entered_at", sa.Double, nullable=False),
        sa.Column("entered_by", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["face_key"], ["faces.key"], name="fk_logbook_face_key"),
    )
    op.create_index("ix_logbook_face_key_digest", "logbook", ["face_key", "digest"])
    op.create_table(
        "rounds",
        sa.Column(
            "id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True, autoincrement=False
        ),
        *(sa.Column(name, JSON, nullable=False) for name in ("sent", "terms", "reasons", "notes")),
        sa.ForeignKeyConstraint(["id"], ["logbook.id"], name="fk_rounds_id"),
    )
    _date_surveys(op.get_bind())


def _date_surveys(connection: sa.Connection) -> None:
    """Each from the change that last set it."""
    faces = sa.table("faces", sa.column("key"), sa.column("setup", JSON))
    changes = sa.table(
        "face_changes", *map(sa.column, ("face_key", "revision", "time")), sa.column("changed", JSON)
    )
    for face in connection.execute(faces.select()).all():
        own = changes.select().where(changes.c.face_key == face.key).order_by(changes.c.revision)
        set_at = {
            name: change.time
            for change in connection.execute(own).all()
            for name in face.setup.get("factors", {})
            if f"factors.{name}" in change.changed
        }
        if set_at:
            dated = face.setup | {"set_at": set_at}
            connection.execute(faces.update().where(faces.c.key == face.key).values(setup=dated))
