"""Batches and blocks against a plain dictionary."""

import random
import threading
from math import inf

import numpy as np
import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st

from app.access.scope import WHOLE_GROUP
from app.monitoring.faces import history, pruning
from app.monitoring.history import backfill, packing, rows, sealing, store
from app.monitoring.history.series import STATUSES, by_sensor, readings_of
from app.monitoring.history.tables import reading_batches, reading_blocks
from app.platform.paging import Paging, Span
from app.rules.evidence import VALID_STATUSES, Reading
from app.terms.times import DAY
from tests.monitoring.faces.bench import BenchFace

SENSORS = [("methane", "T1"), ("methane", "回风 T2"), ("air_speed", "T1")]
MIDNIGHT = 20_000.0 * DAY
FIGURES = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-999, 999).map(lambda n: n / 100)
TIMES = st.floats(-2e9, 7e9) | st.integers(0, 10**8).map(lambda n: MIDNIGHT + n / 1000)


def key_of(face):
    return face.watch.read_setup(WHOLE_GROUP, face.id)[0].key


def count(database, table):
    with database.read() as connection:
        return connection.scalar(sa.select(sa.func.coalesce(sa.func.sum(table.c["count"]), 0)))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.dictionaries(TIMES, st.tuples(st.none() | FIGURES, st.sampled_from(STATUSES)), min_size=1))
def test_every_bit_of_a_reading_comes_back(points):
    sent = [Reading(time, *SENSORS[1], *point) for time, point in sorted(points.items())]
    (series,) = by_sensor(packing.unpack_batch(packing.pack_batch(sent))).values()
    back = readings_of(SENSORS[1], packing.unpack_block(packing.pack_block(series)))
    assert list(map(repr, back)) == list(map(repr, sent))


def test_a_damaged_block_is_not_read_as_other_figures():
    (series,) = by_sensor(Reading(n, *SENSORS[0], n / 100, "ok") for n in range(200)).values()
    data = packing.pack_block(series)
    for at in range(len(data)):
        with pytest.raises(ValueError, match="damaged"):
            packing.unpack_block(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :])


def listed(face, span, limit):
    seen, cursor = [], None
    while True:
        page = history.list_readings(
            face.watch, WHOLE_GROUP, face.id, span, None, None, Paging(limit, cursor)
        )
        seen += [Reading(**one) for one in page.items]
        if (cursor := page.next) is None:
            assert page.total == len(seen)
            return seen


@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_adding_sealing_moving_and_pruning(bench, monkeypatch, seed):
    monkeypatch.setattr(sealing, "_READINGS_AT_ONCE", 10)
    monkeypatch.setattr(backfill, "_BLOCKS_AT_ONCE", 2)
    monkeypatch.setattr(pruning, "_BLOCKS_AT_ONCE", 2)
    rng, database = random.Random(seed), bench.runtime.database
    faces = {key_of(face): face for face in (BenchFace(bench), BenchFace(bench))}
    model = {key: {} for key in faces}
    times = [MIDNIGHT + day * DAY + at for day in (-9, -1, 0, 1) for at in (0, 1e-6, 30, 7000.25, DAY - 1e-6)]

    def some():
        values = [None, 0.31, -4.0, 1 / 3]
        made = [
            Reading(rng.choice(times), *rng.choice(SENSORS), rng.choice(values), rng.choice(STATUSES))
            for _ in range(8)
        ]
        return {one[:3]: one for one in made}

    for _ in range(70):
        key, other = rng.sample(list(faces), 2)
        own, step = model[key], rng.choice(["add"] * 4 + ["seal", "seal", "backfill", "move", "prune"])
        if step == "add":
            new = {name: one for name, one in some().items() if name not in own}
            with database.write() as connection:
                store.add(connection, {key: list(new.values()), other: []})
            own |= new
        elif step == "backfill":
            new = some()
            assert backfill.add(database, key, by_sensor(new.values())) == len(new.keys() - own.keys())
            model[key] = new | own
        elif step == "seal":
            sealing.seal(database, key, rng.choice([inf, *times]))
        elif step == "move":
            sensor, new = rng.choice(SENSORS), rng.choice(SENSORS)
            with database.write() as connection:
                store.move(connection, key, sensor, other, new)
            for name in [name for name in own if name[1:] == sensor and (name[0], *new) not in model[other]]:
                model[other][name[0], *new] = Reading(name[0], *new, *own.pop(name)[3:])
        else:
            before, had = rng.choice(times[:13]), sum(map(len, model.values()))
            model = {
                key: {name: one for name, one in own.items() if one.time >= before}
                for key, own in model.items()
            }
            assert sum(pruning.prune_readings(database, before)) == had - sum(map(len, model.values()))

        assert count(database, reading_batches) + count(database, reading_blocks) == sum(
            map(len, model.values())
        )
        stored = sorted(model[key].values())
        (since, until), asked, sensor = (
            sorted(rng.sample(times, 2)),
            rng.sample(times, 4),
            rng.choice(SENSORS),
        )
        with database.read() as connection:
            for each in faces:
                assert sorted(store.between(connection, each, -inf, inf)) == sorted(model[each].values())
            assert sorted(store.between(connection, key, since, until, ["methane"])) == [
                one for one in stored if since <= one.time <= until and one.factor == "methane"
            ]
            there = [one for one in stored if one.time in asked]
            assert sorted(store.at_times(connection, key, asked)) == there
            assert sorted(store.at_times(connection, key, asked, {sensor})) == [
                one for one in there if one[1:3] == sensor
            ]
            valid = [
                one
                for one in stored
                if one[1:3] == sensor and one.status in VALID_STATUSES and one.time < until
            ]
            assert store.last_valid(connection, key, sensor, until) == max(valid, default=None)
        assert listed(faces[key], Span(since, until), 7) == [
            one for one in stored[::-1] if since <= one.time < until
        ]


