"""Takes in a file of a face's history. What tells of the present is assessed like any live reading."""

import time
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from app.access import audit
from app.access.callers import Caller
from app.monitoring.alerts.raising import FaceAlerts
from app.monitoring.faces import past, readings
from app.monitoring.faces.batches import MAX_AHEAD_SECONDS, Batch, SentReading
from app.monitoring.faces.lead_up import reconsider
from app.monitoring.faces.watch import Watch, lock
from app.monitoring.history import backfill
from app.monitoring.history.sealing import brief_write
from app.monitoring.history.series import (
    CODES,
    FAULT,
    Series,
    alike,
    is_taken,
    is_true,
    is_valid,
    readings_of,
    series_of,
    within,
)
from app.platform.database import Row, in_parts
from app.rules.evidence import each_sensor, no_word, word_of
from app.rules.reasons import SensorId
from app.rules.setup import DERIVED, FaceSetup
from app.sheets.errors import SheetError, check_limit, refusal
from app.sheets.files import LedgerFile, unreadable
from app.sheets.series import Places, Refusals, SensorColumn, SeriesTable, read_series
from app.sheets.series_cells import STATUS_WORDS
from app.sheets.series_layout import KnownSensor
from app.terms.definition import Feature
from app.terms.errors import field_error, not_found
from app.terms.messages import Message, say
from app.terms.times import DAY

_LIVE_AT_ONCE, _EPISODES_AT_ONCE = 2000, 20
_PRESENT_SECONDS = 300
_CODES = np.array([CODES[word] for word in STATUS_WORDS], np.uint8)


class _Sent(NamedTuple):
    """One sensor's readings in order of time, and where each stands in the file."""

    series: Series
    rows: Places
    letter: str

    def where(self, chosen: Any) -> "_Sent":
        return _Sent(self.series[chosen], self.rows[chosen], self.letter)


def import_readings(
    watch: Watch, caller: Caller, face_id: str, file: LedgerFile, zone: ZoneInfo
) -> dict[str, Any]:
    """In many short transactions. If it is cut short, importing the file again finishes it."""
    setup = watch.read_setup(caller.scope, face_id)[1]
    with watch.database.write() as connection:
        face = lock(connection, caller.scope, face_id)
    table = _read(file, face, setup, zone)
    work = _Import(watch, caller, face, setup, table.refusals)
    work.take(dict(_by_sensor(table.columns, setup.features)))
    counts = {"stored": work.stored, "live": work.live, "duplicates": work.duplicates}
    counts |= {"refused_count": table.refusals.count, "alerts_recorded": work.recorded}
    with watch.database.write() as connection:
        subject = f"faces/{face_id}"
        audit.record(
            connection, caller.name, "readings.imported", subject, mine=face.mine, file=file.name, **counts
        )
    return counts | {
        "sheet": table.grid.sheet,
        "encoding": table.grid.encoding,
        "layout": "long" if table.is_long else "wide",
        "columns": table.report,
        "unused_columns": [one["header"] for one in table.report if one["header"] and not one["read_as"]],
        "refused": [
            {"column": one.column, **field_error(one.field, one.message, one.row)}
            for one in sorted(table.refusals.listed, key=lambda fault: fault.row or 0)
        ],
        "skipped": table.skipped,
    }


def _read(file: LedgerFile, face: Row, setup: FaceSetup, zone: ZoneInfo) -> SeriesTable:
    known = {sensor for sensor, _ in each_sensor(face.sensors) if sensor[1] != DERIVED}
    sources = [
        KnownSensor(
            name, setup.features[factor], setup.sensors[name].point if name in setup.sensors else None
        )
        for factor, name in sorted(known)
        if factor in setup.features
    ]
    try:
        table = read_series(file, sources, setup.features, zone)
        if not table.columns:
            listed = table.refusals.listed
            raise SheetError(listed, table.refusals.count) if listed else refusal(say("sheet.no_records"))
        count = len(known | {(one.factor, one.sensor) for one in table.columns})
        check_limit(count, readings.MAX_SENSORS, say("reading_file.sensors"))
    except SheetError as error:
        raise unreadable(error) from None
    return table


def _by_sensor(
    columns: list[SensorColumn], features: Mapping[str, Feature]
) -> Iterator[tuple[SensorId, _Sent]]:
    parts: dict[SensorId, list[SensorColumn]] = {}
    for column in columns:
        parts.setdefault((column.factor, column.sensor), []).append(column)
    for sensor, own in parts.items():
        rows, times, values, words = (
            np.concatenate(one) for one in zip(*(part[3:] for part in own), strict=True)
        )
        feature = features[sensor[0]]
        low, high = feature.bounds
        possible = np.isin(values, (0, 1)) if feature.type == "flag" else (low <= values) & (values <= high)
        series = series_of(times, values, _CODES[words])
        series["status"][is_true(series) & ~possible] = FAULT
        yield sensor, _Sent(series, rows, own[0].letter).where(np.lexsort((rows, times)))


