"""What a sensor measured, for drawing a curve through it."""

import numpy as np

from app.methods.arrays import Floats
from app.monitoring.history.series import CODES, Series, is_true


def measured(series: Series) -> tuple[Floats, Floats]:
    """Times and values. The earlier value stands through a calibration; a fault or over range is NaN."""
    kept = series[series["status"] != CODES["calibrating"]]
    return kept["time"], np.where(is_true(kept), kept["value"], np.nan)
