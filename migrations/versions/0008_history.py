"""Readings are kept in batches, which the worker seals into blocks."""

import orjson
import sqlalchemy as sa
import zstandard
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    batches = op.create_table(
        "reading_batches",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("face_key", sa.BigInteger(), nullable=False),
        sa.Column("first_at", sa.Double(), nullable=False),
        sa.Column("last_at", sa.Double(), nullable=False),
        sa.Column("count", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_reading_batches")),
    )
    op.create_index("ix_reading_batches_face_key_last_at", "reading_batches", ["face_key", "last_at"])
    op.create_table(
        "reading_blocks",
        sa.Column("face_key", sa.BigInteger(), nullable=False),
        sa.Column("day", sa.Integer(), nullable=False),
        sa.Column("factor", name, nullable=False),
        sa.Column("sensor", name, nullable=False),
        sa.Column("first_at", sa.Double(), nullable=False),
        sa.Column("last_at", sa.Double(), nullable=False),
        sa.Column("count", sa.Integer(), nullable=False),
        sa.Column("rollup", sa.LargeBinary(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("face_key", "day", "factor", "sensor", name=op.f("pk_reading_blocks")),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Today's blocks are rewritten each hour. By default, a vacuum waits until a fifth of all are dead.
        op.execute(
            "ALTER TABLE reading_blocks SET "
            "(autovacuum_vacuum_scale_factor = 0.01, toast.autovacuum_vacuum_scale_factor = 0.01)"
        )
    _pack_readings(batches)
    op.drop_table("readings")


def _pack_readings(batches: sa.Table) -> None:
    connection = op.get_bind()
    own = sa.text(
        "SELECT time, factor, sensor, value, status FROM readings WHERE face_key = :face "
        "ORDER BY time, factor, sensor"
    ).execution_options(stream_results=True)
    for face in connection.scalars(sa.text("SELECT key FROM faces ORDER BY key")).all():
        with connection.execute(own, {"face": face}) as found:
            for part in found.partitions(2000):
                data = zstandard.compress(orjson.dumps(list(zip(*part, strict=True))), 1)
                ends = {"first_at": part[0].time, "last_at": part[-1].time}
                connection.execute(
                    batches.insert(), {"face_key": face, "count": len(part), "data": data} | ends
                )
