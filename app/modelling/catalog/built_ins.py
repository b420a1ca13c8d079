"""The built-in definitions: a TOML file each, read through the same code as a mine's own."""

import tomllib
from functools import cache

from app import bundled
from app.terms.definition import Definition, Feature


@cache
def built_ins() -> tuple[Definition, ...]:
    paths = sorted(bundled("models").glob("*.toml"))
    return tuple(Definition.model_validate(tomllib.loads(path.read_text("utf-8"))) for path in paths)


@cache
def built_in_factors() -> dict[str, Feature]:
    """By name. Models that share a factor define it alike."""
    return {feature.name: feature for definition in built_ins() for feature in definition.features}
