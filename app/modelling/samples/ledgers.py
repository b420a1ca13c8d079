"""Which ledger a file belongs to, and how the two differ. A ledger is the samples that bear its name."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from app.modelling.samples.cases import Case
from app.modelling.samples.matching import Matching, Pairs


@dataclass(frozen=True)
class Comparison:
    ledgers: list[str]
    """Those that the file stands for. New rows go to the first."""
    is_new: bool
    resembles: list[str]
    added: list[Case]
    changed: Pairs
    gone: list[Case]
    retired: int
    """Rows whose samples were retired by hand, and stay so."""


def _overlapped(in_file: list[Case], stored: list[Case], named: str | None) -> list[str]:
    """The ledgers that have most of their rows in the file, or half of the file's. A row counts only once."""
    by_content = {(row.values, row.moment): row for row in in_file}
    by_values = {row.values: row for row in in_file}
    by_id = {row.external_id: row for row in in_file if row.external_id}
    shared: defaultdict[str, Counter[object]] = defaultdict(Counter)
    exact = Counter(one.ledger for one in stored if (one.values, one.moment) in by_content)
    for one in stored:
        keyed = by_id.get(one.external_id or "")
        row = keyed or by_content.get((one.values, one.moment)) or by_values.get(one.values)
        if one.ledger and row and row.differences(one) <= (row.leeway if keyed else 0):
            shared[one.ledger][row.values] += 1
    left = Counter[object](row.values for row in in_file)
    sizes = Counter(one.ledger for one in stored if one.live)
    found = []
    for name in sorted(shared, key=lambda n: (n != named, -(shared[n] & left).total(), sizes[n], -exact[n])):
        common = shared[name] & left
        if 2 * common.total() >= min(sizes[name] + 1, len(in_file)):
            found.append(name)
            left.subtract(common)
    return found


def compare(in_file: list[Case], stored: list[Case], named: str | None, new_name: str) -> Comparison:
    overlapped = _overlapped(in_file, stored, named) if stored else []
    ledgers = [named] if named else overlapped or [new_name]
    own = [one for one in stored if one.ledger in ledgers]
    # A row may also repeat a posted sample, and an external id names one case in the whole mine.
    rest = (one for one in stored if one.ledger not in ledgers)
    reached = own + [one for one in rest if not one.ledger or (one.live and one.external_id)]
    matching, leeway = Matching(in_file), in_file[0].leeway
    known = matching.identical(reached)
    pairs = matching.same_id(one for one in reached if one.live) | matching.alike(own, 0)
    for most in sorted({min(1, leeway), leeway}):
        pairs |= matching.alike((one for one in own if one.live), most)
    return Comparison(
        ledgers,
        is_new=not own,
        resembles=[name for name in overlapped if name != ledgers[0]],
        added=matching.left,
        changed={row: pairs[row] for row in in_file if row in pairs and pairs[row].live},
        gone=[one for one in own if one.live and one not in matching.taken],
        retired=sum(not one.live for one in [*known.values(), *pairs.values()]),
    )
