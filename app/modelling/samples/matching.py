"""Pairs a file's rows with stored samples, by external id or by content. A row's place means nothing."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from operator import ne

from app.modelling.samples.cases import Case

Pairs = dict[Case, Case]
"""From a row to its sample."""

# So that a value which many samples share does not make the search quadratic.
_MOST_TRIED = 20


def _clash(one: object, other: object) -> bool:
    """A date or an id that only one side has was added or taken away, and tells no cases apart."""
    return one is not None and other is not None and one != other


def distance(row: Case, sample: Case) -> float:
    """The share of their values that differ. A different date counts as one."""
    if _clash(row.external_id, sample.external_id):
        return 1
    return (sum(map(ne, row.values, sample.values)) + _clash(row.moment, sample.moment)) / len(row.values)


class Matching:
    """Each step pairs some of the rows that are left, one for one. Take the surest steps first."""

    def __init__(self, rows: Iterable[Case]) -> None:
        self.left = list(rows)
        self.taken: set[Case] = set()

    def identical(self, stored: Iterable[Case]) -> Pairs:
        return self._pair(stored, lambda case: [(case.values, case.moment, case.external_id)])

    def same_id(self, stored: Iterable[Case]) -> Pairs:
        return self._pair((one for one in stored if one.external_id), lambda case: [case.external_id])

    def same_values(self, stored: Iterable[Case]) -> Pairs:
        return self._pair(stored, lambda case: [case.values], within=0)

    def corrected(self, stored: Iterable[Case]) -> Pairs:
        """Those that differ in one value, before any that differ in up to a third."""
        stored = list(stored)
        one_value = 1 / max(3, len(stored[0].values)) if stored else 0
        return {
            row: sample
            for within in sorted({one_value, 1 / 3})
            for row, sample in self._pair(stored, lambda case: enumerate(case.values), within).items()
        }

    def _pair(
        self, stored: Iterable[Case], keys: Callable[[Case], Iterable[Hashable]], within: float | None = None
    ) -> Pairs:
        """A row takes a sample that shares a key with it: the first, or the nearest `within` a distance."""
        index: defaultdict[Hashable, list[Case]] = defaultdict(list)
        for sample in reversed([one for one in stored if one not in self.taken] if self.left else []):
            for key in keys(sample):
                index[key].append(sample)
        pairs: Pairs = {}
        for row in self.left if index else []:
            tried: list[Case] = []
            for sharing in sorted(filter(None, map(index.get, keys(row))), key=len):
                while sharing and sharing[-1] in self.taken:
                    sharing.pop()
                tried += sharing[: -1 - _MOST_TRIED + len(tried) : -1]
            if within is not None:
                near = {one: distance(row, one) for one in tried if one not in self.taken}
                tried = sorted((one for one in near if near[one] <= within), key=near.__getitem__)
            if tried:
                pairs[row] = tried[0]
                self.taken.add(tried[0])
        self.left = [row for row in self.left if row not in pairs]
        return pairs
