"""Which ledger a file belongs to, and how the two differ. A row's place means nothing."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter, ne

from app.terms.definition import Value


@dataclass(slots=True, eq=False)
class Case:
    number: int
    """A sample's id, or a row's number."""
    values: tuple[Value | None, ...]
    """The features in the definition's order, then the outcome."""
    moment: int | None
    """Whole seconds: a workbook keeps times no better."""
    external_id: str | None
    ledger: str | None = None
    live: bool = True


Key = Callable[[Case], object]
IDENTICAL: Key = attrgetter("values", "moment", "external_id")
SAME_ID: Key = lambda case: (case.live and case.external_id) or case  # noqa: E731
SAME_VALUES: Key = attrgetter("values")


def _all_but(at: int) -> Key:
    return lambda case: (case.values[:at], case.values[at + 1 :], case.moment, case.live)


def _clash(one: object, other: object) -> bool:
    """A date or an id that only one side has tells no cases apart."""
    return None not in (one, other) and one != other


def pair(rows: list[Case], stored: list[Case], *keys: Key) -> dict[Case, Case]:
    """Pairs rows and samples that share a key, one for one and key by key. They leave their lists."""
    pairs: dict[Case, Case] = {}
    for key in keys:
        index = defaultdict(list)
        for sample in reversed(stored if rows else []):
            index[key(sample)].append(sample)
        for row in rows if index else []:
            if (equal := index.get(key(row))) and not _clash(row.external_id, equal[-1].external_id):
                pairs[row] = equal.pop()
        taken = {*pairs, *pairs.values()}
        rows[:], stored[:] = ([one for one in side if one not in taken] for side in (rows, stored))
    return pairs


def _overlapped(in_file: list[Case], stored: list[Case], named: str) -> list[str]:
    """The ledgers that have most of their rows in the file, or half of the file's. A row counts only once."""
    values, sizes = {row.values for row in in_file}, Counter(one.ledger for one in stored if one.live)
    shared = Counter(one.ledger for one in stored if one.values in values)
    stored = sorted(stored, key=lambda one: (one.ledger != named, -shared[one.ledger], sizes[one.ledger]))
    held = Counter(
        one.ledger
        for row, one in pair([*in_file], stored, IDENTICAL, SAME_ID, SAME_VALUES).items()
        if sum(map(ne, row.values, one.values)) <= 1 and not _clash(row.moment, one.moment)
    )
    return [name for name, n in held.most_common() if name and 2 * n >= min(sizes[name] + 1, len(in_file))]


class Comparison:
    def __init__(self, rows: list[Case], stored: list[Case], named: str, new_name: str, agreed: bool) -> None:
        overlapped = _overlapped(rows, stored, named)
        self.ledger = named or next(iter(overlapped), new_name)
        self.resembles = [name for name in overlapped if name != self.ledger]
        # Only the engineer's word makes a ledger take rows that are another's.
        self.ledgers = [self.ledger] if named and agreed else [self.ledger, *self.resembles]
        self.is_new = all(one.ledger != self.ledger for one in stored)
        self.added, own = [*rows], [one for one in stored if one.ledger in self.ledgers]
        # A row may also repeat a posted sample, and an external id names one case in the whole mine.
        rest = [one for one in stored if one.ledger not in self.ledgers]
        rest = [one for one in rest if not one.ledger or (one.live and one.external_id)]
        known = pair(self.added, own, IDENTICAL) | pair(self.added, rest, IDENTICAL)
        pairs = pair(self.added, own, SAME_ID) | pair(self.added, rest, SAME_ID)
        if agreed or overlapped:  # else it is another month, whose rows are only like the ledger's
            pairs |= pair(self.added, own, SAME_VALUES, *map(_all_but, range(len(rows[0].values))))
        self.changed = {row: pairs[row] for row in rows if row in pairs and pairs[row].live}
        self.gone = [one for one in own if one.live]
        self.retired_by_hand = sum(not one.live for one in [*known.values(), *pairs.values()])
