"""Keeps text in a CSV from becoming a formula, in a way that the reader can undo."""

import re

_RISKY = re.compile(r"'*[\s=+\-@＝＋－＠]")
_NUMBER = re.compile(r" *[+-]?(\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)? *")


def escape(text: str) -> str:
    return "'" + text if _RISKY.match(text) and not _NUMBER.fullmatch(text) else text


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and _RISKY.match(text) else text
