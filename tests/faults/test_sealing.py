import random
import time
from contextlib import closing
from datetime import UTC, datetime

from app.monitoring.history.tables import reading_batches, reading_blocks
from app.platform.database import Database
from tests.doors.backup.formats.databases import settings_of
from tests.monitoring.history.test_store import count
from tests.service import kill_tree, ok

FACES, SENSORS, POLLS = 30, 10, 8


def test_kill_9_during_sealing_loses_and_doubles_no_reading(own_service, database_kind, sized):
    service, chance, sent = own_service.start("--no-worker"), random.Random(1), [[] for _ in range(FACES)]
    start, kills, cut_short = int(time.time()) - 5 * 86400, sized(3, 30), 0
    for face in range(FACES):
        ok(service.api.put(f"/faces/{face}", json={}))
    with closing(Database(settings_of(service))) as database:
        for turn in range(kills + 1):
            for face, own in enumerate(sent):
                # Between those of the turns before, so that their blocks are written again.
                times = [datetime.fromtimestamp(start + 30_000 * n + turn, UTC) for n in range(POLLS)]
                batch = [
                    {"sensor": f"S{n}", "factor": "temperature", "value": chance.randrange(300) / 10}
                    | {"time": f"{at:%Y-%m-%dT%H:%M:%SZ}", "status": "ok"}
                    for at in times
                    for n in range(SENSORS)
                ]
                ok(service.api.post(f"/faces/{face}/readings", json={"readings": batch}))
                own += batch
            waiting, worker = count(database, reading_batches), service.spawn("worker")
            try:
                deadline = time.monotonic() + 90
                while count(database, reading_batches) > (waiting - 1 if turn < kills else 0):
                    assert time.monotonic() < deadline, "the worker does not seal"
                    time.sleep(0.002)
                time.sleep(chance.uniform(0, 0.02))
                worker.kill()
            finally:
                kill_tree(worker)
            cut_short += count(database, reading_batches) > 0
        assert count(database, reading_blocks) == sum(map(len, sent))
    assert cut_short, "no kill fell within a sealing"
    for face, own in enumerate(sent):
        found, params = [], {"limit": 1000}
        while params.get("cursor", "") is not None:
            page = ok(service.api.get(f"/faces/{face}/readings", params=params))
            found, params["cursor"] = found + page["items"], page["next"]
        assert found == sorted(own, key=lambda one: (one["time"], one["sensor"]), reverse=True)
    print(f"\n{database_kind}, {cut_short} kills during sealing: {sum(map(len, sent)):,} readings kept")
