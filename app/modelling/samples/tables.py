import sqlalchemy as sa

from app.access.tables import mine_column
from app.platform.database import Json, Serial, metadata, partial_index

imports = sa.Table(
    "imports",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("model_key", Serial, sa.ForeignKey("models.key"), nullable=False, index=True),
    sa.Column("file_name", sa.Text, nullable=False),
    sa.Column("sheet", sa.Text),
    sa.Column("accepted", sa.Integer, nullable=False),
    sa.Column("redundant", sa.Integer, nullable=False),
    # Ids of the samples that it retired, as their rows had changed or were gone.
    sa.Column("replaced", Json, nullable=False),
    sa.Column("caller", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("undone_at", sa.Double),
    mine_column(),
    sa.Column("ledger", sa.Text),
)

samples = sa.Table(
    "samples",
    metadata,
    sa.Column("model_key", Serial, sa.ForeignKey("models.key"), primary_key=True),
    # Counts from 1 in each model.
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("features", Json, nullable=False),
    sa.Column("level", sa.Text),
    sa.Column("value", sa.Double),
    sa.Column("observed_at", sa.Double),
    sa.Column("external_id", sa.Text),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("similarity", sa.Double),
    sa.Column("nearest", sa.Integer),
    sa.Column("caller", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("retired_at", sa.Double),
    # Where it stood in a ledger.
    sa.Column("import_id", Serial, sa.ForeignKey("imports.id")),
    sa.Column("sheet_row", sa.Integer),
    sa.Column("serial", sa.Text),
    # For a reported outcome: how the prediction turned out, and by how much a number was off.
    sa.Column("verdict", sa.Text),
    sa.Column("error", sa.Double),
    mine_column(),
    sa.Column("ledger", sa.Text),
    # For a corrected row: the sample that first stood for its case.
    sa.Column("first_version", sa.Integer),
    sa.Column("retired_by_hand", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Index(None, "model_key", "mine", "id", "status"),
    partial_index(
        "uq_samples_live_external_id",
        "model_key",
        "mine",
        "external_id",
        where="external_id IS NOT NULL AND retired_at IS NULL",
        unique=True,
    ),
    partial_index("ix_samples_verdict", "model_key", "verdict", where="verdict IS NOT NULL"),
)
