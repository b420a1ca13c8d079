"""The demo's faces, and the worker's duty of sending them generated exchange files."""

import time
from collections.abc import Mapping, Sequence

import numpy as np
import sqlalchemy as sa

from app.access.callers import DEMO_CALLER
from app.access.scope import DEFAULT_MINE, WHOLE_GROUP
from app.doors.demo import sensors
from app.doors.demo.sensors import DemoPoint
from app.doors.runtime import Runtime
from app.modelling.catalog import rows
from app.modelling.catalog.tables import models
from app.monitoring.faces import service
from app.monitoring.faces.point_types import factor_of
from app.monitoring.faces.schemas import Setup
from app.monitoring.history import backfill
from app.monitoring.history.series import OK, series_of
from app.monitoring.tables import faces
from app.rules.thresholds import Position, SensorSetup

POLL_SECONDS = 5
PAST_SECONDS, PAST_STEP = 86400, 30
_POSITIONS: dict[str, Position] = {"T0": "corner", "T1": "face", "T2": "return"}


def _listed(points: Mapping[str, DemoPoint]) -> dict[str, SensorSetup]:
    return {
        name: SensorSetup(factor=factor_of(one.type), position=_POSITIONS.get(name), point=one.code)
        for name, one in points.items()
    }


FACES = {
    "3201": (
        Setup(
            name="3201 掘进面 (demo)",
            kind="heading",
            section_m2=12.5,
            sensors=_listed(sensors.HEADING),
            models=["outburst-risk"],
            factors={"structure": 1, "firmness": 0.85, "depth": 480}
            | {"gas_pressure": 0.3, "diffusion_velocity": 5},
        ),
        list(sensors.HEADING.values()),
    ),
    "2105": (
        Setup(
            name="2105 综采面 (demo)",
            kind="coal_face",
            section_m2=13.5,
            sensors=_listed(sensors.COAL_FACE),
            models=["gas-emission"],
            factors={"depth": 430, "seam_thickness": 2.3, "daily_advance": 4.2, "daily_output": 2000}
            | {"seam_spacing": 18, "emission_unevenness": 1.4, "gas_content": 2.4, "air_supply": 1400},
        ),
        list(sensors.COAL_FACE.values()),
    ),
    "1408": (
        Setup(
            name="1408 承压开采面 (demo)",
            kind="coal_face",
            sensors=_listed(sensors.WATER),
            models=["water-inrush"],
            factors={"fault": False, "collapse_column": False, "fracture_zone": False, "inrush_signs": False}
            | {"aquiclude_thickness": 58, "aquifer_yield": 0.3, "depth": 400, "aquifer_pressure": 1.35},
        ),
        list(sensors.WATER.values()),
    ),
}


class Simulation:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._started: int | None = None
        self._polled = 0

    def run(self) -> None:
        """Begins once the faces' models are trained, and sends what is due. A deleted face stays so."""
        if (now := int(time.time())) < self._polled + POLL_SECONDS:
            return
        with self._runtime.database.read() as connection:
            deleted: dict[str, float | None] = dict(
                connection.execute(sa.select(*faces.c["id", "deleted_at"])).all()
            )
            trained = set(
                connection.scalars(sa.select(models.c.id).where(rows.LIVE, models.c.active_version > 0))
            )
        new = {name: setup for name, (setup, _) in FACES.items() if name not in deleted}
        if not all(trained.issuperset(setup.models) for setup in new.values()):
            return
        points = [one for name, (_, own) in FACES.items() if not deleted.get(name) for one in own]
        self._send(points + sensors.UNPLACED, now)
        # As in a real mine, the points report first, and are then moved to their faces with their history.
        for name, setup in new.items():
            service.put(self._runtime.watch, DEMO_CALLER, name, setup)
            self._store_past(name, now)
        self._polled = now

    def _store_past(self, name: str, now: int) -> None:
        """A day for the forecasters to learn from. Stored as an import would, its exceedances wake nobody."""
        (setup, points), ages = FACES[name], range(-PAST_SECONDS, 0, PAST_STEP)
        past = {
            (listed.factor, sensor): series_of(np.add(ages, now), sensors.past_values(point, ages), OK)
            for (sensor, listed), point in zip(setup.sensors.items(), points, strict=True)
        }
        backfill.add(self._runtime.database, self._runtime.watch.read_setup(WHOLE_GROUP, name)[0].key, past)

    def _send(self, points: Sequence[DemoPoint], now: int) -> None:
        zone, files = self._runtime.zone, []
        if self._started is None:
            self._started = now
            files.append(sensors.definitions_file(points, now, zone))
        files.append(sensors.values_file(points, now, self._started, zone))
        for name, content in files:
            self._runtime.intake.receive(DEMO_CALLER, DEFAULT_MINE, name, content)
