from datetime import UTC, datetime
from fractions import Fraction

import pytest

from app.terms.units import ratio
from tests.sheets.ledgers import ZONE, faults, one_column, read, samples_in


def column(*cells):
    return "x;y\n" + "\n".join(f"{cell};1" for cell in cells)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["−72", "+3", "1e3", ".5", "'12", "0。74", "Ⅳ类"], [-72, 3, 1000, 0.5, 12, 0.74, 4]),
        (["1,234", "0,5", "1.234,5", "1 234,5", "1,5e2"], [1.234, 0.5, 1234.5, 1234.5, 150]),
        (["1,234", "0.5", "1.234", "1,234,567"], [1234, 0.5, 1.234, 1234567]),
        (["", "—", "/", "未测", "N/A", "nan"], [None] * 6),
    ],
)
def test_numbers(cells, values):
    assert [f.get("x") for f, _ in samples_in(column(*cells), one_column(optional=True))] == values


@pytest.mark.parametrize(
    "cell",
    [
        "1,234",
        "inf",
        "1e999",
        "1e19",
        "1_0",
        "10³",
        "½",
        "1.2.3",
        "1 2",
        "TRUE",
        "无",
        "≥3",
        "3-5",
        "5%",
        "#N/A",
    ],
)
def test_what_is_in_doubt_is_neither_a_number_nor_a_gap(cell):
    (fault,) = faults(column("7", cell), one_column(optional=True))
    assert (fault.row, fault.column) == (3, "A")
    assert cell in fault.message.en


def test_a_point_among_decimal_commas_is_in_doubt():
    assert "1825" in faults(column("0,5", "1.825"), one_column())[0].message.en


def test_a_category_beats_a_gap_word_and_keeps_its_sign():
    own = one_column(type="category", categories=["NA", "-", "-1", "1", "1.5", "15", "a", "A"], optional=True)
    found = samples_in(column("NA", "-", "-1", "1.0", "1.5", "a", "A", "/"), own)
    assert [f.get("x") for f, _ in found] == ["NA", "-", "-1", "1", "1.5", "a", "A", None]


@pytest.mark.parametrize(
    ("given", "wanted", "expected"),
    [
        ("m3·t-1", "m³/t", 1),
        ("立方米/吨", "m³/t", 1),
        ("m³·min⁻¹", "m³/min", 1),
        ("m^3/s", "m³/min", 60),
        ("L/s·m", "L/(s·m)", 1),
        ("kgf/cm2", "MPa", Fraction("0.0980665")),
        ("widgets", "Widgets", 1),
        ("m³/t", "m³/min", None),
        ("℃", "°", None),
    ],
)
def test_units(given, wanted, expected):
    assert ratio(given, wanted) == expected


def dated(*cells):
    return "日期;x;y\n" + "\n".join(f"{cell};1;1" for cell in cells)


def test_dates():
    day = [
        "2024-03-05",
        "2024/3/5",
        "2024.3.5",
        "２０２４年３月５日",
        "20240305",
        "45356",
        "5 Mar 2024",
        "05.03.2024",
    ]
    moment = ["2024/3/5 14:30", "2024年3月5日14时30分", "2024-03-05 下午2:30", "March 5, 2024 2:30 PM"]
    found = [
        row.observed_at for row in read(dated(*day, *moment, "2024-03-05T06:30Z", "—"), one_column()).rows
    ]
    assert found == [
        *[datetime(2024, 3, 5, tzinfo=ZONE)] * len(day),
        *[datetime(2024, 3, 5, 6, 30, tzinfo=UTC)] * (len(moment) + 1),
        None,
    ]


def test_other_dates_settle_day_and_month():
    assert read(dated("05/03/2024", "25/03/2024"), one_column()).rows[0].observed_at.month == 3
    assert read(dated("05/03/2024", "03/25/2024"), one_column()).rows[0].observed_at.month == 5


@pytest.mark.parametrize("cell", ["05/03/2024", "2024-02-30", "24-3-5", "2024", "3月5日", "0224-03-05"])
def test_a_doubtful_date_is_refused(cell):
    assert faults(dated(cell), one_column())[0].field == "observed_at"
