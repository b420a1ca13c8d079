import random
import time

import pytest

from tests.monitoring.intake.files import SendingMine, put_in
from tests.service import Service, kill_tree, ok, wait_for

POINTS, PLACES = 60, 10


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "ftp").mkdir()
    return path


def taken(mine):
    return mine.counts().get("CDSS", (0,))[0]


def stored(mine):
    faces = mine.items("/faces")
    return sum(ok(mine.api.get(f"/faces/{one['id']}/readings?limit=1"))["total"] for one in faces)


def test_kill_9_while_following_loses_and_doubles_no_reading(own_service, folder, sized):
    mine, chance, files = SendingMine(own_service.start()), random.Random(1), 0
    mine.start -= 86400
    put_in(folder, mine.all_definitions(POINTS, PLACES))
    for _ in range(sized(4, 40)):
        for at in range(files, files := files + 30):
            put_in(folder, mine.all_values(POINTS, PLACES, 30 * at, first=1.6 if at == 17 else None))
        before, follower = taken(mine), own_service.spawn("follow", folder, "--mine", mine.id)
        wait_for(lambda: taken(mine) > before)  # noqa: B023
        time.sleep(chance.uniform(0, 0.2))
        kill_tree(follower)
    assert taken(mine) < files, "the kills must have cut some work short"
    follower = own_service.spawn("follow", folder, "--mine", mine.id)
    try:
        wait_for(lambda: taken(mine) >= files, 280)
    finally:
        kill_tree(follower)
    assert (taken(mine), stored(mine), mine.refusals()) == (files, files * POINTS, [])
    assert mine.causes().count("check:methane_cutoff") == 1


def test_following_outlasts_a_stopped_database(cluster, folder, tmp_path):
    service = Service(tmp_path, cluster.url)
    mine = SendingMine(service.start())
    follower = service.spawn("follow", folder, "--mine", mine.id)
    try:
        put_in(folder, mine.all_values(POINTS, PLACES, 0))
        wait_for(lambda: taken(mine))
        cluster.crash()
        put_in(folder, mine.all_values(POINTS, PLACES, 30))
        wait_for(lambda: "held up" in service.log.read_text("utf-8"))
        cluster.start()
        wait_for(lambda: taken(mine) == 2)
        assert stored(mine) == 2 * POINTS
    finally:
        kill_tree(follower)
        service.kill()
