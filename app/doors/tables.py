"""Every table, for migrations and backups."""

from app.access import tables as access
from app.modelling.catalog import tables as catalog
from app.modelling.predictions import tables as predictions
from app.modelling.samples import tables as samples
from app.modelling.training import tables as training
from app.monitoring import tables as faces
from app.monitoring.alerts import tables as alerts
from app.monitoring.days import tables as days
from app.monitoring.forecasts import tables as forecasts
from app.monitoring.history import tables as history
from app.monitoring.intake import tables as intake
from app.monitoring.rounds import tables as rounds
from app.platform import tables as platform
from app.platform.database import metadata

__all__ = [
    "access",
    "alerts",
    "catalog",
    "days",
    "faces",
    "forecasts",
    "history",
    "intake",
    "metadata",
    "platform",
    "predictions",
    "rounds",
    "samples",
    "training",
]
