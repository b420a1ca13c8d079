"""The demo's faces, and the generated readings that its worker sends them."""

import time
from dataclasses import dataclass
from math import pi, sin
from random import Random

import sqlalchemy as sa

from app.access.callers import DEMO_CALLER
from app.modelling.catalog import rows
from app.modelling.catalog.tables import models
from app.monitoring.faces import readings, service
from app.monitoring.faces.batches import Batch, SentReading
from app.monitoring.faces.schemas import Setup
from app.monitoring.faces.watch import Watch
from app.monitoring.tables import faces
from app.rules.evidence import Status

POLL_SECONDS = 5
CYCLE_SECONDS = 300
PAST_SECONDS, PAST_STEP = 86400, 120


@dataclass(frozen=True)
class SimulatedSensor:
    name: str
    factor: str
    calm: float
    peak: float | None = None
    """It climbs to this and back in the first half of each cycle."""
    trouble: Status | None = None
    """Its status for a while in the second half."""


# A sensed factor is surveyed too, on the calm side, so that a face does not begin with an alert.
FACES = {
    "3201": (
        Setup(
            name="3201 掘进面 (demo)",
            models=["outburst-risk"],
            factors={
                "structure": 1,
                "firmness": 0.85,
                "depth": 480,
                "gas_pressure": 0.2,
                "diffusion_velocity": 4,
            },
        ),
        [
            SimulatedSensor("P1", "gas_pressure", 0.32, peak=1.9),
            SimulatedSensor("P2", "gas_pressure", 0.28, peak=1.2),
            SimulatedSensor("D1", "diffusion_velocity", 5.5, peak=15),
        ],
    ),
    "2105": (
        Setup(
            name="2105 综采面 (demo)",
            kind="coal_face",
            models=["gas-emission"],
            factors={"depth": 430, "seam_thickness": 2.3, "daily_advance": 4.2, "daily_output": 2000}
            | {"seam_spacing": 18, "emission_unevenness": 1.4, "gas_content": 2, "air_supply": 1400},
        ),
        [
            SimulatedSensor("W1", "gas_content", 2.4, trouble="calibrating"),
            SimulatedSensor("W2", "gas_content", 2.3),
            SimulatedSensor("V1", "air_supply", 1250),
        ],
    ),
    "1408": (
        Setup(
            name="1408 承压开采面 (demo)",
            models=["water-inrush"],
            factors={"fault": False, "collapse_column": False, "fracture_zone": False, "inrush_signs": False}
            | {"aquiclude_thickness": 58, "aquifer_yield": 0.3, "depth": 400, "aquifer_pressure": 1},
        ),
        [SimulatedSensor("H1", "aquifer_pressure", 1.35, trouble="fault")],
    ),
}


def simulated(sensors: list[SimulatedSensor], moment: float, age: float) -> list[SentReading]:
    """One poll of a face that is `age` seconds old. Before its creation, all was calm."""
    random, phase = Random(moment), max(age, 0) % CYCLE_SECONDS / CYCLE_SECONDS
    swell = sin(pi * (phase - 0.1) / 0.4) ** 2 if 0.1 < phase < 0.5 else 0
    polled = []
    for sensor in sensors:
        value = sensor.calm + swell * ((sensor.peak or sensor.calm) - sensor.calm)
        value *= 1 + 0.04 * sin(moment / 4000) + random.gauss(0, 0.01)
        status: Status = sensor.trouble if sensor.trouble and 0.7 < phase < 0.8 else "ok"
        shown = {"ok": round(value, 3), "fault": 0.0, "calibrating": 20.0}[status]
        polled.append(SentReading(float(moment), sensor.factor, sensor.name, shown, status))
    return polled


class Simulation:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._started: dict[str, float] = {}
        self._polled: dict[str, int] = {}

    def run(self) -> None:
        """Creates each face once its model is trained, and sends what is due. A deleted face stays so."""
        watch, now = self._watch, int(time.time())
        with watch.database.read() as connection:
            deleted = {
                one.id: one.deleted_at for one in connection.execute(sa.select(*faces.c["id", "deleted_at"]))
            }
            trained = set(
                connection.scalars(sa.select(models.c.id).where(rows.LIVE, models.c.active_version > 0))
            )
        for name, (setup, sensors) in FACES.items():
            if deleted.get(name) or now < self._polled.get(name, 0) + POLL_SECONDS:
                continue
            moments = [now]
            if name not in deleted:
                if not trained.issuperset(setup.models):
                    continue
                service.put(watch, DEMO_CALLER, name, setup)
                moments += range(now - PAST_SECONDS, now, PAST_STEP)
            started = self._started.setdefault(name, now)
            batch = [one for moment in moments for one in simulated(sensors, moment, moment - started)]
            readings.receive(watch, DEMO_CALLER, name, Batch(dict(enumerate(batch)), []))
            self._polled[name] = now
