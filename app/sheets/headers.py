"""Which field a header names, and in which unit."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from app.sheets.cells import fold, is_gap, narrow, unit_of
from app.sheets.errors import Unreadable
from app.terms.definition import Feature, Target
from app.terms.messages import say
from app.terms.units import is_unit, ratio


@dataclass(frozen=True)
class Detail:
    """A bookkeeping column, such as the date or the serial number. It is neither a feature nor the target."""

    name: str
    spellings: tuple[str, ...]


def _detail(name: str, spellings: str) -> Detail:
    return Detail(name, (name, *spellings.split("|")))


OBSERVED_AT = _detail(
    "observed_at",
    "观测时间|观测日期|日期|时间|日期时间|测定日期|测定时间|记录日期|记录时间|发生日期|发生时间|采样日期|采样时间"
    "|突出时间|突出日期|突水时间|突水日期|date|time|datetime|timestamp|observation date|observation time",
)
EXTERNAL_ID = _detail("external_id", "外部编号|外部ID")
SERIAL = _detail(
    "serial", "序号|编号|样本|样本号|样本编号|样本序号|No.|#|id|sample|sample no|sample id|serial no"
)
DETAILS = (OBSERVED_AT, EXTERNAL_ID, SERIAL)

Field = Feature | Target | Detail

_LONGEST = 200
_BRACKETS = re.compile(r"[(\[【]((?:[^()\[\]【】]|\([^()]*\))*)[)\]】]")
_SYMBOL = re.compile(r"[Δ△]?[A-Za-zα-ω]\d{0,2}")
_UNIT_LEAD = re.compile(r"^(?:[\s/,:_-]|in\b|units?\b|单位)+", re.IGNORECASE)
_MULTIPLIER = re.compile(r"10\s*[\^⁰¹²³⁴⁵⁶⁻-]|[×x*]\s*10|\b10+\s*[a-zA-Z]|[万千百]")
_HARMLESS = {"值", "实测", "实测值", "测定值", "数值", "原始", "平均", "选填", "必填", "无量纲"}
_HARMLESS |= {"value", "measured", "optional", "required"}
# These leave the meaning as it is. 残余 (residual) or 预测 (forecast) would not.
_PREFIX = re.compile(r"(现场|井下)?(实测|测定|实际|原始)的?|(measured|actual|observed)[\s_]+", re.IGNORECASE)


@dataclass(frozen=True)
class Heading:
    field: Field
    remarks: tuple[str, ...] = ()
    """What the header says besides the name. One of them may be a unit."""
    implied: tuple[str, ...] = ()
    """Possible units that count only if they fit: from a group header, or inside the name itself."""


def remarks_in(text: str) -> tuple[str, ...]:
    """Split the text after a name into remarks: "P/(m3·t-1)" gives "P" and "m3·t-1"."""
    text = _UNIT_LEAD.sub("", text).strip()
    if is_unit(text) and not re.match(r"[(\[]|[HLMd]\W", text):
        return (text,)
    rest = _BRACKETS.sub(" ", text).strip(" /,:*")
    symbol, slash, unit = rest.partition("/")
    outside = [symbol, unit] if slash and _SYMBOL.fullmatch(symbol.strip()) and not is_unit(rest) else [rest]
    inside = [piece for group in _BRACKETS.findall(text) for piece in re.split("[,;]", group)]
    return tuple(remark for piece in outside + inside if (remark := _UNIT_LEAD.sub("", piece).strip()))


def split_unit(header: str) -> tuple[str, str | None]:
    """Split a header into its name and the unit that it ends with, if it ends with a known one."""
    text = narrow(header)[:_LONGEST]
    for mark in re.finditer(r"(?<=.)[(\[【/,]|(?<=[\s\u4e00-\u9fff])(?=[A-Za-z%°])", text):
        name, tail = text[: mark.start()].strip(), text[mark.start() :]
        for unit in remarks_in(tail) if mark[0] else [tail]:
            if is_unit(unit) and not _only_looks_like_unit(name, mark[0], unit):
                return name, unit
    return text, None


def _only_looks_like_unit(name: str, mark: str, unit: str) -> bool:
    if unit in ("H", "L", "D", "S", "G"):  # symbols, as in 埋深(H)
        return True
    if not mark:  # after a space, as in "rate min" or "hole d"
        return unit == "min" or (len(unit) == 1 and unit not in "m%°")
    # Half of a ratio such as w/h, or of an unknown unit such as the kWh/t in "power kWh/t".
    halved = re.fullmatch(r"[A-Za-z]|.*[\s\u4e00-\u9fff][A-Za-z]{1,3}\d?", name)
    return mark == "/" and halved is not None and unit.lower() in ("s", "min", "h", "d", "t", "l", "g")


def trailing_units(header: str) -> tuple[str, ...]:
    """Every ending of a header that is a unit, longest first: also the kpa of "p_kpa" and "压力kPa"."""
    text = narrow(header)[-_LONGEST:]
    starts = [mark.end() for mark in re.finditer(r"^|[\s_/,(\[]|[^\x00-\x7f](?=[A-Za-z%])", text)]
    return tuple(filter(is_unit, (text[start:].replace("_", "/").rstrip(")]") for start in starts)))


def _scale(unit: str, wanted: str) -> Fraction | None:
    """The 1 of "T(1)" numbers a sensor. Taken for a fraction, it would make 0.6% into 60."""
    return None if unit == "1" != wanted else ratio(unit, wanted)


class HeaderMatcher:
    """Finds the field that a header names.

    If spellings clash, an earlier group of fields wins. Within a group, names win over aliases, and aliases
    over titles.
    """

    def __init__(self, *groups: Sequence[Field], also: Iterable[tuple[str, Field]] = ()) -> None:
        self._exact: dict[str, Field | None] = {}
        self._folded: dict[str, Field | None] = {}
        for group in groups:
            columns = [field for field in group if not isinstance(field, Detail)]
            self._learn((field.name, field) for field in group)
            self._learn((s, field) for field in group if isinstance(field, Detail) for s in field.spellings)
            self._learn((alias, column) for column in columns for alias in column.aliases)
            self._learn((title, c) for c in columns for title in (c.title, c.title_zh) if title)
        self._learn(also)

    def _learn(self, spellings: Iterable[tuple[str, Field]]) -> None:
        """Add spellings. One that two fields share is ambiguous, and matches neither."""
        exact: dict[str, Field | None] = {}
        folded: dict[str, Field | None] = {}
        for spelling, field in spellings:
            for table, key in ((exact, spelling), (folded, fold(spelling) or spelling)):
                table[key] = field if table.get(key, field) is field else None
        self._exact = {key: f for key, f in exact.items() if fold(key) not in self._folded} | self._exact
        self._folded = folded | self._folded

    def named(self, text: str) -> Field | None:
        return self._exact.get(text) or self._folded.get(fold(text))

    def read(self, header: str) -> Heading | None:
        heading = self._read(header)
        if heading is None and (prefix := _PREFIX.match(header)):
            heading = self._read(header[prefix.end() :])
            return None if heading and isinstance(heading.field, Detail) else heading
        return heading

    def _read(self, header: str) -> Heading | None:
        if field := self.named(header):
            return Heading(field, implied=tuple(filter(None, [split_unit(header)[1]])))
        text = narrow(header)
        if len(text) > _LONGEST:
            return None
        for end in range(len(text) - 1, 0, -1):
            if re.fullmatch(r"[A-Za-z0-9]{2}|[\s_].", text[end - 1 : end + 1]):
                continue
            if (field := self.named(text[:end])) and (heading := self._with_tail(field, text[end:])):
                return heading
        return None

    def _with_tail(self, field: Field, tail: str) -> Heading | None:
        """Accept a name that is followed only by remarks or a unit.

        Other words change its meaning: 瓦斯压力测点 is where the pressure is measured, not the pressure.
        """
        bare = re.split(r"[(\[【/,]", tail)[0].strip(" _*:")
        if bare and (self.named(bare) is field or fold(bare) in _HARMLESS):
            tail, bare = tail.replace(bare, "", 1), ""
        if not bare:
            return Heading(field, remarks_in(tail))
        if isinstance(field, Detail) or field.type != "number":
            return None
        unit = _UNIT_LEAD.sub("", tail).replace("_", "/")
        wanted = unit_of(field)
        if ratio(unit, wanted) if wanted else is_unit(unit) and len(unit) > 1 and unit != "min":
            return Heading(field, (unit,))
        if _SYMBOL.fullmatch(bare) and not tail.startswith("_"):
            return Heading(field, remarks_in(tail.replace(bare, "", 1)))
        return Heading(field, (unit,)) if wanted and is_unit(unit) and unit != "min" else None

    def conversion(self, heading: Heading, header: str, mapped: bool) -> tuple[str | None, Fraction]:
        """The header's unit, and the multiplier that converts it to the field's unit.

        An unknown remark is refused as a possible unit, unless the caller has `mapped` the column.
        """
        field = heading.field
        if isinstance(field, Detail) or field.type != "number":
            return None, Fraction(1)
        wanted = unit_of(field)
        if wanted is None:
            return next(filter(is_unit, heading.remarks), None), Fraction(1)
        daily = re.search("日|daily", header, re.IGNORECASE)
        found: dict[Fraction, str] = {}
        for remark in heading.remarks:
            # 日产量(t) is in tonnes a day.
            if scale := _scale(remark, wanted) or (daily and ratio(f"{remark}/d", wanted)):
                found[scale] = remark
            elif not self._is_harmless(remark, field, wanted, mapped):
                raise Unreadable(say("sheet_column.wrong_unit", unit=remark, wanted=wanted))
        if len(found) > 1:
            raise Unreadable(say("sheet_column.several_units", units=", ".join(found.values())))
        for unit in heading.implied:
            if not found and (scale := _scale(unit, wanted)):
                found[scale] = unit
        return next(((unit, scale) for scale, unit in found.items()), (None, Fraction(1)))

    def _is_harmless(self, remark: str, field: Field, wanted: str, mapped: bool) -> bool:
        if is_gap(remark) or fold(remark) in _HARMLESS or self.named(remark) is field:
            return True
        if is_unit(remark):
            return remark in ("H", "L")  # The usual symbols of depth and length.
        if mapped and not _MULTIPLIER.search(remark):
            return all(ratio(word, wanted) in (None, 1) for word in remark.split())
        return _SYMBOL.fullmatch(remark) is not None
