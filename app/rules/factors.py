"""The factors that the statutory checks read."""

import tomllib
from importlib.resources import files

from app.terms.definition import Feature, Target
from app.terms.messages import Message, say
from app.terms.units import ratio


def _read(name: str) -> dict[str, Feature]:
    entries = tomllib.loads(files("app.rules").joinpath(name).read_text("utf-8"))["features"]
    return {entry["name"]: Feature(**entry, optional=True) for entry in entries}


CHECK_FACTORS = _read("factors.toml")
SENSED_FACTORS = _read("sensed.toml")
INDEX_FACTORS = _read("indices.toml")
STATUTORY_SENSED = {
    name: SENSED_FACTORS[name] for name in ("methane", "air_speed", "carbon_monoxide", "air_reversed")
}


def misreading(column: Feature | Target) -> Message | None:
    """Why the checks would misread a mine's own column that bears the name of one of their factors."""
    factor = CHECK_FACTORS.get(column.name) or STATUTORY_SENSED.get(column.name)
    if factor is None:
        return None
    if column.type not in ("number", factor.type):
        return say("invalid_definition.factor_type", name=column.name, meant=factor.type, given=column.type)
    if column.unit and ratio(column.unit, factor.unit or "1") != 1:
        name = "invalid_definition.factor_unit" if factor.unit else "invalid_definition.factor_no_unit"
        return say(name, name=column.name, meant=factor.unit, given=column.unit)
    return None
