"""A point that is taken off a face leaves its history there, and an old file must not store it again."""

from collections.abc import Sequence

from app.monitoring.history import store
from app.monitoring.intake.layout import MineLayout
from app.monitoring.intake.records import PointReport
from app.monitoring.intake.routing import as_reading
from app.platform.database import Database


def left_behind(database: Database, layout: MineLayout, reports: Sequence[PointReport]) -> set[PointReport]:
    """Those that are stored where their point once was."""
    old: dict[str, list[PointReport]] = {}
    for report in reports if layout.former else ():
        if report.time <= layout.former[-1].until:
            old.setdefault(report.point, []).append(report)
    found = set[PointReport]()
    for point, face_key, until, listing in layout.former if old else ():
        if own := [one for one in old.get(point, ()) if one.time <= until]:
            times, sensor = [one.time for one in own], (listing.factor, listing.sensor)
            with database.read() as connection:
                stored = {
                    one.time: one.value for one in store.at_times(connection, face_key, times, [sensor])
                }
            # The sensor may since have been given another point, with that one's history.
            found.update(
                one
                for one in own
                if one.time in stored and stored[one.time] == as_reading(layout, listing, one, []).value
            )
    return found
