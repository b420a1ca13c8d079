import gzip
import json
import subprocess
import sys
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from app.access.scope import WHOLE_GROUP
from app.doors.backup.tables import latest_format
from app.doors.startup import prepare
from app.doors.tables import metadata
from app.modelling.catalog.built_ins import built_ins
from app.modelling.catalog.tables import models
from app.modelling.training.artifacts import libraries
from app.modelling.training.registry import Registry
from app.modelling.training.tables import artifacts, versions
from app.platform.database import Database
from app.platform.migrate import alembic_config
from app.platform.settings import Settings
from tests.doors.backup.formats.databases import (
    FORMATS,
    contents,
    execute,
    load_dumps,
    put,
    settings_of,
    take,
)
from tests.service import ROOT, cases, kill_tree, ok

EARLIER = [one.revision for one in ScriptDirectory.from_config(alembic_config()).walk_revisions()][1:]
START_TOGETHER = """
from app.access.keys import ensure_admin
from app.platform.database import Database
from app.platform.settings import Settings
from app.doors.startup import prepare
print("imported", flush=True)
input()
prepare(Settings())
print(ensure_admin(Database(Settings()), None))
"""


def test_migrations_match_the_tables(own_service):
    prepare(settings := settings_of(own_service))
    with closing(Database(settings)) as database:
        for engine in (database.engine, database.record_engine):
            with engine.connect() as connection:
                context = MigrationContext.configure(connection, opts={"compare_server_default": True})
                assert compare_metadata(context, metadata) == []


def test_several_processes_start_at_once_on_an_empty_database(own_service):
    environment = own_service.environment
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    started = [
        subprocess.Popen([sys.executable, "-c", START_TOGETHER], env=environment, cwd=ROOT, **pipes)
        for _ in range(3)
    ]
    assert [one.stdout.readline() for one in started] == ["imported\n"] * 3
    for one in started:
        print(file=one.stdin, flush=True)
    assert sorted(one.communicate()[0][:3] for one in started) == ["Non", "Non", "sw_"]
    assert len(contents(settings_of(own_service))["models"]) == len(built_ins())


def test_a_database_from_a_newer_release_is_refused(own_service):
    prepare(settings := settings_of(own_service))
    execute(settings, sa.text("UPDATE alembic_version SET version_num = '9999'"))
    refused = own_service.command("serve", "--port", own_service.port)
    assert refused.returncode == 1
    assert "newer release" in refused.stderr and "Traceback" not in refused.stderr


@pytest.mark.parametrize("revision", EARLIER)
def test_a_database_of_an_earlier_format_is_backed_up_as_it_is_and_restored(own_service, tmp_path, revision):
    old = Settings(data_dir=tmp_path, database_url=None)
    entry = {"id": 7, "time": 1.5, "caller": "总工", "action": "a", "subject": "b", "detail": {"c": [None]}}
    with closing(Database(old)) as database:
        for engine in (database.engine, database.record_engine):
            with engine.begin() as connection:
                command.upgrade(alembic_config(connection), revision)
    execute(old, metadata.tables["audit"].insert().values(entry))
    take(old, file := tmp_path / "backup")
    assert json.loads(gzip.decompress(file.read_bytes()).splitlines()[0])["seamwatch_backup"] == revision
    put(new := settings_of(own_service), file)
    prepare(old)
    assert contents(new)["audit"] == contents(old)["audit"] == [entry | {"mine": None}]


@pytest.mark.parametrize("fault", ["other libraries", "damage"])
def test_an_artifact_that_cannot_be_trusted_is_rebuilt_as_a_version_that_names_its_parent(service, fault):
    model, settings = service.trained(cases(30)), settings_of(service)
    name, before = model.removeprefix("/models/"), service.predict(model)["probabilities"]
    key = sa.select(models.c.key).where(models.c.id == name).scalar_subquery()
    if fault == "damage":
        change = artifacts.update().where(artifacts.c.model_key == key).values(content=b"rot")
    else:
        change = (
            versions.update()
            .where(versions.c.model_key == key)
            .values(libraries=libraries() | {"numpy": "1"})
        )
    execute(settings, change)
    with closing(Database(settings)) as database:  # as a process that has just started would
        assert Registry(database, demo=False).read(WHOLE_GROUP, name).active is None
    assert service.settled(model)["active_version"] == 2
    refitted = ok(service.api.get(f"{model}/versions/2"))
    assert (refitted["parent"], refitted["libraries"]) == (1, libraries())
    assert service.predict(model)["probabilities"] == pytest.approx(before)


def test_todays_format_is_stored():
    assert FORMATS[-1].name == latest_format(), "run: python -m tests.doors.backup.formats.make"


def holds(now, then):
    """Whether `now` has all that `then` had. Later releases may add fields."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize("stored", FORMATS, ids=lambda folder: folder.name)
def test_every_stored_format_opens_whole(stored, own_service, database_kind, tmp_path):
    """Its database in place on SQLite, and its backup on PostgreSQL."""
    service, settings = own_service, settings_of(own_service)
    expected = json.loads((stored / "expected.json").read_text("utf-8"))
    restored = Settings(data_dir=tmp_path / "restored", database_url=None)
    expected["rows"].pop("readings", None)  # they are in batches now, and among the answers below
    assert holds(put(restored, stored / "backup.gz"), expected["rows"])
    if database_kind == "sqlite":
        load_dumps(stored, service.data_dir)
    else:
        put(settings, stored / "backup.gz")
    for one in (settings, restored):
        prepare(one)
    opened, backed_up = contents(settings), contents(restored)
    del opened["models"], backed_up["models"]  # a newer built-in is stamped with the time of its upgrade
    assert opened == backed_up

    service.start("--no-worker")
    for path, answer in expected["answers"].items():
        now = ok(service.api.get(path))
        # A list may have grown: the face has long been silent.
        for then in answer.get("items", [answer]):
            assert any(holds(one, then) for one in now.get("items", [now])), (path, then)
    assert service.client(expected["revoked_key"]).get("/models").status_code == 401
    assert service.client(expected["key"]).get("/models").status_code == 200
    owners = {one["id"]: one["mine"] for one in ok(service.api.get("/models"))["items"]}
    assert (owners["roof-fall"], owners["outburst-risk"]) == ("default", None)
    for path in ("/faces", "/alerts", "/predictions", "/webhooks", f"{expected['model']}/samples"):
        assert {one["mine"] for one in ok(service.api.get(path))["items"]} - {"west", "east"} == {
            "default"
        }, path
    for webhook in ok(service.api.get("/webhooks"))["items"]:  # or the worker would call it
        ok(service.api.delete(f"/webhooks/{webhook['id']}"), 204)
    assert ok(service.api.post("/keys", json={"name": "next", "role": "monitor"}), 201)["id"] > len(
        opened["keys"]
    )
    model, worker = expected["model"], service.spawn("worker")
    try:
        active = service.settled(model)["active_version"]
    finally:
        kill_tree(worker)
    assert ok(service.api.get(f"{model}/versions/{active}"))["parent"] == active - 1
    assert service.predict(model)["version"] == active
