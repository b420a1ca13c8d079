"""Tells the new rows of a ledger from those that an earlier upload already brought."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from app.access.scope import Scope
from app.modelling.samples.admission import NewSample
from app.modelling.samples.stores import outcome_of, stored_in
from app.modelling.samples.tables import imports, samples
from app.platform.database import Row


@dataclass(slots=True)
class Stored:
    id: int
    live: bool
    import_id: int | None
    sample: NewSample


@dataclass
class Growth:
    new: list[NewSample]
    known: int
    changed: list[tuple[NewSample, Stored]]


def _content(sample: NewSample) -> Hashable:
    # A workbook keeps times to the second at best.
    moment = sample.observed_at and round(sample.observed_at)
    return frozenset(sample.features.items()), sample.outcome, moment, sample.external_id


def _cells(sample: NewSample) -> dict[str, Any]:
    moment = sample.observed_at and round(sample.observed_at)
    return {**sample.features, "outcome": sample.outcome, "observed_at": moment}


def differences(now: NewSample, before: NewSample) -> list[dict[str, Any]]:
    new, old = _cells(now), _cells(before)
    return [
        {"field": name, "stored": old.get(name), "file": new.get(name)}
        for name in new | old
        if new.get(name) != old.get(name)
    ]


def read_stored(connection: sa.Connection, model: Row, mine: str) -> list[Stored]:
    """Samples retired one by one count too, or the next upload would bring them back. Undone ones do not."""
    undone = sa.select(imports.c.id).where(imports.c.model_key == model.key, imports.c.undone_at.is_not(None))
    wanted = ("id", "retired_at", "import_id", "features", "level", "value")
    places = ("observed_at", "external_id", "sheet_row", "serial")
    query = sa.select(*samples.c[wanted + places]).where(
        stored_in(model, Scope(mine)), samples.c.import_id.is_(None) | samples.c.import_id.not_in(undone)
    )
    return [
        Stored(row[0], row[1] is None, row[2], NewSample(row[3], outcome_of(row), *row[6:]))
        for row in connection.execute(query.order_by(samples.c.id))
    ]


def compare(in_file: Sequence[NewSample], stored: Sequence[Stored]) -> Growth:
    """Equal rows are matched one for one, so a ledger that really repeats a case keeps each of them."""
    unmatched: defaultdict[Hashable, list[Stored]] = defaultdict(list)
    for one in sorted(stored, key=lambda one: one.live):  # the live ones are matched first
        unmatched[_content(one.sample)].append(one)
    unknown, matched = [], Counter[int | None]()
    # Rows with one external id are one case.
    for sample in {sample.external_id or place: sample for place, sample in enumerate(in_file)}.values():
        if equal := unmatched.get(_content(sample)):
            matched[equal.pop().import_id] += 1
        else:
            unknown.append(sample)

    # An earlier upload was of this ledger if half of its rows are here, or if a smaller one follows that.
    sizes = Counter(one.import_id for one in stored if one.import_id)
    same_ledger = [upload for upload, size in sizes.items() if matched[upload] >= size / 2]
    first = min(same_ledger, default=None)
    missing = [
        one
        for rest in unmatched.values()
        for one in rest
        if one.live and one.import_id and first and one.import_id >= first
    ]
    by_external_id = {one.sample.external_id: one for one in stored if one.live and one.sample.external_id}
    by_place = {
        one.sample.serial or one.sample.sheet_row: one for one in missing if not one.sample.external_id
    }

    growth = Growth([], len(in_file) - len(unknown), [])
    for sample in unknown:
        if sample.external_id:
            before = by_external_id.get(sample.external_id)
        elif before := by_place.pop(sample.serial or sample.sheet_row, None):
            # The same place alone proves little: another case may have taken it.
            before = (
                before if len(differences(sample, before.sample)) <= (len(sample.features) + 1) / 2 else None
            )
        if before is None:
            growth.new.append(sample)
        else:
            growth.changed.append((sample, before))
    return growth
