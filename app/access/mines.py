"""The mines of a group."""

from typing import Any

import sqlalchemy as sa

from app.access import audit
from app.access.callers import Caller
from app.access.schemas import MineChanges
from app.access.scope import DEFAULT_MINE, Scope
from app.access.tables import mines
from app.platform.database import Database, Row, allow_long_work, metadata
from app.platform.paging import Page, Paging, page
from app.terms.errors import Problem, conflict, not_found
from app.terms.messages import say


def install_default(connection: sa.Connection) -> None:
    if connection.scalar(sa.select(mines.c.key).where(mines.c.id == DEFAULT_MINE)) is None:
        connection.execute(mines.insert().values(id=DEFAULT_MINE))


def find(connection: sa.Connection, scope: Scope, mine_id: str) -> Row:
    # FOR KEY SHARE, so that nobody deletes it while something is being stored in it.
    query = mines.select().where(mines.c.id == mine_id, scope.own_rows(mines.c.id))
    if (mine := connection.execute(query.with_for_update(read=True, key_share=True)).first()) is None:
        raise not_found("mine", mine_id)
    return mine


def take_turn(connection: sa.Connection, mine_id: str) -> None:
    """Waits for other transactions that have done the same. It holds up nobody who only uses `find`."""
    connection.execute(sa.select(mines.c.key).where(mines.c.id == mine_id).with_for_update(key_share=True))


def owner(connection: sa.Connection, scope: Scope, named: str | None) -> str | None:
    """Whose a new thing is: the mine that its request names, else the caller's. None is the whole group."""
    mine = named or scope.mine
    if mine is not None:
        find(connection, scope, mine)
    return mine


def list_mines(database: Database, scope: Scope, paging: Paging) -> Page[Any]:
    with database.read() as connection:
        return page(connection, mines.select().where(scope.own_rows(mines.c.id)), mines.c.key, paging)


def put(database: Database, caller: Caller, mine_id: str, changes: MineChanges) -> None:
    if not caller.scope.owns(mine_id):
        raise not_found("mine", mine_id)
    sent = changes.model_dump(exclude_unset=True)
    with database.write() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql("LOCK TABLE mines IN SHARE ROW EXCLUSIVE MODE")
        others = sa.select(mines.c.id).where(mines.c.id != mine_id, mines.c.code == changes.code)
        if changes.code and connection.scalar(others):
            raise conflict("code_taken", code=changes.code)
        before = connection.execute(mines.select().where(mines.c.id == mine_id)).first()
        if before is None:
            connection.execute(mines.insert().values(id=mine_id, **sent))
        elif sent.items() <= before._asdict().items():
            return
        else:
            connection.execute(mines.update().where(mines.c.id == mine_id).values(sent))
        action = "mine.changed" if before else "mine.created"
        audit.record(connection, caller.name, action, f"mines/{mine_id}", mine=mine_id, **sent)


def delete(database: Database, caller: Caller, mine_id: str) -> None:
    """Only one that has never stored anything, such as a slip of the pen."""
    with database.write() as connection:
        find(connection, caller.scope, mine_id)
        if caller.scope.mine is not None:
            raise Problem(403, "forbidden", say("error.group_only"))
        connection.execute(mines.delete().where(mines.c.id == mine_id))
        allow_long_work(connection)  # it is silent while the record is searched
        with database.record_engine.connect() as record:
            if mine_id == DEFAULT_MINE or _stores_anything(connection, record, mine_id):
                raise conflict("mine_in_use", mine=mine_id)
        audit.record(connection, caller.name, "mine.deleted", f"mines/{mine_id}", mine=None)


def _stores_anything(connection: sa.Connection, record: sa.Connection, mine_id: str) -> bool:
    for table in metadata.tables.values():
        if "mine" in table.c and table.name != "audit":
            holder = record if table.name == "predictions" else connection
            if holder.scalar(sa.select(sa.exists().where(table.c.mine == mine_id))):
                return True
    return False
