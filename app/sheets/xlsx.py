"""Reads from an .xlsx what calamine does not report: sheet sizes, percentages and formulas with no result."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from xlsxwriter.utility import xl_cell_to_rowcol

from app.sheets.errors import MAX_UNPACKED_BYTES, check_extent, check_limit
from app.terms.messages import say

_CHUNK = 1 << 22
_PREFIX = re.compile(rb"<(\w+:)?sheetData")
_FILLED_CELL = re.compile(rb"""<c(?: r="|\s[^>]*?\br=["']|\sr=')([A-Z]{1,3})(\d+)[^>]*+(?<!/)>""")
_PLACELESS_CELL = re.compile(rb"<c(?! r=)(?:\s(?![^>]*\br=)|>)")
_ROW_NUMBER = re.compile(rb"""<row\s[^>]*?\br=["'](\d+)""")
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')


@dataclass
class Survey:
    """Cells, as (row, column) from 0, that calamine alone would misread."""

    percentages: list[tuple[int, int]] = field(default_factory=list)
    """Shown as 0.5%, and stored as 0.005."""
    uncalculated: list[tuple[int, int]] = field(default_factory=list)
    """Formulas saved without a result, which look empty."""


def shows_percent(number_format: str) -> bool:
    """A quoted or escaped % is only a label, and does not scale the number."""
    return "%" in re.sub(r'"[^"]*"|\\.', "", number_format)


class Package:
    def __init__(self, data: bytes) -> None:
        self._zip = ZipFile(BytesIO(data))
        size = sum(member.file_size for member in self._zip.infolist())
        check_limit(size, MAX_UNPACKED_BYTES, say("sheet_limit.unpacked_bytes"))
        self._members = {name.replace("\\", "/").lower(): name for name in self._zip.namelist()}
        targets = {link.get("Id"): link.attrib["Target"] for link in self._xml("xl/_rels/workbook.xml.rels")}
        self._parts = {
            sheet.get("name"): "xl/" + targets[link].removeprefix("/").removeprefix("xl/")
            for sheet in self._xml("xl/workbook.xml").iterfind("{*}sheets/{*}sheet")
            for key, link in sheet.items()
            if key.endswith("}id")
        }

    def _xml(self, part: str) -> Element:
        return fromstring(self._zip.read(self._members[part]))

    def _percent_styles(self) -> list[bytes]:
        if "xl/styles.xml" not in self._members:
            return []
        styles = self._xml("xl/styles.xml")
        formats: set[str | None] = {"9", "10"}
        for custom in styles.iterfind("{*}numFmts/{*}numFmt"):
            if shows_percent(custom.get("formatCode", "")):
                formats.add(custom.get("numFmtId"))
        used = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        return [b"%d" % index for index, style in used if style.get("numFmtId") in formats]

    def _chunks(self, sheet: str) -> Iterator[bytes]:
        """The sheet's XML in runs of whole rows, without a namespace prefix."""
        rest, prefix = b"", b""
        with self._zip.open(self._members[self._parts[sheet].lower()]) as part:
            while block := part.read(max(_CHUNK, len(rest))):
                rest += block
                if not prefix and (match := _PREFIX.search(rest, 0, _CHUNK // 16)):
                    prefix = match[1] or b""
                rows, end, rest = rest.rpartition(b"</%srow>" % prefix)
                rows += end
                yield rows.replace(b"<" + prefix, b"<").replace(b"</" + prefix, b"</") if prefix else rows

    def survey(self, sheet: str) -> Survey:
        """Refuses a sheet past the limits before calamine allocates its whole rectangle."""
        survey = Survey()
        styles = b"|".join(self._percent_styles())
        height = width = rows = 0
        for xml in self._chunks(sheet):
            rows += xml.count(b"<row")
            if cells := _FILLED_CELL.findall(xml):
                height = max(height, *map(int, {cell[1] for cell in cells}))
                width = max(width, *(_place(name + b"1")[1] + 1 for name in {cell[0] for cell in cells}))
            if _PLACELESS_CELL.search(xml):
                height = max(height, rows, *map(int, _ROW_NUMBER.findall(xml)))
                width = max(width, *(row.count(b"<c") for row in xml.split(b"<row")[1:]))
            check_extent(height, width, sheet)
            if styles:
                percent = rb'<c r="(\w+)"[^>]*? s="(?:%s)"[^>]*(?<!/)>' % styles
                survey.percentages += map(_place, re.findall(percent, xml))
            if b"<f" in xml:
                survey.uncalculated += map(_place, _UNCALCULATED.findall(xml))
        return survey


def _place(reference: bytes) -> tuple[int, int]:
    place: tuple[int, int] = xl_cell_to_rowcol(reference.decode())
    return place
