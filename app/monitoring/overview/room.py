"""Keeps an overview small, however many things there are and however long their names."""

from collections.abc import Iterable
from typing import TypeVar

from pydantic_core import to_json

Item = TypeVar("Item")


def fitting(items: Iterable[Item], kilobytes: int) -> list[Item]:
    """As many as fit in so much JSON, from the front. The first always does."""
    kept, room = list[Item](), 1000 * kilobytes
    for item in items:
        room -= len(to_json(item)) + 1
        if kept and room < 0:
            break
        kept.append(item)
    return kept
