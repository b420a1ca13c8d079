import asyncio
import json
import random
import sqlite3

import pytest

from app.access.scope import WHOLE_GROUP, Scope
from app.doors.runtime import Runtime
from app.modelling.predictions import history, line
from app.modelling.predictions.questions import Question
from app.modelling.predictions.record import SLICE_ROWS, Entered
from app.platform.database import sibling
from app.platform.settings import Settings
from app.terms.errors import Problem
from tests.service import ROW


@pytest.fixture
def runtime(service):
    runtime = Runtime(Settings(data_dir=service.data_dir, database_url=service.database_url))
    yield runtime
    runtime.close()


def test_a_full_line_refuses_and_recovers(runtime, trained_model):
    choice = runtime.registry.read(WHOLE_GROUP, trained_model.rpartition("/")[2]).choose()

    async def call():
        runtime.line.start()
        accepted = [
            runtime.line.ask_soon(Question(choice, [ROW], "test", "default")) for _ in range(line.MAX_WAITING)
        ]
        with pytest.raises(Problem, match="Too much work"):
            runtime.line.ask_soon(Question(choice, [ROW], "test", "default"))
        await asyncio.gather(*accepted)
        async with runtime.line.turn(line.MAX_LARGE_BYTES):
            with pytest.raises(Problem, match="Too much work"):
                await runtime.line.turn(line.LARGE_BYTES).__aenter__()
            await runtime.line.ask_soon(
                Question(choice, [ROW], "test", "default")
            )  # large requests never crowd out a small one
        async with runtime.line.turn(line.LARGE_BYTES):
            return await runtime.line.ask_in_slices(
                Question(choice, [ROW] * 1300, "test", "default"), Entered.json
            )

    assert sum(len(json.loads(b"[%b]" % part)) for part in asyncio.run(call())) == 1300


@pytest.mark.parametrize("seed", range(3))
def test_simultaneous_questions_share_entries_and_each_keeps_its_own_answer(runtime, trained_model, seed):
    model, chance = trained_model.rpartition("/")[2], random.Random(seed)
    choice = runtime.registry.read(WHOLE_GROUP, model).choose()

    def some_row():
        row = {name: chance.uniform(0, 2 * value) for name, value in ROW.items()}
        return row | chance.choice([{}, {"gas_pressure": chance.random()}])

    questions = [
        Question(choice, [some_row() for _ in range(size)], chance.choice("ab"), chance.choice("xy"))
        for size in chance.choices([1, 2, 100, SLICE_ROWS], [30, 5, 2, 1], k=200)
    ]

    async def call():
        runtime.line.start()
        given_up, *others = [runtime.line.ask_soon(one) for one in [questions[0], *questions]]
        given_up.cancel()
        return await asyncio.gather(*others)

    answered = asyncio.run(call())
    ids = [id for entered in answered for id in entered.ids]
    assert len(set(ids)) == sum(len(one.rows) for one in questions)
    assert len({entered.entry.id for entered in answered}) < len(questions) / 3
    for asked, entered in zip(questions, answered, strict=True):
        given, among = json.loads(b"[%b]" % entered.json()), history.PredictionFilter(Scope(asked.mine))
        for one, alone in zip(given, runtime.line.foresee(asked), strict=True):
            assert one["hazard"] == pytest.approx(alone["hazard"])
            assert one["checks"] == alone["checks"]
        own = given[-1] | {"features": asked.rows[-1], "caller": asked.caller, "mine": asked.mine}
        assert history.get(runtime.database, among, own["id"])[0].items() >= own.items()


@pytest.mark.parametrize("database_kind", ["sqlite"], indirect=True)
def test_a_database_that_hangs_gives_a_refusal_and_never_an_answer(runtime, trained_model, monkeypatch):
    monkeypatch.setattr(line, "PATIENCE_SECONDS", 0.1)
    choice = runtime.registry.read(WHOLE_GROUP, trained_model.rpartition("/")[2]).choose()

    async def call():
        runtime.line.start()
        blocker = sqlite3.connect(sibling(runtime.database.url, "predictions.db"))
        blocker.execute("BEGIN IMMEDIATE")
        with pytest.raises(Problem, match="cannot be reached"):
            await runtime.line.ask_soon(Question(choice, [ROW], "test", "default"))
        blocker.close()
        monkeypatch.undo()
        return await runtime.line.ask_soon(Question(choice, [ROW], "test", "default"))

    assert json.loads(asyncio.run(call()).json())["version"] == 1
