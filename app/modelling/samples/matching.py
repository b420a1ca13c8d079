"""Pairs a file's rows with stored samples, by external id or by content. A row's place means nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from app.modelling.samples.cases import Case

Pairs = dict[Case, Case]
"""From a row to its sample."""

# So that values which many samples share do not make the search quadratic.
_MOST_TRIED = 10


class Matching:
    """Each step pairs some of the rows that are left, one for one. Take the surest steps first."""

    def __init__(self, rows: Iterable[Case]) -> None:
        self.left = list(rows)
        self.taken: set[Case] = set()

    def identical(self, stored: Iterable[Case]) -> Pairs:
        return self._pair(stored, lambda case: [(case.values, case.moment, case.external_id)])

    def same_id(self, stored: Iterable[Case]) -> Pairs:
        return self._pair((one for one in stored if one.external_id), lambda case: [case.external_id])

    def alike(self, stored: Iterable[Case], most: int) -> Pairs:
        """With at most so many differences. Cut into one part more than that, two such cases share a part."""
        parts = range(most + 1)
        return self._pair(stored, lambda case: [(at, case.values[at :: most + 1]) for at in parts], most)

    def _pair(
        self, stored: Iterable[Case], keys: Callable[[Case], list[object]], most: int | None = None
    ) -> Pairs:
        index: defaultdict[object, list[Case]] = defaultdict(list)
        for sample in reversed([one for one in stored if one not in self.taken] if self.left else []):
            for key in keys(sample):
                index[key].append(sample)
        pairs: Pairs = {}
        for row in self.left if index else []:
            tried: list[Case] = []
            for sharing in filter(None, map(index.get, keys(row))):
                while sharing and sharing[-1] in self.taken:
                    sharing.pop()
                tried += sharing[: -_MOST_TRIED - 1 : -1]
            fitting = (
                one
                for one in tried
                if one not in self.taken and (most is None or row.differences(one) <= most)
            )
            if found := next(fitting, None):
                pairs[row] = found
                self.taken.add(found)
        self.left = [row for row in self.left if row not in pairs]
        return pairs
