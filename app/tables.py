"""Every table, for migrations and backups."""

import app.access.tables
import app.alerts.tables
import app.audit.tables
import app.catalog.tables
import app.faces.tables
import app.operations.tables
import app.predictions.tables
import app.samples.tables
import app.training.tables  # noqa: F401
from app.database import metadata

__all__ = ["metadata"]
