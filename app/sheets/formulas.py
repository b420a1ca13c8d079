"""Escapes CSV text that Excel would run as a formula, and undoes that on reading."""

import re

_RISKY = re.compile(r"'*[\s=+\-@＝＋－＠]")
_NUMBER = re.compile(r" *[+-]?(\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)? *")


def escape(text: str) -> str:
    return "'" + text if _RISKY.match(text) and not _NUMBER.fullmatch(text) else text


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and _RISKY.match(text) else text
