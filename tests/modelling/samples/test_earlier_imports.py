"""Imports of the format before ledgers."""

from contextlib import closing
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from alembic import command

from app.doors.commands.common import as_caller
from app.doors.runtime import Runtime
from app.doors.startup import prepare
from app.modelling.samples import imports, service, undoing
from app.platform.database import Database
from app.platform.migrate import alembic_config
from app.platform.paging import Paging
from app.sheets.files import LedgerFile
from app.terms.definition import Definition
from tests.doors.backup.formats.databases import settings_of

MODEL = Definition(id="m", features=[{"name": "x"}], target={"name": "y", "type": "number"})
# The file's name, the samples that it replaced, and the x of each row that it added.
UPLOADS = [
    ("台账.csv", [], {2: 10, 3: 11, 4: 12}),
    ("台账.csv", [], {2: 20, 3: 21}),  # another district
    ("week2.csv", [], {5: 13}),
    ("week3.csv", [1], {2: 14}),
    ("week4.csv", [7], {2: 15}),
]
RETIRED = {1, 7, 3}


def store_in_the_released_format(connection):
    command.upgrade(alembic_config(connection), "0002")
    (old := sa.MetaData()).reflect(connection)

    def insert(table, **values):
        needed = [c for c in old.tables[table].c if not c.nullable and not c.primary_key]
        blanks = {c.name: c.type.python_type() for c in needed if c.name not in values}
        return connection.execute(old.tables[table].insert().values(blanks | values)).inserted_primary_key[0]

    key, id = (
        insert("models", id="m", definition=MODEL.model_dump(), changes={}, accepted=5, last_sample=8),
        0,
    )
    for name, replaced, rows in UPLOADS:
        upload = insert("imports", model_key=key, file_name=name, replaced=replaced)
        for row, x in rows.items():
            id += 1
            state = {"status": "retired", "retired_at": 1} if id in RETIRED else {"status": "accepted"}
            place = {"model_key": key, "id": id, "import_id": upload, "sheet_row": row}
            insert("samples", features={"x": float(x)}, value=x, **place, **state)


def test_they_become_ledgers(own_service):
    settings = settings_of(own_service)
    own_service.data_dir.mkdir(exist_ok=True)
    with closing(Database(settings)) as database, database.engine.begin() as connection:
        store_in_the_released_format(connection)
    prepare(settings)
    with closing(Runtime(settings)) as runtime:
        caller = as_caller(runtime, None)

        def live():
            items = service.list_samples(runtime.database, caller.scope, "m", Paging(100, None), None, False)
            return {one["outcome"]: one["ledger"] for one in dict(items)["items"]}

        assert live() == {11: "台账", 13: "台账", 15: "台账", 20: "台账 (2)", 21: "台账 (2)"}
        undoing.undo(runtime.database, caller, "m", 4)
        assert live().keys() == {11, 13, 15, 20, 21}
        file, agreed = LedgerFile("new.csv", b"x,y\n15,15\n12,12\n11,11"), imports.ImportOptions(False, True)
        report = imports.import_ledger(runtime.stores, caller, "m", file, ZoneInfo("UTC"), agreed)
        assert [report[name] for name in ("ledger", "known", "retired", "removed")] == ["台账", 3, 1, 1]
        assert live().keys() == {11, 15, 20, 21}
