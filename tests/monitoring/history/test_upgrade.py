"""Readings outlast an upgrade from the released format, sealing, and a backup."""

import random
from contextlib import closing
from math import inf

import sqlalchemy as sa
from alembic import command

from app.doors.startup import prepare
from app.monitoring.history import sealing, store
from app.monitoring.history.series import STATUSES
from app.monitoring.history.tables import reading_batches, reading_blocks
from app.platform.database import Database
from app.platform.migrate import alembic_config
from app.platform.settings import Settings
from app.rules.evidence import Reading
from tests.doors.backup.formats.databases import put, settings_of, take
from tests.monitoring.history.test_store import SENSORS, count

FACE = {"key": 7, "id": "3201", "name": "3201", "revision": 1, "changed_at": 0, "changed_by": "a"}
FACE |= {"assessment": 0, "stale": False, "setup": {}, "state": {"reasons": []}, "sensors": {}}


def test_released_readings_come_back_unchanged(own_service, tmp_path):
    rng, settings = random.Random(0), settings_of(own_service)
    sent = [
        Reading(
            1.7e9 + 100 * n + rng.random(),
            *sensor,
            rng.choice([None, 0.31, rng.random()]),
            rng.choice(STATUSES),
        )
        for n in range(1500)
        for sensor in SENSORS
    ]

    def check(database):
        with database.read() as connection:
            assert sorted(store.between(connection, FACE["key"], -inf, inf)) == sorted(sent)

    own_service.data_dir.mkdir(exist_ok=True)
    with closing(Database(settings)) as database:
        with database.engine.begin() as connection:
            command.upgrade(alembic_config(connection), "0002")
            (released := sa.MetaData()).reflect(connection)
            connection.execute(released.tables["faces"].insert(), FACE)
            connection.execute(
                released.tables["readings"].insert(), [one._asdict() | {"face_key": 7} for one in sent]
            )
        prepare(settings)
        check(database)
        sealing.seal(database, FACE["key"], sent[2500].time)
        assert count(database, reading_blocks) and count(database, reading_batches)
        check(database)
    take(settings, tmp_path / "backup")
    put(restored := Settings(data_dir=tmp_path / "restored", database_url=None), tmp_path / "backup")
    with closing(Database(restored)) as database:
        check(database)
