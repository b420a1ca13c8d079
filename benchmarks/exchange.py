"""Following a folder of generated exchange files: the time to a first alert, and the CPU that a file takes.

python -m benchmarks.exchange. It needs a quiet Linux machine; SEAMWATCH_TEST_POSTGRES adds PostgreSQL.
"""

import argparse
import os
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from benchmarks.readings import cpu_seconds
from tests.conftest import empty_database
from tests.monitoring.intake.files import SendingMine, put_in
from tests.service import Service, kill_tree, wait_for

POINTS, MINES, POLL_SECONDS = 600, 100, 30


@contextmanager
def following(kind):
    """An empty service, and a follower of an empty folder."""
    with TemporaryDirectory() as scratch, empty_database(kind) as url:
        (folder := Path(scratch, "ftp")).mkdir()
        service, follower = Service(scratch, url), None
        try:
            mine = SendingMine(service.start())
            follower = service.spawn("follow", folder, "--mine", mine.id)
            wait_for(lambda: "Following" in service.log.read_text("utf-8"))
            yield service, mine, folder, psutil.Process(follower.pid)
        finally:
            if follower:
                kill_tree(follower)
            service.kill()


def to_alert(mine, folder, files, cause):
    """Seconds from the files' writing until the API lists the alert."""
    for file in files:
        put_in(folder, file)
    started = time.perf_counter()
    wait_for(lambda: cause in mine.causes())
    return time.perf_counter() - started


def cost(spent, work, files):
    before = spent()
    work()
    return (spent() - before) / files


def run(kind, places, files):
    with following(kind) as (service, mine, folder, follower):
        first = [mine.all_definitions(POINTS, places), mine.all_values(POINTS, places, 0, first=1.2)]
        print(f"{kind}, {POINTS} points in {places} places")
        delay = to_alert(mine, folder, first, "check:methane_alarm")
        print(f"  CDDY and CDSS together, to the alert: {delay:.2f} s")
        moments = iter(range(1, 400))

        def spent():
            return cpu_seconds(service) + sum(follower.cpu_times()[:2])

        def over_http(made):
            for file in made:
                assert mine.post(file)["stored"] == POINTS

        def in_folder(made):
            wanted = mine.counts()["CDSS"][0] + len(made)
            for file in made:
                put_in(folder, file)
                time.sleep(0.25)
            wait_for(lambda: mine.counts()["CDSS"][0] == wanted)

        over_http([mine.all_values(POINTS, places, next(moments))])
        for title, send in (("over HTTP", over_http), ("by follow", in_folder)):
            passes = [
                [mine.all_values(POINTS, places, next(moments)) for _ in range(files)] for _ in range(3)
            ]
            each = median(cost(spent, lambda made=made, send=send: send(made), files) for made in passes)
            share = each * MINES / POLL_SECONDS
            print(f"  A file {title}: {each * 1000:.0f} ms of CPU; {share:.2f} of a core for {MINES} mines")
        idle = cost(lambda: sum(follower.cpu_times()[:2]), lambda: time.sleep(3), 3)
        print(f"  A follower between files: {idle:.3f} of a core")
        later = [mine.all_values(POINTS, places, next(moments), first=1.6)]
        print(f"  A later file, to the alert: {to_alert(mine, folder, later, 'check:methane_cutoff'):.2f} s")


def behind_a_backlog(kind, places, files):
    with following(kind) as (_, mine, folder, follower):
        follower.suspend()
        mine.start -= files * POLL_SECONDS
        for number in range(files):
            put_in(folder, mine.all_values(POINTS, places, number * POLL_SECONDS))
        put_in(folder, mine.all_definitions(POINTS, places))
        put_in(folder, mine.all_values(POINTS, places, files * POLL_SECONDS, first=1.2))
        follower.resume()
        started, delay = time.perf_counter(), to_alert(mine, folder, [], "check:methane_alarm")
        wait_for(lambda: time.sleep(0.5) or mine.counts()["CDSS"][0] > files, 3600)
        whole = time.perf_counter() - started
        print(f"  Behind {files} files, to the alert: {delay:.2f} s; all taken in {whole:.0f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--places", type=int, nargs="+", default=[100], help="how many locations the points have"
    )
    parser.add_argument(
        "--files", type=int, default=10, choices=range(1, 51), metavar="N", help="in each of 3 passes"
    )
    parser.add_argument("--backlog", type=int, default=60, help="files; 0 leaves that out")
    given = parser.parse_args()
    for database in ["sqlite", "postgres"] if os.environ.get("SEAMWATCH_TEST_POSTGRES") else ["sqlite"]:
        for count in given.places:
            run(database, count, given.files)
            if given.backlog:
                behind_a_backlog(database, count, given.backlog)
