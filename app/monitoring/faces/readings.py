"""Takes in a batch. Its readings, the new assessment, its alerts and their deliveries commit as one."""

from collections.abc import Iterator, Mapping
from itertools import chain
from math import inf
from operator import attrgetter, itemgetter
from typing import Annotated, NamedTuple

from pydantic import Field
from typing_extensions import TypedDict

from app.access.callers import Caller
from app.monitoring.alerts.life import Instant
from app.monitoring.faces import batches
from app.monitoring.faces.batches import Batch
from app.monitoring.faces.sitting import Sitting
from app.monitoring.faces.watch import Watch
from app.monitoring.history import store
from app.rules.assessment import REFUSAL_NOTICE_SECONDS, Refusal, with_advice
from app.rules.colours import Colour
from app.rules.emission import with_emission
from app.rules.evidence import Reading, Sensors, allow_for_clocks, each_sensor, hear, is_newest, word_of
from app.rules.exceedances import statutory_reasons
from app.rules.reasons import cause_of
from app.rules.replay import Episode, look_back, needs_hindsight, partners, replay
from app.terms.errors import FieldError, field_error, invalid, not_found
from app.terms.messages import say

MAX_SENSORS = 2000
HINDSIGHT_SECONDS = 3600
"""How far around a late reading its neighbours are looked for, at most."""
_TIME = attrgetter("time")


class _Sifted(NamedTuple):
    new: list[Reading]
    resent: list[Reading]
    conflicting: list[Reading]
    """They are refused, as another stands at their very time."""
    refused: list[FieldError]


class Receipt(TypedDict):
    stored: int
    duplicates: Annotated[int, Field(description="Readings that had been stored before.")]
    refused: list[FieldError]
    warning: Annotated[Colour, Field(description="The face's, with these readings.")]


def receive(watch: Watch, caller: Caller, face_id: str, batch: Batch) -> Receipt:
    if (receipt := receive_many(watch, caller, {face_id: batch}).get(face_id)) is None:
        raise not_found("face", face_id)
    if not (
        receipt["stored"] or receipt["duplicates"]
    ):  # after the commit, so that the face keeps its notice
        raise invalid(receipt["refused"])
    return receipt


def receive_many(watch: Watch, caller: Caller, by_face: Mapping[str, Batch]) -> dict[str, Receipt]:
    """In one transaction. A face that is not watched, or not at its batch's revision, is left out."""
    with watch.sittings(caller.scope, list(by_face), caller.name) as locked:
        sittings = [one for one in locked if by_face[one.face.id].revision in (None, one.face.revision)]
        sifted = [_sift(sitting, by_face[sitting.face.id]) for sitting in sittings]
        if sittings:
            store.add(
                sittings[0].connection,
                {one.face.key: own.new for one, own in zip(sittings, sifted, strict=True)},
            )
        return {
            one.face.id: _receive(one, by_face[one.face.id], own)
            for one, own in zip(sittings, sifted, strict=True)
        }


def _receive(sitting: Sitting, batch: Batch, sifted: _Sifted) -> Receipt:
    face, sensors = sitting.face, sitting.evidence.sensors
    new, resent, conflicting, refused = sifted
    allow_for_clocks(sensors, chain(new, resent, conflicting), sitting.now)
    # After a clock was set back, a sensor's true readings fall on times that are taken already.
    again = [one for one in resent if _is_news(sensors, one)]
    if refused:
        sitting.evidence.refusal = _refusal(sitting, batch, refused)
    warning = face.warning
    if new or again or refused:
        _take_in(sitting, new + again, conflicting)
        heard = max((last["heard"] for own in sensors.values() for last in own.values()), default=0)
        newest = max(new[-1].time, face.last_reading_at or -inf) if new else face.last_reading_at
        warning = sitting.assess("readings", heard or None, last_reading_at=newest)
    elif trigger := sitting.outdated():
        warning = sitting.assess(trigger)
    return {"stored": len(new), "duplicates": len(resent), "refused": refused, "warning": warning}


