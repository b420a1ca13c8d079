"""Seamwatch: early warning of water inrush and of coal and gas outbursts."""

from pathlib import Path

VERSION = "0.2.0"


def bundled(folder: str) -> Path:
    """`models` or `migrations`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / "bundled" / folder if (package / "bundled").is_dir() else package.parent / folder
