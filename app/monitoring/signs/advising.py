"""Turns the signs of the last finished hour into advisory alerts. Older signs wake nobody."""

import time
from collections.abc import Iterator, Sequence
from math import isnan
from zoneinfo import ZoneInfo

import numpy as np
import sqlalchemy as sa

from app.access.callers import Caller
from app.access.scope import WHOLE_GROUP
from app.monitoring.alerts.raising import SERVICE
from app.monitoring.faces.watch import Watch
from app.monitoring.history import rows
from app.monitoring.signs.analysis import present_sensors, shown, sign_message
from app.monitoring.signs.judging import EMISSION, JudgedCurve, is_judged, judge_day
from app.monitoring.tables import faces
from app.platform.database import to_json
from app.rules import reasons
from app.rules.advisories import Advisory
from app.rules.colours import Colour
from app.rules.curves import finished_by
from app.rules.setup import FaceSetup
from app.rules.signs import QUIET_HOURS
from app.terms.days import day_at, day_span
from app.terms.times import DAY, HOUR

COLOUR: Colour = "yellow"
STANDS_SECONDS = DAY
"""How long a sign outlasts its last hour, if no later one can be judged."""


def advise(watch: Watch, face_id: str, zone: ZoneInfo) -> None:
    """The same history gives the same advice, so a second worker or a restart changes nothing."""
    face, setup = watch.read_setup(WHOLE_GROUP, face_id)
    end = finished_by(time.time())
    with rows.snapshot(watch.database) as connection:
        present = present_sensors(connection, face.key)
        stored = connection.scalar(sa.select(faces.c.advisories).where(faces.c.key == face.key))
        curves = []
        if any(is_judged(setup, one) for one in present):
            since = day_span(day_at(end - HOUR, zone), zone)[0]
            curves = judge_day(connection, face.key, setup, present, since, end)
    standing = (stored or {}).get("sign", [])
    advisories = list(
        _advisories([one for one in curves if one.sensor in {*present, EMISSION}], setup, standing)
    )
    if to_json(advisories) != to_json(standing):
        with watch.sittings({face_id: Caller(SERVICE, "monitor", WHOLE_GROUP)}) as sittings:
            for sitting in sittings:
                if sitting.face.revision == face.revision:
                    sitting.advise("sign", advisories, end)


def _advisories(
    curves: Sequence[JudgedCurve], setup: FaceSetup, standing: Sequence[Advisory]
) -> Iterator[Advisory]:
    before = {(one["reason"]["subject"], *one["reason"]["sensors"][0]): one for one in standing}
    for curve in curves:
        latest, end = curve.figures[-QUIET_HOURS:], float(curve.ends[-1])
        exceeded = curve.baseline.exceeded_by(latest)
        earlier = before.get((curve.kind, *curve.sensor))
        if exceeded[-1]:
            yield _advisory(curve, setup, latest[-1], end)
        elif earlier and end < earlier["until"]:
            if isnan(latest[-1]) or curve.baseline.limit is None:  # silence ends no sign
                yield earlier | {"reason": reasons.held(earlier["reason"])}
            elif exceeded.any() or np.isnan(latest).any():
                yield earlier


def _advisory(curve: JudgedCurve, setup: FaceSetup, figure: float, end: float) -> Advisory:
    reason = reasons.advisory("sign", curve.kind, curve.sensor, COLOUR, sign_message(curve, setup, figure))
    reason["value"], reason["limit"] = shown(figure), shown(curve.baseline.limit)
    reason["low"] = curve.baseline.side < 0
    return Advisory(reason=reason, until=end + STANDS_SECONDS)
