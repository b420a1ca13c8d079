"""Who is told what and when, on a real database and SMTP server, under a clock that the test sets."""

import json
import random
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from app.access import mines
from app.access.callers import DEMO_CALLER
from app.access.schemas import MineChanges
from app.access.scope import WHOLE_GROUP, Scope
from app.doors.runtime import Runtime
from app.monitoring.alerts import service as alerts
from app.monitoring.alerts import shelving, targets
from app.monitoring.alerts.schemas import Remark
from app.monitoring.notifications import receivers, telling
from app.monitoring.notifications.schemas import NewReceiver
from app.monitoring.overview import mines as overview
from app.platform.paging import Paging, Span
from tests.doors.backup.formats.databases import put, take
from tests.monitoring.faces.bench import BenchFace
from tests.monitoring.notifications.post_office import address

CONSOLE = "http://console.test/"
ORANGE, RED, CALM = 1.1, 1.6, 0.2


class Heading(BenchFace):
    def __init__(self, bench, **setup):
        sensors = {"T1": {"factor": "methane", "position": "face"}}
        self.setup = {
            "kind": "heading",
            "stale_after_s": 86400,
            "factors": {"gas_content": 2},
            "sensors": sensors,
        }
        super().__init__(bench, **self.setup | setup)
        self.read(CALM)

    def read(self, value, factor="methane", sensor="T1"):
        self.send((self.bench.now, factor, sensor, value, "ok"))
        return self

    def pressure(self, value):
        return self.read(value, "gas_pressure", "P1")

    def act(self, event):
        for alert in self.alerts():
            if alert["state"] != "closed":
                alerts.act(self.watch.database, DEMO_CALLER, alert["id"], event, Remark())


class Person:
    def __init__(self, bench, office=None, url=None, **options):
        self.bench, self.office, self.address, self.seen = bench, office, address(), 0
        new = NewReceiver(**{"url": url or office.url(self.address), "language": "en"} | options)
        self.id = receivers.create(bench.runtime.database, DEMO_CALLER, new, CONSOLE)["id"]

    def new_mail(self):
        mails = self.office.to(self.address)[self.seen :]
        self.seen += len(mails)
        return mails

    def subjects(self):
        return [mail.subject.split(" · ")[1] for mail in self.new_mail()]

    def shown(self):
        return targets.get(self.bench.runtime.database, WHOLE_GROUP, "receiver", self.id)


def wait(bench, seconds, step=None):
    """As the worker does, with a look after each step."""
    for _ in range(round(seconds / (step or seconds))):
        bench.now += step or seconds
        bench.runtime.watch.catch_up(WHOLE_GROUP)
        for due in telling.due_receivers(bench.runtime.database):
            telling.tell(bench.runtime.database, bench.settings, due)


def test_a_message_says_where_what_how_much_and_since_when_to_those_who_asked(bench, post_office):
    for mine in ("east", "west"):
        mines.put(bench.runtime.database, DEMO_CALLER, mine, MineChanges(name=f"{mine} 矿"))
    english, chinese = Person(bench, post_office), Person(bench, post_office, language="zh", mine="east")
    others = Person(bench, post_office, mine="west"), Person(bench, post_office, min_warning="red")
    face = Heading(bench, name="3201 掘进面", mine="east").pressure(1.9).pressure(0.81)
    wait(bench, 3)
    (mail,), (alert,) = english.new_mail(), face.alerts()
    assert mail.subject == "Seamwatch · Orange alert · east 矿 · 3201 掘进面"
    assert mail.text.splitlines() == [
        "Gas pressure is 0.81 MPa, against a limit of 0.74.",
        "Since 2027-01-15 16:00:00 · worst 1.9",  # the bench starts at 08:00 UTC
        f"{CONSOLE}faces/{face.id}#alert-{alert['id']}",
    ]
    (mail,) = chinese.new_mail()
    assert "橙色预警" in mail.subject and "瓦斯压力为 0.81 MPa" in mail.text and "始于" in mail.text
    assert [one.new_mail() for one in others] == [[], []]

    face.edit(**face.setup, mine="west")
    wait(bench, 400)
    assert (chinese.subjects(), others[0].subjects()) == ([], ["Orange alert"])


