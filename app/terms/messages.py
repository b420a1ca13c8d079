"""The one catalogue of messages, for the API, files and the console.

In the files of `words/`, each message is a pair: English, then Chinese. Its blanks are `str.format`'s.
"""

import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

Language = Literal["en", "zh"]
LANGUAGES: tuple[Language, ...] = get_args(Language)


class Message(NamedTuple):
    en: str
    zh: str

    def to(self, language: Language) -> str:
        return self.zh if language == "zh" else self.en


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Message]]:
    for name, entry in table.items():
        if isinstance(entry, dict):
            yield from _flat(entry, f"{prefix}{name}.")
        else:
            yield prefix + name, Message(*entry)


def entries() -> Iterator[tuple[str, Message]]:
    for file in sorted(Path(__file__).with_name("words").glob("*.toml")):
        yield from _flat(tomllib.loads(file.read_text("utf-8")))


@cache
def catalogue() -> dict[str, Message]:
    """By dotted name."""
    return dict(entries())


def say(name: str, /, **blanks: object) -> Message:
    """A blank that is itself a message is filled in each language's own words."""
    english, chinese = catalogue()[name]
    return Message(english.format_map(_filled(blanks, "en")), chinese.format_map(_filled(blanks, "zh")))


def _filled(blanks: Mapping[str, object], language: Language) -> dict[str, object]:
    return {name: one.to(language) if isinstance(one, Message) else one for name, one in blanks.items()}


def sentences(*messages: Message) -> Message:
    """One after another. Chinese has no space between sentences."""
    return Message(" ".join(one.en for one in messages), "".join(one.zh for one in messages))
