from benchmarks.tables import load
from tests.datasets import dataset


def real_table(name):
    """Skips the test where the real tables are absent."""
    dataset(f"{name}.csv")
    table = load(name)
    return table.X, table.y
