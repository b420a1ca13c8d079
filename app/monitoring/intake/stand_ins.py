"""A fault for each point whose record was lost, so that its last value does not pass as current."""

from app.monitoring.intake.framing import Framed, SiteClock
from app.monitoring.intake.layout import MineLayout
from app.monitoring.intake.records import TEMPERATURE_SUFFIX, Contents, PointReport

_WATER_TYPES = {"CGKCDSS": ("0502", "0507"), "YSLCDSS": ("0503",)}


def stand_ins(
    layout: MineLayout, file_type: str, file: Framed, contents: Contents, clock: SiteClock
) -> list[PointReport]:
    """Records have whole seconds, so these take no time that a corrected one needs."""
    if not contents.flaws or file.time > clock.latest:
        return []
    named = {one.point + part for one in contents.flaws for part in ("", TEMPERATURE_SUFFIX)}
    heard = {one.point for one in contents.reports if one.time <= clock.latest}
    lost = (named | _possible_owners(layout, file_type, file, contents)) - heard
    return [
        PointReport(0, point, None, "", "", None, "", "fault", file.time - 0.5)
        for point in sorted(lost & layout.listings.keys())
    ]


def _possible_owners(layout: MineLayout, file_type: str, file: Framed, contents: Contents) -> set[str]:
    """A record with a damaged code, or run into another, may be of any point of the type that it names."""
    rows = {one.row for one in contents.flaws if one.field == "record" or one.point not in layout.listings}
    if not rows:
        return set()
    # The records of a water file name no type, so its points have no title.
    types = _WATER_TYPES.get(file_type) or {text for row in rows for text in file.records[row - 1]}
    return {code for code, one in layout.points.items() if (one.title or one.type) in types}