class _Import:
    def __init__(self, watch: Watch, caller: Caller, face: Row, setup: FaceSetup, refusals: Refusals) -> None:
        self._watch, self._caller, self._face, self._setup = watch, caller, face, setup
        self._refusals = refusals
        self.stored = self.live = self.duplicates = self.recorded = 0

    def take(self, sent: Mapping[SensorId, _Sent]) -> None:
        now, fresh, old = time.time(), {}, {}
        for sensor, own in sent.items():
            times = own.series["time"]
            if (ahead := times > now + MAX_AHEAD_SECONDS).any():
                why = say("invalid_reading.ahead", seconds=times[ahead][0] - now)
                self._refuse(sensor, own.where(ahead), why)
            stale = times + self._setup.rules_of(*sensor).stale_after <= now
            stale |= times < self._present_from(sensor, own.series[~ahead], now)
            fresh[sensor] = own.where(~(stale | ahead))
            if stale.any():
                old[sensor] = own.where(stale)
        self._take_fresh(fresh)  # first, as a present hazard must not wait for the rest
        sifted = {sensor: self._sift(sensor, own) for sensor, own in old.items()}
        new = {sensor: own for sensor, (_, own) in sifted.items() if len(own)}
        if new:
            # Before the readings: once they are stored, a second attempt would not look at them.
            self._record({sensor: own for sensor, (own, _) in sifted.items()}, new, now)
            self._await([sensor for sensor, own in new.items() if own["time"][-1] > now - DAY])
            added = backfill.add(self._watch.database, self._face.key, new)
            self.stored += added
            self.duplicates += sum(map(len, new.values())) - added
            with self._watch.sitting(self._caller.scope, self._face.id, self._caller.name) as sitting:
                reconsider(sitting, new)
                sitting.assess("readings")

    def _await(self, recent: list[SensorId]) -> None:
        """A sensor that was there lately is missed until it reports. Older ones may be long gone."""
        if strangers := [sensor for sensor in recent if not word_of(self._face.sensors, *sensor)]:
            with self._watch.sitting(self._caller.scope, self._face.id, self._caller.name) as sitting:
                for factor, name in strangers:
                    sitting.evidence.sensors.setdefault(factor, {}).setdefault(name, no_word())
                sitting.assess("readings")

    def _present_from(self, sensor: SensorId, series: Series, now: float) -> float:
        """A slow gauge's reading is fresh for long, but is history once it has a newer valid one."""
        measured = (word_of(self._face.sensors, *sensor) or no_word())["measured"]
        newest = series["time"][is_valid(series)][-1:].tolist()
        return float(min([now - _PRESENT_SECONDS, *(one for one in newest if one >= measured)]))

    def _refuse(self, sensor: SensorId, sent: _Sent, why: Message) -> None:
        self._refusals.add(sent.rows.tolist(), sent.letter, sensor[1], why)

    def _take_fresh(self, fresh: Mapping[SensorId, _Sent]) -> None:
        placed = chain.from_iterable(
            zip(readings_of(sensor, own.series), own.rows.tolist(), strict=True)
            for sensor, own in fresh.items()
        )
        for part in in_parts(sorted(placed, key=lambda one: one[0].time), _LIVE_AT_ONCE):
            batch = Batch({at: SentReading(*reading) for at, (reading, _) in enumerate(part)}, [])
            receipts = readings.receive_many(self._watch, self._caller, {self._face.id: batch})
            if (receipt := receipts.get(self._face.id)) is None:
                raise not_found("face", self._face.id)
            self.live += receipt["stored"]
            self.stored += receipt["stored"]
            self.duplicates += receipt["duplicates"]
            for error in receipt["refused"]:
                reading, row = part[error["row"] or 0]
                why = Message(error["message"], error["message_zh"])
                self._refusals.add([row], fresh[reading.factor, reading.sensor].letter, reading.sensor, why)

    def _sift(self, sensor: SensorId, sent: _Sent) -> tuple[Series, Series]:
        """The readings that stand, and those of them that are new."""
        series = sent.series
        _, firsts, places = np.unique(series["time"], return_index=True, return_inverse=True)
        standing = series[firsts]
        stored = backfill.stored_around(self._watch.database, self._face.key, sensor, standing)
        taken = is_taken(standing, stored)
        standing[taken] = stored[is_taken(stored, standing)]
        same = alike(series, standing[places])
        self._refuse(sensor, sent.where(~same), say("invalid_reading.differs"))
        self.duplicates += int(same.sum() - (~taken).sum())
        return standing, standing[~taken]

    def _record(
        self, standing: Mapping[SensorId, Series], new: Mapping[SensorId, Series], now: float
    ) -> None:
        """Only what a new reading has a part in: the rest was judged when it came."""
        found = (
            episode
            for episode in past.past_episodes(self._setup, standing, now)
            if any(
                len(within(new[sensor], episode.began, episode.ended))
                for sensor in new.keys() & {*episode.first["sensors"], *episode.worst["sensors"]}
            )
        )
        for part in in_parts(found, _EPISODES_AT_ONCE):
            with brief_write(self._watch.database) as connection:
                face = lock(connection, self._caller.scope, self._face.id)
                self.recorded += FaceAlerts(connection, face, time.time()).record_past(
                    part, self._caller.name
                )
