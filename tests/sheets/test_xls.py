from io import BytesIO
from zoneinfo import ZoneInfo

import pytest
import xlwt

from app.sheets.ledger import read_ledger
from app.terms.definition import Definition
from tests.sheets.ledgers import faults, one_column, samples_in
from tests.sheets.office import resaved


def test_a_cell_formatted_as_a_percentage_reads_as_it_is_shown():
    book = xlwt.Workbook()
    sheet = book.add_sheet("a")
    sheet.write(0, 0, "methane (%)")
    sheet.write(0, 1, "q")
    for row, (stored, shown_as) in enumerate([(0.008, "0.00%"), (0.8, "General"), (0.8, '0.0"%"')], 1):
        sheet.write(row, 0, stored, xlwt.easyxf(num_format_str=shown_as))
        sheet.write(row, 1, 1)
    book.save(file := BytesIO())
    definition = Definition.model_validate(
        {"id": "m", "features": [{"name": "methane", "unit": "%"}], "target": {"name": "q", "type": "number"}}
    )
    ledger = read_ledger(file.getvalue(), definition, outcomes=True, zone=ZoneInfo("UTC"))
    assert [row.features["methane"] for row in ledger.rows] == [0.8, 0.8, 0.8]


def with_formulas(*formulas):
    book = xlwt.Workbook()
    book.add_sheet("cover").write(0, 0, "title")
    sheet = book.add_sheet("a")
    for row, cells in enumerate([("x", "y"), *((xlwt.Formula(one), 1) for one in formulas)]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    sheet.row(row + 1).set_cell_text(0, "")
    sheet.write(row + 1, 1, 1)
    book.save(file := BytesIO())
    return file.getvalue()


def test_a_formula_that_was_never_calculated_is_no_gap():
    (fault,) = faults(with_formulas("B2*2"), one_column(optional=True))
    assert (fault.row, "never calculated" in fault.message.en) == (2, True)


@pytest.mark.parametrize(
    ("kind", "formula", "features"),
    [("xls", "B2-1", {"x": 0}), ("xlsx", "B2-1", {"x": 0}), ("xlsx", 'IF(B2>0;"";1)', {})],
)
def test_once_calculated_a_formula_may_give_zero_or_nothing(kind, formula, features, tmp_path):
    data = resaved(with_formulas("B2*2", formula), "xls", kind, tmp_path)
    assert [one for one, _ in samples_in(data, one_column(optional=True))] == [{"x": 2}, features, {}]
