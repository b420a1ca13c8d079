"""Which ledger a file belongs to, and how the two differ. A ledger is the samples that bear its name."""

from collections import Counter
from dataclasses import dataclass
from itertools import count

from app.modelling.samples.cases import Case
from app.modelling.samples.matching import Matching, Pairs


@dataclass(frozen=True)
class Comparison:
    ledger: str
    is_new: bool
    resembles: list[str]
    """Other ledgers that the file mostly overlaps."""
    added: list[Case]
    changed: Pairs
    gone: list[Case]
    retired: int
    """Rows whose samples were retired by hand, and stay so."""


def _overlapped(in_file: list[Case], stored: list[Case]) -> list[str]:
    """The ledgers that have half of their rows in the file, or most of the file's. The closest is first."""
    if not stored:
        return []
    by_content = {(row.values, row.moment): row for row in in_file}
    by_values = {row.values: row for row in in_file}
    by_id = {row.external_id: row for row in in_file if row.external_id}
    shared, sizes = Counter[str](), Counter(one.ledger for one in stored)
    rows: dict[str, set[Case]] = {name: set() for name in sizes if name}
    for one in stored:
        keyed = by_id.get(one.external_id or "")
        row = keyed or by_content.get((one.values, one.moment)) or by_values.get(one.values)
        if one.ledger and row and row.differences(one) <= (row.leeway if keyed else 0):
            shared[one.ledger] += 1
            rows[one.ledger].add(row)
    closest = sorted(shared, key=lambda name: (-shared[name], sizes[name]))
    return [name for name in closest if 2 * shared[name] >= sizes[name] or 2 * len(rows[name]) > len(in_file)]


def _unused_name(wanted: str, stored: list[Case]) -> str:
    taken = {one.ledger for one in stored}
    names = (wanted if number == 1 else f"{wanted} ({number})" for number in count(1))
    return next(name for name in names if name not in taken)


def compare(in_file: list[Case], stored: list[Case], named: str | None, default_name: str) -> Comparison:
    overlapped = _overlapped(in_file, stored)
    ledger = named or (overlapped[0] if overlapped else _unused_name(default_name, stored))
    own = [one for one in stored if one.ledger == ledger]
    # The file may repeat samples that were posted, or be an export of several ledgers.
    repeatable = {None} if named else {None, *overlapped}
    rest = (one for one in stored if one.ledger != ledger)
    others = [one for one in rest if one.ledger in repeatable or (one.live and one.external_id)]
    matching = Matching(in_file)
    known = matching.identical(own + others)
    pairs = matching.same_id(one for one in own + others if one.live)
    pairs |= matching.alike(own, 0)
    for most in sorted({1, in_file[0].leeway} if in_file[0].leeway else []):
        pairs |= matching.alike((one for one in own if one.live), most)
    return Comparison(
        ledger,
        is_new=not own,
        resembles=[name for name in overlapped if name != ledger],
        added=matching.left,
        changed={row: pairs[row] for row in in_file if row in pairs and pairs[row].live},
        gone=[one for one in own if one.live and one not in matching.taken],
        retired=sum(not one.live for one in [*known.values(), *pairs.values()]),
    )
