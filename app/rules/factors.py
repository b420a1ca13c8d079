"""The factors that the statutory checks read."""

import tomllib
from importlib.resources import files

from app.terms.definition import Feature, Target
from app.terms.units import ratio

CHECK_FACTORS: dict[str, Feature] = {
    entry["name"]: Feature(**entry, optional=True)
    for entry in tomllib.loads(files("app.rules").joinpath("factors.toml").read_text("utf-8"))["features"]
}


def conflict(column: Feature | Target) -> str | None:
    """Why the checks would misread a mine's own column that bears the name of one of their factors."""
    factor = CHECK_FACTORS.get(column.name)
    if factor is None:
        return None
    if column.type not in ("number", factor.type):
        meant, given = f"as a {factor.type}", f"as {column.type!r}"
    elif column.unit and ratio(column.unit, factor.unit or "1") != 1:
        meant, given = f"in {factor.unit}" if factor.unit else "without a unit", f"in {column.unit}"
    else:
        return None
    return f"the statutory checks read {column.name} {meant}, not {given}: match that, or use another name"
