"""Alembic's entry point. `app.platform.migrate` passes the connection and owns the transaction."""

from alembic import context

from app.doors.tables import metadata

context.configure(
    connection=context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True
)
context.run_migrations()
