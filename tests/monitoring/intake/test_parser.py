import os
from random import Random

import pytest

from app.access.callers import DEMO_CALLER
from app.monitoring.intake.framing import file_name
from app.monitoring.intake.records import status_of
from app.terms.errors import Problem
from tests.monitoring.intake.files import Files

ROUNDS = int(os.environ.get("SEAMWATCH_FUZZ_ROUNDS", "400"))
_ODD_TEXTS = "/;/~/||/\0/\r\n/-/0/-1/1e99/1e999/nan/1_0/1,5/0022/1006/KG/%/m^9/{0}/１/٣/\u2028"
_ODD_TIMES = ["2027-02-30 08:00:00", "2199-12-31 23:59:59", "0001-01-01 00:00:00"]
ODD = [b"\xff", *(one.encode() for one in [*_ODD_TEXTS.split("/"), *_ODD_TIMES, "9" * 5000, "名" * 300])]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("140000000001_CDSS_20270105080000.txt", "CDSS"),
        ("in\\AQ_140000000001_cdss_20270105080000_01.TXT", "CDSS"),
        ("140000000001_CGKCDSS_20270105080000.txt", "CGKCDSS"),
        ("140000000001_XCDSS_20270105080000.txt", "XCDSS"),
        ("CDSS.txt", "?"),
    ],
)
def test_a_type_is_matched_exactly(name, kind):
    assert file_name(name).type == kind


def test_a_status_is_read_as_bits():
    meant = {
        "ok": ["0", "1", "2", "3", "00000000", "00000010"],
        "calibrating": ["4", "5", "12", "00000100", "00000004"],
        "over_range": ["8", "9", "136"],
        "fault": ["16", "32", "64", "128", "132", "10000000"],
        None: ["", "256", "-1", "1.0", "正常", "０"],
    }
    assert {
        status: [one for one in texts if status_of(one) == status] for status, texts in meant.items()
    } == meant


def damaged(content, random):
    for _ in range(random.randint(1, 4)):
        if random.random() < 0.7:
            fields = content.split(b";")
            fields[random.randrange(len(fields))] = random.choice([*ODD, random.choice(fields)])
            content = b";".join(fields)
        else:
            at = random.randrange(len(content) + 1)
            content = content[:at] + random.choice(ODD) + content[at + random.choice([0, 1, 30]) :]
    return content


def test_a_damaged_file_is_refused_or_has_every_record_accounted_for(bench):
    files, random, results = Files("140000000001"), Random(15), set()
    files.start = int(bench.now)
    for at in range(ROUNDS):
        bench.now += 1
        name, content = random.choice(
            [
                files.file(
                    "CDSS",
                    [files.value(0.31), files.value(21, "0003", unit="℃"), files.value(7, "0077", unit="Pa")],
                    at,
                ),
                files.file(
                    "CDDY",
                    [files.definition(high=0.8), files.definition("0077", unit="kPa", high=9, low=2)],
                    at,
                ),
                files.file("CGKCDSS", [["ZK01", 1, 42.5, 18]], at),
                files.file("YSLCDSS", [["YS01", 1, 35]], at),
            ]
        )
        content = damaged(content, random)
        try:
            receipt = bench.runtime.intake.receive(DEMO_CALLER, "default", name, content)
        except Problem as refusal:
            assert (refusal.code, bool(refusal.extra["errors"])) == ("unreadable_file", True), content
            results.add("refused")
            continue
        results.add("partly" if receipt.refused else "taken")
        accounted = receipt.defined + receipt.stored + receipt.duplicates + receipt.refused_count
        assert accounted >= receipt.records, content
    assert results == {"refused", "partly", "taken"}
