"""The factors that the statutory checks read."""

import tomllib
from importlib.resources import files

from app.terms.definition import Feature, Target
from app.terms.messages import Message, say
from app.terms.units import ratio

CHECK_FACTORS: dict[str, Feature] = {
    entry["name"]: Feature(**entry, optional=True)
    for entry in tomllib.loads(files("app.rules").joinpath("factors.toml").read_text("utf-8"))["features"]
}


def misreading(column: Feature | Target) -> Message | None:
    """Why the checks would misread a mine's own column that bears the name of one of their factors."""
    factor = CHECK_FACTORS.get(column.name)
    if factor is None:
        return None
    if column.type not in ("number", factor.type):
        return say("invalid_definition.factor_type", name=column.name, meant=factor.type, given=column.type)
    if column.unit and ratio(column.unit, factor.unit or "1") != 1:
        name = "invalid_definition.factor_unit" if factor.unit else "invalid_definition.factor_no_unit"
        return say(name, name=column.name, meant=factor.unit, given=column.unit)
    return None