def test_reminders_and_after_s_follow_acknowledging_returning_and_closing(bench, post_office):
    duty, chief = Person(bench, post_office), Person(bench, post_office, after_s=400)
    first, again = ["Orange alert"], ["Orange alert, still unacknowledged"]

    def after(seconds):
        wait(bench, seconds)
        return duty.subjects(), chief.subjects()

    face = Heading(bench).pressure(0.9)
    assert after(3) == (first, [])
    assert after(290) == ([], [])
    assert after(20) == (again, [])
    face.pressure(0.3).pressure(0.9)  # flickering does not put the chief off
    assert after(5) == (first, [])
    assert after(90) == ([], again)
    assert after(310) == (again, again)
    face.act("acknowledged")
    assert after(5000) == ([], [])

    face.pressure(0.3)
    assert after(700) == ([], [])
    face.pressure(0.3).pressure(0.9)
    assert after(390) == (first, [])
    face.pressure(0.3)
    assert after(700) == (again, again)
    wait(bench, 310)
    assert "Cause cleared" in duty.new_mail()[0].text  # nobody has seen it yet
    face.act("closed")
    chief.new_mail()
    assert after(5000) == ([], [])
    assert (duty.shown()["waiting"], duty.shown()["failing"]) == (0, False)


def test_a_rise_reaches_at_once_whoever_has_been_told_and_starts_the_clock_of_the_rest(bench, post_office):
    chief = Person(bench, post_office, after_s=60)
    director = Person(bench, post_office, after_s=60, min_warning="red")
    gauge = {"W1": {"factor": "water_inflow", "limits": {"high": 60, "high_cutoff": 90}}}
    face = BenchFace(bench, sensors=gauge, stale_after_s=86400)
    face.send((bench.now, "water_inflow", "W1", 70, "ok"))
    wait(bench, 70)
    assert (len(chief.new_mail()), director.new_mail()) == (1, [])
    face.send((bench.now, "water_inflow", "W1", 95, "ok"))
    red = ["Red alert, still unacknowledged"]
    wait(bench, 5)
    assert (chief.subjects(), director.subjects()) == (red, [])
    wait(bench, 60)
    assert (chief.subjects(), director.subjects()) == ([], red)


def test_unassessed_is_told_once_and_not_from_the_shelf(bench, post_office):
    duty, deaf = Person(bench, post_office, min_warning="red"), Person(bench, post_office, unassessed=False)
    chief = Person(bench, post_office, after_s=60, unassessed=True)
    BenchFace(bench)
    database = bench.runtime.database
    wait(bench, 3)
    (alert,) = alerts.list_alerts(
        database, alerts.AlertFilter(WHOLE_GROUP, None, None, Span()), Paging()
    ).items
    shelving.shelve(database, DEMO_CALLER, alert["id"], bench.now + 5000, "Not wired yet")
    wait(bench, 1000)
    assert (duty.subjects(), chief.subjects()) == (["Not assessed"], [])
    shelving.unshelve(database, DEMO_CALLER, alert["id"])
    wait(bench, 2000, step=100)
    assert [len(one.new_mail()) for one in (duty, chief, deaf)] == [1, 1, 0]


def test_a_new_receiver_hears_of_what_is_unacknowledged_and_a_restore_goes_on(bench, post_office, tmp_path):
    Heading(bench, name="Answered").pressure(0.9).act("acknowledged")
    Heading(bench, name="Unanswered").pressure(0.9)
    bench.now += 100
    duty, chief = Person(bench, post_office), Person(bench, post_office, after_s=200)
    wait(bench, 3)
    assert [mail.subject.split(" · ")[-1] for mail in duty.new_mail() + chief.new_mail()] == ["Unanswered"]
    take(bench.settings, tmp_path / "backup")
    bench.settings = bench.settings.model_copy(update={"data_dir": tmp_path / "new", "database_url": None})
    put(bench.settings, tmp_path / "backup")
    bench.runtime.close()
    bench.runtime = Runtime(bench.settings)
    wait(bench, 100)
    assert (len(duty.new_mail()), len(chief.new_mail())) == (0, 1)
    bench.now -= 8 * 3600  # a clock that is set back silences nobody
    wait(bench, 3)
    assert len(duty.new_mail()) == 1


def test_a_burst_is_one_digest_with_the_worst_first_that_fits_each_service(bench, post_office, outside):
    duty = Person(bench, post_office)
    Person(bench, url="wecombot://key", language="zh")
    for _ in range(25):
        BenchFace(bench, name="巷" * 100)
        wait(bench, 1)
    Heading(bench, name="Real").pressure(0.9)
    wait(bench, 60, step=3)
    (mail,), (request,) = duty.new_mail(), outside.requests
    assert mail.subject == "Seamwatch · 26 alerts · 1 orange · 25 unassessed"
    assert mail.text.startswith("Orange alert · default · Real") and mail.text.count("#alert-") == 26
    chat = json.loads(request.body)["text"]["content"]
    assert len(chat.encode()) <= 2048 and chat.index("Real") < chat.index("巷")
    assert chat.count("#alert-") + int(re.search(r"另有 (\d+) 条", chat)[1]) == 26


