"""Where each of a mine's points is listed, and how its figures are read there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import sqlalchemy as sa

from app.monitoring.faces.point_types import OTHER
from app.monitoring.faces.setups import setup_of
from app.monitoring.faces.vocabulary import look_up
from app.monitoring.faces.watch import LIVE, Watch
from app.monitoring.intake import catalogue
from app.monitoring.intake.quantities import scale, scaled
from app.monitoring.intake.tables import exchange_points
from app.monitoring.tables import faces, former_points
from app.platform.database import Row
from app.rules.factors import CHECK_FACTORS, SENSED_FACTORS
from app.terms.definition import Feature

FEATURES = SENSED_FACTORS | CHECK_FACTORS
_MINE = sa.bindparam("mine", type_=sa.Text)
_FACES = sa.select(*faces.c["id", "kind", "revision", "setup"]).where(LIVE, faces.c.mine == _MINE)
_FORMER = sa.select(former_points, faces.c.id).join(faces).where(faces.c.mine == _MINE).order_by("until")
# Any change to a face or a point changes one of these.
_VERSION = sa.select(
    sa.func.sum(faces.c.revision),
    sa.func.max(faces.c.changed_at),
    sa.select(sa.func.sum(exchange_points.c.revision))
    .where(exchange_points.c.mine == _MINE)
    .scalar_subquery(),
).where(faces.c.mine == _MINE)


class Listing(NamedTuple):
    face: str
    sensor: str
    factor: str
    feature: Feature | None
    """None if the factor went with its model."""
    has_limits: bool


class FormerListing(NamedTuple):
    point: str
    face_key: int
    until: float
    listing: Listing


@dataclass(frozen=True)
class MineLayout:
    version: object
    faces: Mapping[str, Row]
    points: Mapping[str, Row]
    listings: Mapping[str, Listing]
    former: Sequence[FormerListing]
    """In order of `until`."""

    @cached_property
    def has_room(self) -> bool:
        """For a new point, if only in a retired one's stead."""
        return len(self.points.keys() & self.listings.keys()) < catalogue.MAX_POINTS


def read_layout(watch: Watch, mine: str, last: MineLayout | None) -> MineLayout:
    """`last` itself, if nothing has changed."""
    with watch.database.read() as connection:
        version = tuple(connection.execute(_VERSION, {"mine": mine}).one())
        if last and last.version == version:
            return last
        watched = {one.id: one for one in connection.execute(_FACES, {"mine": mine})}
        points = catalogue.described(connection, mine)
        left = connection.execute(_FORMER, {"mine": mine}).all()
    listings = {}
    for face in watched.values():
        if listed := {name: one for name, one in face.setup.get("sensors", {}).items() if "point" in one}:
            setup = setup_of(face.setup, look_up(watch.registry, mine, face.setup["models"]), None)
            for name, one in listed.items():
                factor = one["factor"]
                has_limits = bool(setup.rules_of(factor, name).thresholds)
                listings[one["point"]] = Listing(
                    face.id, name, factor, setup.features.get(factor), has_limits
                )
    former = [
        FormerListing(
            one.point,
            one.face_key,
            one.until,
            Listing(one.id, one.sensor, one.factor, FEATURES.get(one.factor), True),
        )
        for one in left
        if (now := listings.get(one.point)) is None or now[:3] != (one.id, one.sensor, one.factor)
    ]
    return MineLayout(version, watched, points, listings, former)


def multiplier(unit: str, defined: str, feature: Feature) -> float | None:
    """From a figure's unit to the factor's; for `other`, to the one that the point is `defined` in."""
    if feature.type == "flag":
        return 1.0
    if feature.unit:
        by = scale(unit or defined, feature.unit)
        # Methane is measured in %. Another unit is likelier a wrong label, which would scale a hazard away.
        return None if feature.name == "methane" and by != 1 else by
    return scale(unit, defined) if unit and defined and feature.name == OTHER else 1.0


def system_limits(point: Row, feature: Feature | None) -> dict[str, float]:
    """Its definition's, in the factor's unit. One beyond the physical bounds could never be reached."""
    if feature is None or feature.type != "number" or not (by := multiplier(point.unit, point.unit, feature)):
        return {}
    limits = {side: scaled(limit, by) for side, limit in point.limits.items()}
    return {side: limit for side, limit in limits.items() if feature.bounds[0] <= limit <= feature.bounds[1]}
