"""Finds the cells of an .xls sheet that are formatted as percentages, which calamine does not report."""

from io import StringIO

import xlrd

from app.sheets.xlsx import Survey, shows_percent


def survey_xls(data: bytes, name: str) -> Survey:
    options = {"formatting_info": True, "on_demand": True, "ragged_rows": True, "logfile": StringIO()}
    with xlrd.open_workbook(file_contents=data, **options) as book:
        formats = {key for key, one in book.format_map.items() if shows_percent(one.format_str or "")}
        styles = {
            style.xf_index for style in book.xf_list if not style.is_style and style.format_key in formats
        }
        if not styles:
            return Survey()
        sheet = book.sheet_by_name(name)
        cells = ((row, column) for row in range(sheet.nrows) for column in range(sheet.row_len(row)))
        return Survey(percentages=[cell for cell in cells if sheet.cell_xf_index(*cell) in styles])
