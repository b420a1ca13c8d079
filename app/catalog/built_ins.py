"""The built-in definitions: a TOML file each, read through the same code as a mine's own."""

import tomllib
from functools import cache

from app import bundled
from app.definition import Definition


@cache
def built_ins() -> tuple[Definition, ...]:
    paths = sorted(bundled("models").glob("*.toml"))
    return tuple(Definition.model_validate(tomllib.loads(path.read_text("utf-8"))) for path in paths)
