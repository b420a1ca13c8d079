import sqlalchemy as sa

from app.access.tables import mine_or_group_column
from app.platform.database import Json, Serial, metadata, partial_index

# Only `transitions` writes it.
models = sa.Table(
    "models",
    metadata,
    # A deleted model keeps its rows, and its id can be used again, so other tables refer to the key.
    sa.Column("key", Serial, primary_key=True),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("built_in", sa.Boolean, nullable=False),
    sa.Column("definition", Json, nullable=False),
    # What PATCH changed, kept apart so that it survives a new release of a built-in.
    sa.Column("changes", Json, nullable=False),
    # Counts changes to the definition and to the active version: what API processes must follow.
    sa.Column("serving_revision", sa.Integer, nullable=False, default=0),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("deleted_at", sa.Double),
    sa.Column("accepted", sa.Integer, nullable=False, default=0),
    sa.Column("redundant", sa.Integer, nullable=False, default=0),
    sa.Column("last_sample", sa.Integer, nullable=False, default=0),
    # Counts changes to the store other than additions.
    sa.Column("store_revision", sa.Integer, nullable=False, default=0),
    # A rebuild is owed while `revision` is ahead of `built_revision`, or a version waits to be refitted.
    sa.Column("revision", sa.Integer, nullable=False, default=0),
    sa.Column("built_revision", sa.Integer, nullable=False, default=0),
    sa.Column("refit_version", sa.Integer),
    sa.Column("owed_since", sa.Double),
    sa.Column("changed_at", sa.Double),
    sa.Column("active_version", sa.Integer),
    # Why the last rebuild failed, and why the newest version is not served.
    sa.Column("failure", sa.Text),
    sa.Column("held", sa.Text),
    sa.Column("failed_rebuilds", sa.Integer, nullable=False, default=0),
    sa.Column("failure_zh", sa.Text),
    sa.Column("held_zh", sa.Text),
    mine_or_group_column(),
    # How many versions in a row the gate has refused, and the ids of the samples that it last suspected.
    sa.Column("refusals", sa.Integer, nullable=False, default=0, server_default="0"),
    sa.Column("suspects", Json),
    # The worker that is fitting it now, and whether its fits are too long for the queue of quick ones.
    sa.Column("fitting_by", sa.Text),
    sa.Column("slow", sa.Boolean, nullable=False, default=False, server_default=sa.false()),
    partial_index("uq_models_live_id", "id", where="deleted_at IS NULL", unique=True),
)
