import random
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from app.rules.factors import SENSED_FACTORS
from app.sheets.errors import SheetError
from app.sheets.files import LedgerFile
from app.sheets.series import read_series
from app.sheets.series_cells import parse_times
from app.sheets.series_layout import KnownSensor

SENSORS = [KnownSensor("T1", SENSED_FACTORS["methane"]), KnownSensor("M", SENSED_FACTORS["production"])]
TABLES = [
    [["time", "T1 (%)", "T1状态", "M"], *([f"2024-05-13 08:1{n}", "1.31", "正常", "是"] for n in range(4))],
    [
        ["日期", "时间", "测点", "因素", "数值", "单位", "状态"],
        *(["2024/5/13", f"8:1{n}", "T1", "methane", "1.31", "%", "ok"] for n in range(4)),
    ],
]
STRANGE = [
    "",
    " ",
    "--",
    "nan",
    "inf",
    "1e999",
    "#N/A",
    '"',
    "合计",
    "T1",
    "time",
    "1,5",
    "\n",
    "故障",
    "²",
    "9" * 400,
]
STRANGE += [
    "2024-13-45 08:00",
    "9999-12-31 23:59",
    "0001-01-01",
    "24:00",
    "1900-01-01",
    "2024-05-13T08:00+99:00",
]


@pytest.mark.parametrize("table", TABLES, ids=["wide", "long"])
def test_a_damaged_table_is_read_in_part_or_refused_and_gives_no_zero(table):
    rng, read = random.Random(0), 0
    for _ in range(400):
        rows = [list(row) for row in table]
        for _ in range(rng.randint(1, 4)):
            rng.choice(rows)[rng.randrange(len(table[0]))] = rng.choice(STRANGE)
        data = "\n".join(map(",".join, rows)).encode()
        file = LedgerFile("x.csv", data[: rng.choice([None, rng.randrange(len(data))])])
        with suppress(SheetError):
            for column in read_series(file, SENSORS, SENSED_FACTORS, ZoneInfo("Asia/Shanghai")).columns:
                assert np.isfinite(column.times).all() and not np.isinf(column.values).any()
                assert (column.values[column.statuses == 0] > 0).all()
                read += len(column.rows)
    assert read > 400


@pytest.mark.parametrize(("written", "fraction"), [(":7", 0.007), (":70", 0.07), (":700", 0.7), (".7", 0.7)])
@pytest.mark.parametrize(
    ("date", "clock"), [("2024-05-13", "09:58:03"), ("2024/5/13", "9:58:3"), ("2024年5月13日", "9:58:03")]
)
def test_a_number_after_a_third_colon_counts_milliseconds(date, clock, written, fraction):
    zone = ZoneInfo("Asia/Shanghai")
    expected = datetime(2024, 5, 13, 9, 58, 3, tzinfo=zone).timestamp() + fraction
    for columns in (([f"{date} {clock}{written}"], None), ([date], [clock + written])):
        assert parse_times(*columns, zone).numbers.tolist() == pytest.approx([expected], abs=1e-6, rel=0)
