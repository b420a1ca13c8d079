"""How each mine stands: its worst warning, and what waits for people."""

from collections import defaultdict

import sqlalchemy as sa

from app.access import mines
from app.access.scope import Scope
from app.monitoring.alerts import targets
from app.monitoring.alerts.tables import alerts
from app.monitoring.faces.watch import LIVE, Watch
from app.monitoring.overview.schemas import FailingTarget, Mine
from app.monitoring.tables import faces
from app.platform.database import Row
from app.platform.paging import Page, Paging
from app.rules.colours import Colour, highest


def failing_target(target: Row, scope: Scope) -> FailingTarget:
    name = target.name if scope.owns(target.mine) else None
    return FailingTarget(id=target.id, service=target.service, mine=target.mine, name=name)


def list_mines(watch: Watch, scope: Scope, paging: Paging) -> Page[Mine]:
    watch.catch_up(scope)
    own = scope.own_rows(faces.c.mine)
    by_colour = sa.select(faces.c.mine, faces.c.warning, sa.func.count()).where(LIVE, own)
    waiting = sa.select(faces.c.mine, sa.func.count()).join(alerts).where(alerts.c.state == "open", own)
    colours: defaultdict[str, dict[Colour, int]] = defaultdict(dict)
    with watch.database.read() as connection:
        for mine, colour, count in connection.execute(by_colour.group_by(faces.c.mine, faces.c.warning)):
            colours[mine][colour] = count
        open_alerts = dict(connection.execute(waiting.group_by(faces.c.mine)).all())
        told: defaultdict[str | None, list[Row]] = defaultdict(list)
        for target in targets.serving(connection, scope):
            told[target.mine].append(target)
    listed = mines.list_mines(watch.database, scope, paging)
    items = [
        Mine(
            **mine | {"name": mine["name"] or mine["id"]},
            warning=highest(colours[mine["id"]] or ["unassessed"]),
            faces=colours[mine["id"]],
            open_alerts=open_alerts.get(mine["id"], 0),
            receivers=sum(one.service != "webhook" for one in told[mine["id"]] + told[None]),
            failing=[failing_target(one, scope) for one in told[mine["id"]] + told[None] if one.failing],
        )
        for mine in listed.items
    ]
    return Page(items=items, total=listed.total, next=listed.next)


def get_mine(watch: Watch, scope: Scope, mine_id: str) -> Mine:
    with watch.database.read() as connection:
        mines.find(connection, scope, mine_id)
    return list_mines(watch, Scope(mine_id), Paging()).items[0]
