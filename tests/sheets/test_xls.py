from io import BytesIO
from zoneinfo import ZoneInfo

import xlwt

from app.sheets.ledger import read_ledger
from app.terms.definition import Definition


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