def _is_news(sensors: Sensors, reading: Reading) -> bool:
    """For a reading at a time that is taken. It does not bring a retired sensor back."""
    last = word_of(sensors, reading.factor, reading.sensor)
    return last is not None and reading.status != "calibrating" and reading.time > last["time"]


def _refusal(sitting: Sitting, batch: Batch, refused: list[FieldError]) -> Refusal:
    before, last = sitting.evidence.refusal, refused[-1]
    earlier = before["count"] if before and sitting.now < before["time"] + REFUSAL_NOTICE_SECONDS else 0
    sent = batch.readings.get(last["row"] or 0)
    about = f"{sent.sensor}, {sent.factor}" if sent else last["field"] or "readings"
    return {"time": sitting.now, "count": earlier + len(refused), "about": about, "error": last}


def _take_in(sitting: Sitting, stored: list[Reading], conflicting: list[Reading]) -> None:
    """Brings the sensors and the statutory alerts up to date. Even a reading that is refused is checked."""
    sensors, setup, now = sitting.evidence.sensors, sitting.setup, sitting.now
    taken = {one[:3] for one in stored} if conflicting else set()
    in_turn = [one for one in stored if is_newest(sensors, one)]
    in_turn += [one for one in conflicting if _is_news(sensors, one) and one[:3] not in taken]
    overtaken = [one for one in stored if not is_newest(sensors, one)]
    late = [one for one in stored if needs_hindsight(sensors, setup, one)] + conflicting
    for reading in overtaken:
        hear(sensors, setup, reading, now)
    in_turn = list(with_emission(sensors, sitting.evidence.emission, setup, sorted(in_turn, key=_TIME)))
    for at, reasons in replay(sensors, setup, in_turn, now):
        sitting.alerts.follow_statute(with_advice(reasons, sitting.evidence.said), Instant(at, now, sensors))
    if late:
        found = list(_episodes(sitting, sorted(late, key=_TIME), set(conflicting)))
        standing = set(map(cause_of, statutory_reasons(sensors, setup, now)))
        for episode in found:
            sitting.alerts.recall(episode, stands_now=cause_of(episode.first) in standing)


def _episodes(sitting: Sitting, late: list[Reading], unstored: set[Reading]) -> Iterator[Episode]:
    sensors, reach = sitting.evidence.sensors, min(sitting.setup.stale_after, HINDSIGHT_SECONDS)
    clusters: list[list[Reading]] = []
    for reading in late:
        if not clusters or reading.time > clusters[-1][-1].time + 2 * reach:
            clusters.append([])
        clusters[-1].append(reading)
    for cluster in clusters:
        factors = {name for one in cluster for name in (one.factor, *partners(one.factor))}
        around = store.between(
            sitting.connection, sitting.face.key, cluster[0].time - reach, cluster[-1].time + reach, factors
        )
        history = [one for one in around if word_of(sensors, one.factor, one.sensor)]
        history += [one for one in cluster if one in unstored]
        yield from look_back(sensors, sitting.setup, sorted(history, key=_TIME), cluster, sitting.now)


def _sift(sitting: Sitting, batch: Batch) -> _Sifted:
    face = sitting.face
    good, refused = batches.accept(batch, sitting.setup.features, sitting.now)
    newest = face.last_reading_at or -inf
    times = {reading.time for reading in good.values() if reading.time <= newest}
    seen = {one[:3]: one for one in store.at_times(sitting.connection, face.key, times)} if times else {}
    sensors = {sensor for sensor, _ in each_sensor(face.sensors)}
    sifted = _Sifted([], [], [], refused)
    for row, reading in good.items():
        before = seen.get(key := reading[:3])
        if before == reading:
            sifted.resent.append(reading)
        elif before is not None:
            sifted.conflicting.append(reading)
            refused.append(field_error("time", say("invalid_reading.differs"), row))
        elif len(sensors) >= MAX_SENSORS and key[1:] not in sensors:
            refused.append(
                field_error("sensor", say("invalid_reading.too_many_sensors", limit=MAX_SENSORS), row)
            )
        else:
            sensors.add(key[1:])
            seen[key] = reading
            sifted.new.append(reading)
    sifted.new.sort()
    refused.sort(key=itemgetter("row"))
    return sifted
