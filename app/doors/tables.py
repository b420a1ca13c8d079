"""Every table, for migrations and backups."""

from app.platform.database import metadata

__all__ = ["metadata"]
