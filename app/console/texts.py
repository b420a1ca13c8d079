"""The console's words. In the TOML files, each is a pair: English, then Chinese."""

import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

LANGUAGES = ("en", "zh")


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, list[str]]]:
    for name, entry in table.items():
        if isinstance(entry, dict):
            yield from _flat(entry, f"{prefix}{name}.")
        else:
            yield prefix + name, entry


def pairs() -> Iterator[tuple[str, list[str]]]:
    for file in sorted(Path(__file__).with_name("words").glob("*.toml")):
        yield from _flat(tomllib.loads(file.read_text("utf-8")))


@cache
def texts(language: str) -> dict[str, str]:
    """By dotted name."""
    return {name: pair[LANGUAGES.index(language)] for name, pair in pairs()}
