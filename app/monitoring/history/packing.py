"""The bytes of batches, blocks and roll-ups. Years of them are stored, so a change needs a migration."""

import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import orjson
import zstandard
from numpy.typing import NDArray
from pcodec import ChunkConfig, DeltaSpec, ModeSpec, standalone

from app.monitoring.history.series import OVER_RANGE, Series, is_true, series_of
from app.platform.compression import compress
from app.rules.evidence import Reading
from app.terms.times import DAY, HOUR

Floats = NDArray[np.float64]
_CHECKSUM = struct.Struct("<I")
# The unit and the length in bytes of the times, then of the values. The statuses follow those.
_HEAD = struct.Struct("<qIqI")
_NO_VALUE = 128
_MILLION = 1e6
# Told how, pcodec is five times as quick as when it tries every way.
_STEPS = ChunkConfig(
    compression_level=4, mode_spec=ModeSpec.classic(), delta_spec=DeltaSpec.try_consecutive(1)
)
_CODES = ChunkConfig(compression_level=4, mode_spec=ModeSpec.classic(), delta_spec=DeltaSpec.no_op())
_PEAK = np.dtype([("millisecond", "<u4"), ("value", "<f8"), ("status", "u1")])


def pack_batch(readings: Sequence[Reading]) -> bytes:
    columns = list(zip(*readings, strict=True))
    return compress(orjson.dumps(columns, option=orjson.OPT_SERIALIZE_NUMPY))


def unpack_batch(data: bytes) -> Iterator[tuple[Any, ...]]:
    """Each has the fields of a `Reading`."""
    return zip(*orjson.loads(zstandard.decompress(data)), strict=True)


def _pack_numbers(numbers: Floats) -> tuple[int, bytes]:
    """As multiples of a unit in millionths, if that gives every bit back. If not, the unit is 0."""
    if np.abs(numbers).max() < 2**53 / _MILLION:
        whole = np.rint(numbers * _MILLION).astype(np.int64)
        if (whole / _MILLION).tobytes() == numbers.tobytes():
            unit = int(np.gcd.reduce(whole)) or 1
            return abs(unit), standalone.simple_compress(whole // abs(unit), _STEPS)
    return 0, standalone.simple_compress(numbers, ChunkConfig())


def _unpack_numbers(unit: int, data: bytes) -> Any:
    numbers: Any = standalone.simple_decompress(data)
    return numbers * unit / _MILLION if unit else numbers


def pack_block(series: Series) -> bytes:
    missing = np.isnan(series["value"])
    time_unit, times = _pack_numbers(series["time"].copy())
    value_unit, values = _pack_numbers(np.where(missing, 0.0, series["value"]))
    codes = standalone.simple_compress((series["status"] + _NO_VALUE * missing).astype(np.uint16), _CODES)
    body: bytes = _HEAD.pack(time_unit, len(times), value_unit, len(values)) + times + values + codes
    return _CHECKSUM.pack(zlib.crc32(body)) + body


def unpack_block(data: bytes) -> Series:
    body = data[_CHECKSUM.size :]
    if _CHECKSUM.pack(zlib.crc32(body)) != data[: _CHECKSUM.size]:
        raise ValueError("A block of readings is damaged.")
    time_unit, time_bytes, value_unit, value_bytes = _HEAD.unpack_from(body)
    values_at = _HEAD.size + time_bytes
    codes: Any = standalone.simple_decompress(body[values_at + value_bytes :])
    values = _unpack_numbers(value_unit, body[values_at : values_at + value_bytes])
    values[codes >= _NO_VALUE] = np.nan
    return series_of(
        _unpack_numbers(time_unit, body[_HEAD.size : values_at]), values, codes & ~np.uint16(_NO_VALUE)
    )


def pack_rollup(day: int, series: Series) -> bytes:
    """Each hour's lowest and highest true reading, and each of its figures over range once."""
    hours, values = series["time"] // HOUR, series["value"]
    kept = np.zeros(len(series), bool)
    if len(ok := np.flatnonzero(is_true(series) & ~np.isnan(values))):
        own, opens = values[ok], np.diff(hours[ok], prepend=-np.inf) > 0
        starts, hour = np.flatnonzero(opens), opens.cumsum() - 1
        for extreme in (np.minimum, np.maximum):
            places = np.flatnonzero(own == extreme.reduceat(own, starts)[hour])
            kept[ok[places[places.searchsorted(starts)]]] = True
    # Its figure may be a placeholder, which must not hide a true one.
    if len(over := np.flatnonzero(series["status"] == OVER_RANGE)):
        figures = np.column_stack([hours[over], np.nan_to_num(values[over], nan=np.inf)])
        kept[over[np.unique(figures, axis=0, return_index=True)[1]]] = True
    chosen = series[kept]
    peaks = np.empty(len(chosen), _PEAK)
    peaks["millisecond"] = (chosen["time"] - day * DAY) * 1000
    peaks["value"], peaks["status"] = chosen["value"], chosen["status"]
    return peaks.tobytes()


def unpack_rollups(days: Sequence[int], rollups: Sequence[bytes]) -> Series:
    """Their readings, with times cut to the millisecond."""
    peaks = np.frombuffer(b"".join(rollups), _PEAK)
    midnights = np.repeat(days, [len(one) // _PEAK.itemsize for one in rollups]) * float(DAY)
    return series_of(midnights + peaks["millisecond"] / 1000, peaks["value"], peaks["status"])
