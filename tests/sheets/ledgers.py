"""Small ledgers for the tests, and the built-in definitions that read them."""

import tomllib
from io import BytesIO
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from xlsxwriter import Workbook

from app.sheets.errors import SheetError
from app.sheets.ledger import read_ledger
from app.terms.definition import Definition

ZONE = ZoneInfo("Asia/Shanghai")
BUILT_IN = {
    path.stem: Definition(**tomllib.loads(path.read_text("utf-8")))
    for path in sorted((Path(__file__).parents[2] / "models").glob("*.toml"))
}
RISK, EMISSION, INRUSH = (BUILT_IN[name] for name in ("outburst-risk", "gas-emission", "water-inrush"))

HEADER = "瓦斯压力,瓦斯放散初速度,地质构造,坚固性系数,埋深,突出等级"
BODY = "0.74,12.5,3,0.35,1620,小\n0.3,4,0,1.1,380,无"
CLEAN = [
    (dict(zip([feature.name for feature in RISK.features], values, strict=True)), level)
    for values, level in (((0.74, 12.5, 3, 0.35, 1620), "small"), ((0.3, 4, 0, 1.1, 380), "none"))
]


def read(data, definition=RISK, outcomes=True, **options):
    data = data.encode() if isinstance(data, str) else data
    return read_ledger(data, definition, outcomes=outcomes, zone=ZONE, **options)


def samples_in(data, definition=RISK, **options):
    return [(row.features, row.outcome) for row in read(data, definition, **options).rows]


def faults(data, definition=RISK, **options):
    with pytest.raises(SheetError) as refusal:
        read(data, definition, **options)
    assert all(fault.message.en and not fault.message.zh.isascii() for fault in refusal.value.faults)
    return refusal.value.faults


def workbook(change=None, **sheets):
    """Each sheet is CSV text, whose figures become numbers. `change` gets the book and last sheet."""
    file = BytesIO()
    with Workbook(file, {"in_memory": True, "strings_to_numbers": True}) as book:
        for name, text in sheets.items():
            sheet = book.add_worksheet(name)
            for number, line in enumerate(text.split("\n")):
                sheet.write_row(number, 0, line.split(","))
        if change:
            change(book, sheet)
    return file.getvalue()


def one_column(**feature):
    """A model with the feature x and the numeric target y."""
    return Definition(id="m", features=[{"name": "x", **feature}], target={"name": "y", "type": "number"})
