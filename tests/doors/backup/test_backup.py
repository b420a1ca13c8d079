import gzip
import json
import os
import random
import stat
import subprocess
import sys
import tracemalloc
from contextlib import closing
from itertools import count

import pytest
import sqlalchemy as sa

from app.access import audit, keys
from app.access.callers import DEMO_CALLER
from app.access.schemas import NewKey
from app.doors.backup import file as backup_file
from app.doors.backup.writing import back_up
from app.doors.startup import prepare
from app.doors.tables import metadata
from app.modelling.predictions.tables import predictions
from app.platform.database import Database
from app.platform.settings import Settings
from app.terms.errors import Problem
from tests.conftest import empty_database
from tests.doors.backup.formats.databases import FORMATS, contents, execute, put, settings_of, take
from tests.service import ROOT, Service, cases

STORED = FORMATS[-1] / "backup.gz"


@pytest.fixture
def empty(own_service):
    return settings_of(own_service)


@pytest.fixture
def filled(empty):
    put(empty, STORED)
    return empty


def refusal(action, *arguments, **options):
    with pytest.raises(Problem) as raised:
        action(*arguments, **options)
    return raised.value.code


def lines_of(path):
    return list(map(json.loads, gzip.decompress(path.read_bytes()).splitlines()))


def packed(lines):
    return gzip.compress("".join(f"{json.dumps(line)}\n" for line in lines).encode())


def record(settings, first, number, size=10):
    blank = {"time": 1.0, "model": "m", "model_key": 1, "version": 1, "caller": "c", "rows": 1, "alarms": 0}
    rows = [
        blank | {"id": f"{first + n:024x}", "inputs": b"[]", "answers": b"\xff" * size} for n in range(number)
    ]
    with closing(Database(settings)) as database, database.record_engine.connect() as connection:
        connection.exec_driver_sql("BEGIN")
        connection.execute(predictions.insert(), rows)
        connection.exec_driver_sql("COMMIT")


def test_the_commands_move_a_running_service_to_the_other_database(
    own_service, filled, database_kind, tmp_path
):
    old, file = own_service.start("--no-worker"), tmp_path / "mine.backup"
    old.add(old.define(), cases(30))
    assert "Wrote" in old.command("backup", file).stdout
    assert os.name == "nt" or stat.S_IMODE(file.stat().st_mode) == 0o600
    assert refusal(put, filled, STORED, replace=True) == "database_in_use"
    old.kill()
    with empty_database("postgres" if database_kind == "sqlite" else "sqlite") as url:
        new = Service(tmp_path / "new", url)
        assert "Restored" in new.command("restore", file).stdout
        assert contents(settings_of(new)) == contents(filled)
        assert "holds data" in new.command("restore", file).stderr


def test_every_row_survives_the_way_there_and_back(filled, tmp_path):
    samples = metadata.tables["samples"]
    odd = {"external_id": "a\r\n\u2028'\"\\𠀀", "error": float("inf"), "similarity": 0.1 + 0.2}
    execute(filled, samples.update().where(samples.c.id == 1).values(odd))
    other, before = Settings(data_dir=tmp_path / "other", database_url=None), contents(filled)
    take(filled, tmp_path / "there")
    put(other, tmp_path / "there")
    take(other, tmp_path / "back")
    put(filled, tmp_path / "back", replace=True)
    assert contents(other) == contents(filled) == before
    assert all(before.values())


def test_data_is_replaced_only_when_asked_and_no_artifact_outlives_its_version(empty):
    prepare(empty)
    with closing(Database(empty)) as database:
        keys.ensure_admin(database, None)
    put(empty, STORED)  # it had only been started
    artifacts, stored = metadata.tables["artifacts"], contents(empty)
    execute(empty, artifacts.insert().values(model_key=1, number=1, kind="predictor", sha256="", content=b""))
    record(empty, 0, 1)
    changed = contents(empty)
    assert refusal(put, empty, STORED) == "database_not_empty"
    assert contents(empty) == changed != stored
    put(empty, STORED, replace=True)
    assert contents(empty) == stored
    with closing(Database(empty)) as database, database.read() as connection:
        assert connection.execute(artifacts.select()).all() == []


@pytest.mark.parametrize("what", ["key", "prediction"])
def test_the_least_of_a_users_data_counts(empty, what):
    prepare(empty)
    if what == "key":
        with closing(Database(empty)) as database:
            keys.create(database, DEMO_CALLER, NewKey(name="scada", role="monitor"))
    else:
        record(empty, 0, 1)
    assert refusal(put, empty, STORED) == "database_not_empty"


