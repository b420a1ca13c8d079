import asyncio
import sqlite3

import pytest

from app.database import sibling
from app.errors import Problem
from app.predictions import line
from app.runtime import Runtime
from app.settings import Settings
from tests.service import ROW


@pytest.fixture
def runtime(service):
    runtime = Runtime(Settings(data_dir=service.data_dir, database_url=service.database_url))
    yield runtime
    runtime.close()


def test_a_full_line_refuses_and_recovers(runtime):
    places = 0
    with pytest.raises(Problem, match="Too much work") as refusal:
        for places in range(10_000):  # noqa: B007
            runtime.line.reserve(1)
    assert (refusal.value.status, 500 < places < 2000) == (503, True)
    runtime.line.release(1)
    runtime.line.reserve(1)


@pytest.mark.parametrize("database_kind", ["sqlite"], indirect=True)
def test_a_database_that_hangs_gives_a_refusal_and_never_an_answer(runtime, trained_model, monkeypatch):
    monkeypatch.setattr(line, "PATIENCE_SECONDS", 0.1)
    choice = runtime.registry.read(trained_model.rpartition("/")[2]).choose()

    async def call():
        runtime.line.start()
        blocker = sqlite3.connect(sibling(runtime.database.url, "predictions.db"))
        blocker.execute("BEGIN IMMEDIATE")
        with pytest.raises(Problem, match="cannot be reached"):
            await runtime.line.submit(choice, "test", [ROW])
        blocker.close()
        monkeypatch.undo()
        return await runtime.line.submit(choice, "test", [ROW])

    answers, _ = asyncio.run(call())
    assert answers[0]["version"] == 1
