"""The longwall table as a face's readings, half a minute apart. Its times are made up."""

import csv
import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.forecasting.traces import HORIZONS, STEP

START = datetime(2025, 3, 3, tzinfo=UTC).timestamp()
SENSORS = {
    "mm116": ("methane", "mm116_ch4_pct"),
    "mm31": ("methane", "mm31_ch4_pct"),
    "as038": ("air_speed", "as038_air_velocity_m_s"),
    "pg072": ("other", "pg072_airflow"),
    "shearer": ("production", "production_on"),
    "ba13": ("air_pressure", "ba13_pressure_hpa"),
}
POLLS = [horizon // STEP for horizon in HORIZONS]


@dataclass
class Longwall:
    columns: dict[str, np.ndarray]
    sensor: str
    first_test: int

    @property
    def series(self):
        return self.columns[self.sensor]

    @property
    def test_rows(self):
        return np.arange(self.first_test, len(self.series) - POLLS[-1])

    def highest(self, rows):
        """[rows, horizons]"""
        return np.column_stack(
            [sliding_window_view(self.series, polls)[rows + 1].max(axis=1) for polls in POLLS]
        )


def load(sensor, share):
    """`share` of the rows teach; by default, those that the table marks `train`."""
    if not (folder := os.environ.get("SEAMWATCH_DATASETS")):
        raise SystemExit("Set SEAMWATCH_DATASETS to the folder of real tables.")
    with (Path(folder) / "longwall_methane.csv").open(encoding="utf-8", newline="") as file:
        records = list(csv.DictReader(file))
    columns = {
        name: np.array([float(one[header]) for one in records]) for name, (_, header) in SENSORS.items()
    }
    marked = sum(one["split"] == "train" for one in records)
    return Longwall(columns, sensor, int(share * len(records)) if share else marked)


def written(row):
    return datetime.fromtimestamp(START + STEP * int(row), UTC).isoformat()


def as_file(columns, rows):
    lines = (",".join([written(row), *(f"{own[row]:g}" for own in columns.values())]) for row in rows)
    return {"file": ("history.csv", "\n".join([",".join(["time", *columns]), *lines]).encode())}