def test_two_workers_and_two_receivers_keep_one_robot_under_20_a_minute(bench, outside):
    both = [Person(bench, url=url) for url in ("dingtalk://token", "dingtalk://other?token=token")]
    second = Runtime(bench.settings)

    def work(runtime):
        for one in both:
            telling.tell(runtime.database, bench.settings, one.id)

    with ThreadPoolExecutor(2) as workers:
        for _ in range(35):
            BenchFace(bench)
            bench.now += 2.1
            list(workers.map(work, (bench.runtime, second)))
    second.close()
    assert len(outside.times) > 10 and min(later - one for one, later in pairwise(outside.times)) > 60 / 20
    wait(bench, 40, step=5)
    assert [one.shown()["waiting"] for one in both] == [0, 0]


def test_a_failing_receiver_is_held_shown_and_loses_nothing(bench, outside):
    mines.put(bench.runtime.database, DEMO_CALLER, "east", MineChanges())
    duty = Person(bench, url="dingtalk://token", name="West and east")

    def failing(scope=WHOLE_GROUP):
        return [
            one.name for one in overview.list_mines(bench.runtime.watch, scope, Paging()).items[0].failing
        ]

    outside.answer = {"errcode": 310000}
    Heading(bench, name="First").pressure(0.9)
    wait(bench, 3)
    assert failing() == []
    wait(bench, 20, step=5)
    assert (failing(), failing(Scope("east"))) == (["West and east"], [None])
    assert "310000" in duty.shown()["error"]

    outside.status, outside.headers = 429, {"Retry-After": "200"}
    wait(bench, 40)
    outside.status, outside.headers, outside.answer, tried = 200, {}, {"errcode": 0}, len(outside.requests)
    Heading(bench, name="Second").pressure(0.9)
    wait(bench, 195, step=5)
    assert not receivers.test(bench.runtime.database, bench.settings, DEMO_CALLER, duty.id)["delivered"]
    assert len(outside.requests) == tried
    wait(bench, 20, step=5)
    assert re.findall("First|Second", str([one.body for one in outside.requests[tried:]])) == [
        "Second",
        "First",
    ]
    assert (failing(), duty.shown()["error"]) == ([], None)


def test_users_text_stays_text(bench, post_office, outside):
    duty = Person(bench, post_office)
    Person(bench, url="feishu://token")
    name = '=?utf-8?q?x=0ABcc:_a?= <at user_id="all">@all</at> [go](http://x) {0}\u2028Bcc: b@mine.test'
    Heading(bench, name=name).read(4.0, sensor="<@all>").pressure(0.9)
    Heading(bench).pressure(0.9)
    wait(bench, 3)
    Heading(bench, name=name).pressure(0.9)
    wait(bench, 5)
    digest, single = duty.new_mail()
    assert name.replace("\u2028", " ") in digest.text and single.subject.endswith(name.replace("\u2028", " "))
    assert (single.message.get_content_type(), single.message["bcc"]) == ("text/plain", None)
    for request in outside.requests:
        text = json.loads(request.body)["content"]["text"]
        assert "＠all" in text and not re.search(r"[@<>\[\]]", text)


@pytest.mark.parametrize("seed", range(2))
def test_whatever_happens_the_unacknowledged_are_repeated_and_only_they(bench, post_office, seed):
    chance, faces = random.Random(seed), [Heading(bench) for _ in range(3)]
    people = [Person(bench, post_office, unassessed=False, after_s=after) for after in (0, 100)]
    for _ in range(6):
        for _ in range(8):
            face = chance.choice(faces)
            match chance.randrange(5):
                case 0:
                    face.act("acknowledged")
                case 1:
                    face.close_what_has_cleared()
                case 2:
                    face.pressure(chance.choice([0.3, 0.9]))
                case _:
                    face.read(chance.choice([CALM, ORANGE, RED]))
            wait(bench, chance.choice([0.5, 5, 150, 700]))
        wait(bench, 120, step=60)
        for person in people:
            person.new_mail()
        wait(bench, 360, step=60)
        unanswered = {one["id"] for face in faces for one in face.alerts() if one["state"] == "open"}
        for person in people:
            told = re.findall(r"#alert-(\d+)", "".join(mail.text for mail in person.new_mail()))
            assert set(map(int, told)) == unanswered


def test_links_use_the_public_address_and_a_demo_says_that_it_is_one(bench, post_office):
    bench.settings = bench.settings.model_copy(update={"public_url": "https://mine.test/", "demo": "keyed"})
    duty, face = Person(bench, post_office), Heading(bench).pressure(0.9)
    wait(bench, 3)
    (mail,) = duty.new_mail()
    assert "demo" in mail.subject and f"\nhttps://mine.test/faces/{face.id}#" in mail.text
