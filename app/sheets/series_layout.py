"""Finds a table of readings in a file: wide, with a column for each sensor, or long, with a row for each."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from app.sheets.columns import SheetPlan, plan_columns
from app.sheets.errors import refusal
from app.sheets.grid import Book, Grid, refuse_spaces
from app.sheets.headers import OBSERVED_AT
from app.sheets.layout import HeaderSearch, Layout
from app.terms.definition import Definition, Feature, Target
from app.terms.messages import say


class KnownSensor(NamedTuple):
    """A sensor that the face knows."""

    name: str
    feature: Feature
    point: str | None = None


class Found(NamedTuple):
    grid: Grid
    layout: Layout
    plan: SheetPlan
    is_long: bool


def _column(name: str, spellings: str, **more: Any) -> Feature:
    return Feature.model_construct(name=name, aliases=spellings.split("|"), optional=True, **more)


_LONG = [
    _column(
        "sensor",
        "传感器|传感器名称|传感器编号|测点|测点名称|测点编号|测点编码|测点号|点号"
        "|sensor name|sensor id|point|tag",
        type="category",
    ),
    _column("factor", "因素", type="category"),
    _column("value", "数值|值|读数|监测值|测量值|测点值|实时值|实测值|reading"),
    _column("status", "状态|测点状态|数据状态|传感器状态|state", type="category"),
    _column("unit", "单位|units", type="category"),
]
_LONG_NAMES = {"", OBSERVED_AT.name, *(one.name for one in _LONG)}


def status_column(sensor: str) -> str:
    return f"{sensor} status"


def _wide(sources: Sequence[KnownSensor]) -> list[Feature]:
    """A name that two factors share would not say which a column holds."""
    by_name: dict[str, KnownSensor | None] = {}
    for source in sources:
        by_name[source.name] = None if source.name in by_name else source
    columns = []
    for name, feature, point in filter(None, by_name.values()):
        titled = [text for title in feature.titles for text in (f"{name} {title}", f"{title} {name}")]
        own = {"name": name, "title": None, "title_zh": None, "optional": True}
        columns.append(feature.model_copy(update=own | {"aliases": [*titled, *filter(None, [point])]}))
        if status_column(name) not in by_name:
            status = {"name": status_column(name), "aliases": [f"{name}状态"], "type": "category"}
            columns.append(_LONG[3].model_copy(update=status))
    return columns


def _search(columns: list[Feature], mapping: Mapping[str, str]) -> HeaderSearch:
    no_target = Target.model_construct(name="", type="number")
    definition = Definition.model_construct(id="readings", features=columns, target=no_target)
    return HeaderSearch(definition, False, (), mapping)


def find_table(
    book: Book, sheet: str | None, sources: Sequence[KnownSensor], mapping: Mapping[str, str]
) -> Found:
    mapping = {key: OBSERVED_AT.name if name == "time" else name for key, name in mapping.items()}
    wide, names = _wide(sources), {source.name for source in sources}
    searches = [(_search(_LONG, mapping), True)] if set(mapping.values()) <= _LONG_NAMES else []
    if not searches or not set(mapping.values()) & {one.name for one in _LONG} - names:
        searches.append((_search(wide, mapping), False))
    found, last = [], None
    for last in book.grids(sheet):
        for search, is_long in searches:
            layout = search.best(last)
            if layout and (layout.names >= {"sensor", "value"} if is_long else layout.names & names):
                found.append((search, last, layout, is_long))
                break
    if len(found) > 1:
        sheets = ", ".join(str(grid.sheet) for _, grid, _, _ in found)
        raise refusal(say("reading_file.several_sheets", sheets=sheets))
    if not found:
        if last:
            refuse_spaces(last)
        raise refusal(say("reading_file.no_table", sensors=", ".join(sorted(names)[:20]) or "—"))
    search, grid, layout, is_long = found[0]
    plan = plan_columns(search, grid, layout)
    if not any(column.field is OBSERVED_AT for column in plan.columns):
        raise refusal(say("reading_file.no_time"), grid.sheet, layout.top + 1)
    return Found(grid, layout, plan, is_long)