def test_resends_and_conflicts_are_found_among_sealed_readings(bench):
    face, database = BenchFace(bench), bench.runtime.database
    sent = [(bench.now - 10 * n, "methane", "T1", 0.3, "ok") for n in range(5)]
    face.send(*sent)
    sealing.seal_due(database)
    assert count(database, reading_blocks) == 0
    bench.now += sealing.DUE_SECONDS + sealing.SPARED_SECONDS + 1
    sealing.seal_due(database)
    assert (count(database, reading_batches), count(database, reading_blocks)) == (0, 5)
    receipt = face.send(*sent[1:], (*sent[0][:3], 0.4, "ok"), (sent[0][0] - 1, *sent[0][1:]))
    assert (receipt["stored"], receipt["duplicates"], len(receipt["refused"])) == (1, 4, 1)


@pytest.mark.parametrize("rival", ["sealer", "import", "move"])
def test_sealing_starts_again_if_another_writer_comes_between(bench, monkeypatch, rival):
    database, key, other = bench.runtime.database, key_of(BenchFace(bench)), key_of(BenchFace(bench))
    first, second = (Reading(MIDNIGHT + n, *SENSORS[0], 0.1, "ok") for n in range(2))
    with database.write() as connection:
        store.add(connection, {key: [first]})
    write = sealing.brief_write

    def come_between(database):
        monkeypatch.setattr(sealing, "brief_write", write)
        if rival == "import":
            backfill.add(database, key, by_sensor([second]))
        else:
            with database.write() as connection:
                if rival == "move":
                    store.move(connection, key, SENSORS[0], other, SENSORS[0])
                store.add(connection, {key: [second]})
            if rival == "sealer":
                sealing.seal(database, key, inf)
        return write(database)

    monkeypatch.setattr(sealing, "brief_write", come_between)
    sealing.seal(database, key, inf)
    with database.read() as connection:
        found = [store.between(connection, one, -inf, inf) for one in (key, other)]
    assert found == ([[second], [first]] if rival == "move" else [[first, second], []])
    assert (count(database, reading_batches), count(database, reading_blocks)) == (0, 2)


def test_two_sealers_beside_a_writer_and_a_reader_lose_and_double_nothing(bench):
    face, database, done, totals = BenchFace(bench), bench.runtime.database, threading.Event(), []
    key, polls = key_of(face), list(np.random.default_rng(0).permutation(60).tolist())

    def keep(work):
        while not done.wait(0.002):
            work()

    def read():
        with rows.snapshot(database) as connection:
            totals.append(len(store.between(connection, key, -inf, inf)))

    works = [lambda: sealing.seal(database, key, inf)] * 2 + [read]
    threads = [threading.Thread(target=keep, args=[work]) for work in works]
    for thread in threads:
        thread.start()
    try:
        for n in polls:
            assert (
                face.send(*((bench.now // 1e6 * 1e6 - 5000 * n, *one, 0.3, "ok") for one in SENSORS))[
                    "stored"
                ]
                == 3
            )
        assert all(thread.is_alive() for thread in threads)
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert totals == sorted(totals) and all(total % 3 == 0 for total in totals)
    assert count(database, reading_batches) + count(database, reading_blocks) == 180
    assert len(listed(face, Span(), 1000)) == 180


def test_a_face_that_cannot_be_sealed_holds_up_no_other(bench):
    faces, database = [BenchFace(bench), BenchFace(bench)], bench.runtime.database
    for face in faces:
        face.send((bench.now - DAY, "methane", "T1", 0.3, "ok"))
    with database.write() as connection:
        connection.execute(
            reading_batches.update().where(reading_batches.c.face_key == key_of(faces[0])).values(data=b"?")
        )
    with pytest.raises(Exception, match="frame"):
        sealing.seal_due(database)
    assert (count(database, reading_batches), count(database, reading_blocks)) == (1, 1)
