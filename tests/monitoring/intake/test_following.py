import shutil

import pytest

from app.access.callers import DEMO_CALLER
from app.monitoring.intake import following
from app.monitoring.intake.folder import Folder
from app.monitoring.intake.following import Follower
from tests.monitoring.intake.files import Files, SendingMine, put_in
from tests.service import kill_tree, wait_for


def test_the_command_waits_for_end_marks_and_outlasts_a_lost_folder_and_a_restart(service, folder):
    mine, arguments = SendingMine(service), ("follow", folder, "--patience", 3, "--mine")
    assert "no mine" in service.command(*arguments, "nowhere").stderr
    files = [mine.file("CDSS", [mine.value(value)], at) for at, value in enumerate([0.1, 0.2, 0.3, 1.6])]
    put_in(folder, (files[0][0], files[0][1][:-5]))
    put_in(folder, files[1])
    put_in(folder, mine.file("TJSJ", []))
    (folder / "sent").mkdir()
    follower = service.spawn(*arguments, mine.id)
    try:
        assert [one["field"] for one in wait_for(mine.refusals)] == ["end"]
        put_in(folder, files[0])
        wait_for(lambda: len(mine.readings()) == 2)
        shutil.move(folder, folder.with_name("away"))
        wait_for(lambda: "held up" in service.log.read_text("utf-8"))
        put_in(folder.with_name("away"), files[2])
        shutil.move(folder.with_name("away"), folder)
        wait_for(lambda: len(mine.readings()) == 3)
        follower.terminate()
        assert follower.wait(30) == 0
        put_in(folder, files[3])
        before = {path: path.stat().st_mtime_ns for path in folder.iterdir()}
        follower = service.spawn(*arguments, mine.id)
        wait_for(lambda: mine.counts()["CDSS"][0] >= 4)
    finally:
        kill_tree(follower)
    assert [one["value"] for one in mine.readings()] == [0.1, 0.2, 0.3, 1.6]
    assert mine.counts() == {"CDSS": (4, 0, 1), "TJSJ": (0, 1, 0)}
    assert {path: path.stat().st_mtime_ns for path in folder.iterdir()} == before


@pytest.mark.parametrize(("short", "order"), [(60, [0, 1, 2, 3, 4]), (0, [0, 4, 1, 2, 3])])
def test_a_backlog_goes_oldest_first_but_a_long_one_lets_the_newest_by(
    bench, folder, monkeypatch, short, order
):
    files, intake, taken = Files(), bench.runtime.intake, []
    for at in (3, 1, 4, 0, 2):
        put_in(folder, files.file("CDSS", [files.value(0.1)], at))
    names, take = sorted(path.name for path in folder.iterdir()), intake.take
    monkeypatch.setattr(following, "TURN_SECONDS", 0)
    monkeypatch.setattr(following, "SHORT_BACKLOG_SECONDS", short)
    monkeypatch.setattr(intake, "take", lambda *given: taken.append(given[2].text) or take(*given))
    follower = Follower(intake, DEMO_CALLER, "default", Folder(intake.database, "default", folder))
    while follower.turn():
        pass
    assert list(map(names.index, taken)) == order


def test_a_first_start_on_old_files_finds_their_exceedance_and_calls_no_place_stale(service, folder):
    mine = SendingMine(service)
    for age in range(30):
        put_in(folder, mine.all_values(12, 3, -30 * age, first=1.2 if age == 25 else None))
    follower = service.spawn("follow", folder, "--mine", mine.id)
    try:
        wait_for(lambda: mine.counts() == {"CDSS": (30, 0, 0)})
    finally:
        kill_tree(follower)
    assert mine.causes() == ["check:methane_alarm"]
