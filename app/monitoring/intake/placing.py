"""What the faces lack: a place for each point that nobody has listed, and each point's limits."""

from collections.abc import Collection, Iterator
from hashlib import sha256
from itertools import count

import sqlalchemy as sa

from app.monitoring.faces.enlisting import Enlistment
from app.monitoring.faces.point_types import factor_of
from app.monitoring.faces.service import MAX_PLACES
from app.monitoring.intake.layout import FEATURES, MineLayout, system_limits
from app.monitoring.intake.records import TEMPERATURE_SUFFIX
from app.monitoring.tables import faces
from app.platform.database import Database, Row
from app.rules.thresholds import SensorSetup

WATER_TYPES, WATER_STALE_SECONDS = ("0502", "0503", "0507"), 3600.0
"""Hydrological systems write their files far less often than safety monitoring does."""
MAX_POINTS_IN_A_PLACE = 2000
OVERFLOW = "其他地点 / Other locations"


def plan(
    database: Database, mine: str, layout: MineLayout, reporting: Collection[str]
) -> dict[str, Enlistment]:
    """By face. A point that an engineer has retired stays so, unless it is among those `reporting`."""
    wanted: dict[str, Enlistment] = {}
    places = _Places(database, mine, layout)
    for code, point in layout.points.items():
        listing, name = layout.listings.get(code), point.location or code.removesuffix(TEMPERATURE_SUFFIX)
        if listing:
            moves = (
                point.unplaced
                and not listing.face.startswith(_stem(mine, name))
                and _is_as_made(layout, mine, code)
            )
        else:
            moves = point.unplaced or code in reporting
        place = places.find(name, wanted) if moves else None
        if moves and not (place or listing):  # no point goes unjudged for want of a place
            name, place = OVERFLOW, places.open_for(OVERFLOW, wanted)
        if place:
            own = wanted.setdefault(place, Enlistment(name))
            own.sensors[code] = _sensor(point)
            own.system_limits[code] = system_limits(point, FEATURES[factor_of(point.type)])
        elif listing:
            limits = system_limits(point, listing.feature)
            if limits != layout.faces[listing.face].setup.get("system_limits", {}).get(code, {}):
                wanted.setdefault(listing.face, Enlistment(listing.face)).system_limits[code] = limits
    return wanted


def _sensor(point: Row) -> SensorSetup:
    stale_after = WATER_STALE_SECONDS if point.type in WATER_TYPES else None
    return SensorSetup(factor=factor_of(point.type), point=point.point, stale_after_s=stale_after)


def _is_as_made(layout: MineLayout, mine: str, code: str) -> bool:
    """Whether no engineer has chosen anything for it, so that it may follow its location."""
    listing = layout.listings[code]
    face = layout.faces[listing.face]
    untouched = face.setup["sensors"].get(code) == _sensor(layout.points[code]).model_dump(exclude_none=True)
    return bool(untouched and face.kind == "place" and face.id.startswith(_prefix(mine)))


def _prefix(mine: str) -> str:
    return f"{mine[:40]}.place-"


def _stem(mine: str, location: str) -> str:
    return _prefix(mine) + sha256(f"{mine}\n{location}".encode()).hexdigest()[:10]


def _ids(mine: str, location: str) -> Iterator[str]:
    stem = _stem(mine, location)
    return (f"{stem}-{number}" if number else stem for number in count())


class _Places:
    def __init__(self, database: Database, mine: str, layout: MineLayout) -> None:
        self._database, self._mine, self._faces = database, mine, layout.faces
        self._room = MAX_PLACES - sum(one.kind == "place" for one in layout.faces.values())
        self._gone: set[str] | None = None

    def find(self, location: str, wanted: dict[str, Enlistment]) -> str | None:
        """The id of the location's place, which may be yet to be made. None if there is no room for it."""
        place = self.open_for(location, wanted)
        if place not in self._faces and place not in wanted:
            if self._room <= 0:
                return None
            self._room -= 1
        return place

    def open_for(self, location: str, wanted: dict[str, Enlistment]) -> str:
        return next(one for one in _ids(self._mine, location) if self._is_open(one, wanted))

    def _is_open(self, place: str, wanted: dict[str, Enlistment]) -> bool:
        if self._gone is None:  # those that were moved to another mine, and took their ids along
            moved = faces.c.id.startswith(_prefix(self._mine), autoescape=True), faces.c.mine != self._mine
            with self._database.read() as connection:
                self._gone = set(connection.scalars(sa.select(faces.c.id).where(*moved)))
        listed = len(self._faces[place].setup.get("sensors", ())) if place in self._faces else 0
        added = len(wanted[place].sensors) if place in wanted else 0
        return place not in self._gone and listed + added < MAX_POINTS_IN_A_PLACE
