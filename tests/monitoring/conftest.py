import time
from types import SimpleNamespace

import pytest

from app.doors.runtime import Runtime
from app.doors.startup import prepare
from app.platform.settings import Settings
from tests.conftest import empty_database


@pytest.fixture
def bench(database_kind, tmp_path, monkeypatch):
    """A runtime with no service around it, and its clock, `now`."""
    with empty_database(database_kind) as url:
        prepare(settings := Settings(data_dir=tmp_path, database_url=url))
        bench = SimpleNamespace(settings=settings, runtime=Runtime(settings), now=1_800_000_000.0)

        def clock():
            bench.now += 1e-5  # a real clock never stands still
            return bench.now

        monkeypatch.setattr(time, "time", clock)
        yield bench
        monkeypatch.undo()
        bench.runtime.close()
