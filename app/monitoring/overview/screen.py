"""All that a control room's screen shows, in one answer that stays small. The worst is never left out."""

import time
from collections import Counter
from typing import Any

import sqlalchemy as sa

from app.access.scope import DEFAULT_MINE, Scope
from app.access.tables import mines
from app.monitoring.alerts import targets
from app.monitoring.faces import views
from app.monitoring.faces.watch import LIVE, Watch
from app.monitoring.intake.tables import exchange_refusals
from app.monitoring.overview import live_alerts
from app.monitoring.overview.live_alerts import SHOWN_REASONS
from app.monitoring.overview.mines import failing_target, list_mines
from app.monitoring.overview.room import fitting
from app.monitoring.overview.schemas import FaceTile, Mine, MineTile, Overview
from app.monitoring.tables import faces
from app.platform.paging import Paging
from app.rules.colours import RANK

_MOST_TILES, _PLACE_TILES, _SHOWN_READINGS = 24, 6, 4
_TILES_KB, _LINES_KB, _FAILING_KB = 40, 65, 2
_REFUSAL_SECONDS = 3600


def overview(watch: Watch, scope: Scope) -> Overview:
    # A mine whose files are all refused has no face that could say so.
    lately = exchange_refusals.c.id > int(1e6 * (time.time() - _REFUSAL_SECONDS))
    refusals = sa.select(exchange_refusals.c.mine).where(lately, scope.own_rows(exchange_refusals.c.mine))
    with watch.database.read() as connection:
        count = connection.execute(
            sa.select(sa.func.count()).where(scope.own_rows(mines.c.id)).select_from(mines)
        ).scalar_one()
        refused = connection.scalars(refusals.distinct()).all()
    watched = (
        _mines(list_mines(watch, scope, Paging(count)).items, set(refused))
        if count > 1
        else _faces(watch, scope)
    )
    with watch.database.read() as connection:
        alerts = live_alerts.of_overview(connection, scope)
        failing = [failing_target(one, scope) for one in targets.serving(connection, scope) if one.failing]
    named = fitting(failing, _FAILING_KB)
    return Overview(
        **watched, **alerts, failing=named, failing_left_out=len(failing) - len(named), files_refused=refused
    )


def _unused(mine: Mine) -> bool:
    """Every service has `default`, whether or not anyone has made it a mine."""
    return mine.id == mine.name == DEFAULT_MINE and not (
        mine.code or mine.grade or mine.faces or mine.open_alerts
    )


def _mines(every: list[Mine], refused: set[str]) -> dict[str, Any]:
    used = [mine for mine in every if mine.id in refused or not _unused(mine)]
    used.sort(key=lambda mine: (-RANK[mine.warning], -mine.open_alerts))
    shown = fitting((MineTile(**dict(mine)) for mine in used), _TILES_KB + _LINES_KB)
    tally = Counter(mine.warning for mine in used)
    return {"tally": tally, "mines": shown, "tiles": [], "lines": [], "left_out": len(used) - len(shown)}


def _faces(watch: Watch, scope: Scope) -> dict[str, Any]:
    """A mine may have hundreds of places, so only the worst of them get a tile."""
    watch.catch_up(scope)
    query = sa.select(*faces.c["id", "name", "warning", "kind"]).where(LIVE, scope.own_rows(faces.c.mine))
    with watch.database.read() as connection:
        rows = connection.execute(
            query.order_by(sa.case(RANK, value=faces.c.warning).desc(), faces.c.key)
        ).all()
    places = [id for id, _, warning, kind in rows if kind == "place" and warning != "none"][:_PLACE_TILES]
    wanted = [id for id, _, _, kind in rows if kind != "place" or id in places][:_MOST_TILES]
    tiles = fitting(map(_tile, views.each_of(watch, scope, wanted)), _TILES_KB)
    tiled = {tile.id for tile in tiles}
    others = (
        {"id": id, "name": name, "warning": warning} for id, name, warning, _ in rows if id not in tiled
    )
    lines = fitting(others, _LINES_KB)
    tally, left_out = Counter(warning for _, _, warning, _ in rows), len(rows) - len(tiles) - len(lines)
    return {"tally": tally, "mines": None, "tiles": tiles, "lines": lines, "left_out": left_out}


def _tile(face: dict[str, Any]) -> FaceTile:
    sensed = [factor for factor in face["current"].values() if factor["sensor"]]
    brief = {
        "reasons": face["reasons"][:SHOWN_REASONS],
        "more_reasons": len(face["reasons"][SHOWN_REASONS:]),
        "notices": list(dict.fromkeys(notice["code"] for notice in face["notices"])),
        "readings": sorted(sensed, key=lambda factor: factor["limit"] is None)[:_SHOWN_READINGS],
    }
    return FaceTile(**face | brief)
