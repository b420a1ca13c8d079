"""Sorts a file's reports into a batch of readings for each face."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from app.monitoring.faces.batches import Batch, SentReading
from app.monitoring.faces.point_types import factor_of, misfit
from app.monitoring.faces.readings import Receipt
from app.monitoring.intake.catalogue import MAX_POINTS
from app.monitoring.intake.framing import quoted
from app.monitoring.intake.layout import Listing, MineLayout, multiplier
from app.monitoring.intake.quantities import scaled
from app.monitoring.intake.records import Flaw, PointReport
from app.rules.evidence import possible
from app.terms.errors import field_error
from app.terms.messages import Message, say


@dataclass
class Routed:
    batches: dict[str, Batch] = field(default_factory=dict)
    reports: dict[str, list[PointReport]] = field(default_factory=dict)
    """By face, in the order of its batch's rows."""
    flaws: list[Flaw] = field(default_factory=list)
    undefined: list[PointReport] = field(default_factory=list)

    def batch_for(self, layout: MineLayout, face: str) -> Batch:
        if face not in self.batches:
            self.batches[face], self.reports[face] = Batch({}, [], layout.faces[face].revision), []
        return self.batches[face]

    def refused_by(self, receipts: Mapping[str, Receipt]) -> list[Flaw]:
        """The readings that the faces themselves refused."""
        return [
            Flaw(
                report.row, report.point, one["field"] or "record", Message(one["message"], one["message_zh"])
            )
            for face, receipt in receipts.items()
            for one in receipt["refused"]
            if (row := one["row"] or 0) >= 0
            for report in [self.reports[face][row]]
        ]


def wrong_unit(found: str, wanted: str | None) -> Message:
    return say("exchange.unit", found=quoted(found), wanted=wanted)


def no_room() -> Message:
    return say("exchange.no_room", points=MAX_POINTS)


def route(layout: MineLayout, reports: Iterable[PointReport], earlier: Iterable[Flaw]) -> Routed:
    """A face hears of each flaw of its points, those found `earlier` too, and shows a notice."""
    routed = Routed()
    for report in reports:
        if listing := layout.listings.get(report.point):
            batch = routed.batch_for(layout, listing.face)
            batch.readings[len(batch.readings)] = as_reading(layout, listing, report, routed.flaws)
            routed.reports[listing.face].append(report)
        elif report.type or report.point in layout.points:
            routed.flaws.append(Flaw(report.row, report.point, "point", no_room()))
        else:
            routed.undefined.append(report)
            routed.flaws.append(Flaw(report.row, report.point, "point", say("exchange.undefined")))
    for flaw in (*earlier, *routed.flaws):
        if listing := layout.listings.get(flaw.point):
            routed.batch_for(layout, listing.face).refused.append(field_error(listing.sensor, flaw.why, -1))
    return routed


def as_reading(layout: MineLayout, listing: Listing, report: PointReport, flaws: list[Flaw]) -> SentReading:
    value, status, feature = report.value, report.status, listing.feature
    point = layout.points.get(report.point)
    measures, defined = factor_of(point.type if point else report.type or ""), point.unit if point else ""
    if why := misfit(measures, listing.factor):
        flaws.append(Flaw(report.row, report.point, "factor", why))
        value, status = None, "fault"
    elif value is not None and feature:
        if (by := multiplier(report.unit, defined, feature)) is None:
            flaws.append(
                Flaw(report.row, report.point, "unit", wrong_unit(report.unit, feature.unit or defined))
            )
            value, status = None, status if status == "over_range" else "fault"
        elif measures == listing.factor == "air_reversed" and value in (0, 1):
            value = 1 - value  # the files write 0 for reversed
        else:
            value = scaled(value, by)
    if report.alarmed and status == "ok" and not listing.has_limits:  # such as smoke, or a stopped fan
        status = (
            "system_alarm" if feature and value is not None and possible(feature, value) else "over_range"
        )
    return SentReading(report.time, listing.factor, listing.sensor, value, status)
