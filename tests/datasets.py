"""The real tables, which are not part of the project: tests find them through SEAMWATCH_DATASETS."""

import os
from pathlib import Path

import pytest


def dataset(name):
    folder = os.environ.get("SEAMWATCH_DATASETS")
    if not folder:
        pytest.skip("SEAMWATCH_DATASETS does not name the folder of real tables")
    return Path(folder) / name
