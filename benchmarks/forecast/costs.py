"""What a forecast, a rebuild and a thousand faces cost."""

import time
import tracemalloc
from contextlib import closing

import numpy as np
import sqlalchemy as sa

from app.forecasting.forecaster import outlooks
from app.forecasting.packing import unpack
from app.forecasting.traces import METHANE, STEP, SensorTrace
from app.monitoring.forecasts.tables import forecaster_versions as versions
from app.monitoring.tables import faces
from app.platform.database import Database
from app.platform.settings import Settings
from benchmarks.forecast.longwall import SENSORS, START

MONTH = 30 * 86_400 // STEP


def stored(service, face, version):
    query = sa.select(versions.c.data).join(faces).where(faces.c.id == face, versions.c.number == version)
    with closing(Database(Settings(data_dir=service.data_dir))) as database, database.read() as connection:
        return connection.scalar(query)


def seconds_a_forecast(data, table, rows):
    """From the last two hours as arrays to both horizons' figures, one at a time."""
    own, times = (
        {table.sensor: unpack(data)[table.sensor]},
        START + STEP * np.arange(len(table.series), dtype=float),
    )
    started = time.process_time()
    for row in rows:
        recent = slice(row - 240, row + 1)
        traces = {
            (SENSORS[name][0], name): SensorTrace(times[recent], column[recent], 300.0)
            for name, column in table.columns.items()
        }
        outlooks(own, traces, times[row], {table.sensor: [1.0, 1.5]})
    return (time.process_time() - started) / len(rows)


def bytes_a_face(data, copies=20):
    tracemalloc.start()
    held = [unpack(data) for _ in range(copies)]
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return size / len(held)


def month_of_methane(table):
    """Eight methane sensors, which is the dearest face: the real two, repeated, delayed and made noisy."""
    rng, real = np.random.default_rng(0), [table.columns["mm116"], table.columns["mm31"]]
    columns = {
        f"T{at}": np.round(
            np.abs(np.roll(np.resize(real[at % 2], MONTH), 2 * at) + rng.normal(0, 0.01, MONTH)), 2
        )
        for at in range(8)
    }
    return dict.fromkeys(columns, METHANE), columns