def test_a_bad_file_changes_nothing_even_with_replace(filled, tmp_path):
    take(filled, file := tmp_path / "backup")
    whole, lines, rng = file.read_bytes(), lines_of(file), random.Random(0)
    last_row = max(at for at, line in enumerate(lines) if isinstance(line, list))
    pickles = [{"table": "artifacts", "columns": metadata.tables["artifacts"].c.keys()}, None]
    damaged = [
        b"",
        b"depth,span\n",
        gzip.compress(b"[1]\n"),
        whole[: len(whole) // 2],
        whole[:-1],
        whole + whole,
        # Not one bit only: that can turn a repeat into another of the same text.
        *(
            whole[:at] + bytes(one ^ 255 for one in whole[at : at + 4]) + whole[at + 4 :]
            for at in [len(whole) - 8, *rng.sample(range(99, 4000), 3)]
        ),
        packed(lines[:-1]),
        packed(lines[: last_row + 1] + lines[last_row:]),
        packed([*lines[:last_row], lines[last_row][1:], *lines[last_row + 1 :]]),
        packed([lines[0], *pickles, *lines[1:]]),
    ]
    newer = packed([lines[0] | {"seamwatch_backup": "9999"}, *lines[1:]])
    demo = packed([["kind", "demo"] if line == ["kind", "mine"] else line for line in lines])
    record(filled, 0, 1)
    with closing(Database(filled)) as database:
        latest = keys.create(database, DEMO_CALLER, NewKey(name="after the backup", role="monitor"))
    before = contents(filled)
    for content, code in [
        *((one, "damaged_backup") for one in damaged),
        (newer, "newer_format"),
        (demo, "wrong_database"),
    ]:
        file.write_bytes(content)
        assert refusal(put, filled, file, replace=True) == code
    assert contents(filled) == before
    with closing(Database(filled)) as database:
        assert (
            keys.create(database, DEMO_CALLER, NewKey(name="later still", role="monitor"))["id"]
            > latest["id"]
        )


def test_a_restore_that_is_killed_midway_changes_nothing(own_service, filled, tmp_path):
    other, before = Settings(data_dir=tmp_path / "other", database_url=None), contents(filled)
    prepare(other)
    record(other, 0, 1000, size=4000)
    take(other, file := tmp_path / "backup")
    command = [sys.executable, "-m", "app", "restore", "--replace", "-"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, bufsize=0, env=own_service.environment, cwd=ROOT
    ) as one:
        # Far more than a pipe holds, so that most of it has been inserted when the write returns.
        one.stdin.write(gzip.compress(gzip.decompress(file.read_bytes()), 0)[:-100])
        assert one.poll() is None
        one.kill()
    assert contents(filled) == before


def test_a_demo_and_a_mine_never_mix(empty, tmp_path):
    demo = Settings(data_dir=tmp_path / "demo", database_url=None, demo="open")
    prepare(demo)
    take(demo, file := tmp_path / "backup")
    assert refusal(put, empty, file) == "wrong_database"
    assert refusal(put, demo, STORED, replace=True) == "wrong_database"
    assert not any(contents(empty).values())


def test_a_file_is_whole_or_absent_and_never_overwritten_unasked(empty, tmp_path, monkeypatch):
    (folder := tmp_path / "backups").mkdir()
    file = folder / "backup"
    assert refusal(take, empty, file) == "no_database"
    prepare(empty)
    file.write_text("yesterday's")
    assert refusal(take, empty, file) == "file_exists"

    def disk_full(into, *_):
        into.write(b"half")
        raise OSError("No space left on device")

    with monkeypatch.context() as patched, pytest.raises(OSError, match="No space"):
        patched.setattr(backup_file, "write", disk_full)
        take(empty, file, overwrite=True)
    assert [one.read_text() for one in folder.iterdir()] == ["yesterday's"]
    assert take(empty, file, overwrite=True)["models"] >= 4


def test_a_backup_is_one_moment_whenever_others_write(empty, tmp_path):
    prepare(empty)
    steps, seen = count(), set()

    def write_in_step(connection, cursor, statement, *_):
        """Just before the backup first reads each table of each file."""
        if (place := (connection.engine.url, statement)) not in seen and "SELECT" in statement:
            seen.add(place)
            with closing(Database(empty)) as other, other.write() as writing:
                audit.record(writing, "writer", "step", "test", mine=None)
            record(empty, next(steps), 1)

    with closing(Database(empty)) as database:
        for engine in (database.engine, database.record_engine):
            sa.event.listen(engine, "before_cursor_execute", write_in_step)
        taken = back_up(database, tmp_path / "backup", overwrite=False)
    assert taken["audit"] == taken["predictions"] < next(steps)


def test_memory_does_not_grow_with_the_database(empty, tmp_path):
    prepare(empty)
    record(empty, 0, 2400, size=10_000)
    tracemalloc.start()
    try:
        take(empty, tmp_path / "backup")
        assert put(empty, tmp_path / "backup", replace=True)["predictions"] == 2400
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2400 * 10_000 / 2


def test_a_newer_database_is_not_backed_up_in_part(filled, tmp_path):
    execute(filled, sa.text("UPDATE alembic_version SET version_num = '9999'"))
    assert refusal(take, filled, tmp_path / "backup") == "newer_format"
