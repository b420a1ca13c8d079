"""Metrics read from the database at each scrape, so that every API process gives the same figures."""

import os
import time
from collections.abc import Iterator

import sqlalchemy as sa
from prometheus_client import REGISTRY, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from app.modelling.catalog import rows
from app.modelling.catalog.tables import models
from app.modelling.training.tables import versions
from app.monitoring.alerts.tables import alerts, deliveries
from app.monitoring.alerts.webhooks import WAITING
from app.monitoring.tables import faces
from app.platform.database import UNAVAILABLE, Database
from app.platform.heartbeat import live_workers


class DatabaseState(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        try:
            with self._database.read() as connection:
                found = list(_read(connection))
        except UNAVAILABLE:
            found = []
        yield GaugeMetricFamily("seamwatch_database_up", "Whether the database answers.", bool(found))
        yield from found


def _read(connection: sa.Connection) -> Iterator[Metric]:
    built = sa.select(sa.func.count()).where(versions.c.model_key == models.c.key).scalar_subquery()
    columns = models.c["id", "failed_rebuilds", "active_version", "accepted", "redundant", "owed_since"]
    live = connection.execute(sa.select(*columns, built.label("built")).where(rows.LIVE)).all()
    rebuilds = CounterMetricFamily("seamwatch_rebuilds", "Finished rebuilds.", labels=["model", "result"])
    active = GaugeMetricFamily(
        "seamwatch_active_version", "The version that serves; 0 for none.", labels=["model"]
    )
    stored = GaugeMetricFamily("seamwatch_samples", "Live samples.", labels=["model", "status"])
    for model in live:
        rebuilds.add_metric([model.id, "built"], model.built)
        rebuilds.add_metric([model.id, "failed"], model.failed_rebuilds)
        active.add_metric([model.id], model.active_version or 0)
        stored.add_metric([model.id, "accepted"], model.accepted)
        stored.add_metric([model.id, "redundant"], model.redundant)
    yield from (rebuilds, active, stored)
    now = time.time()
    oldest = GaugeMetricFamily(
        "seamwatch_oldest_job_seconds", "Age of the oldest unfinished job.", labels=["kind"]
    )
    oldest.add_metric(
        ["rebuild"], max((now - model.owed_since for model in live if model.owed_since), default=0)
    )
    waiting_since = connection.scalar(sa.select(sa.func.min(deliveries.c.created_at)).where(WAITING))
    oldest.add_metric(["delivery"], now - (waiting_since or now))
    yield oldest
    yield from _faces(connection, now)
    yield GaugeMetricFamily("seamwatch_workers", "Workers that are alive.", len(live_workers(connection)))


def _faces(connection: sa.Connection, now: float) -> Iterator[Metric]:
    # Also those that nothing has assessed since they went silent, as when the worker is dead.
    stale = sa.func.count().filter(faces.c.stale | (faces.c.fresh_until <= now))
    counts = connection.execute(sa.select(sa.func.count(), stale).where(faces.c.deleted_at.is_(None))).one()
    yield GaugeMetricFamily("seamwatch_faces", "Faces that are watched.", counts[0])
    yield GaugeMetricFamily("seamwatch_stale_faces", "Faces with a stale or faulty factor.", counts[1])
    live = GaugeMetricFamily("seamwatch_live_alerts", "Alerts that are not closed.", labels=["state"])
    for state in ("open", "acknowledged"):
        live.add_metric(
            [state],
            connection.execute(sa.select(sa.func.count()).where(alerts.c.state == state)).scalar_one(),
        )
    yield live


def exposition(database: Database) -> bytes:
    registry = CollectorRegistry()
    registry.register(DatabaseState(database))
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)
    else:
        registry.register(REGISTRY)
    return generate_latest(registry)
