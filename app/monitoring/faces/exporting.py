"""A face's readings as a table that imports again unchanged."""

from functools import lru_cache
from heapq import merge

from app.access.scope import Scope
from app.monitoring.faces import history
from app.monitoring.faces.watch import find
from app.monitoring.history import queries, rows, store
from app.monitoring.history.series import STATUSES, readings_of
from app.platform.database import Database
from app.platform.paging import Span
from app.sheets.cells import write_id
from app.sheets.errors import MAX_BYTES, MAX_ROWS
from app.sheets.files import Presentation
from app.sheets.series import MAX_TEXT_ROWS
from app.sheets.writer import write_table
from app.terms.errors import Problem
from app.terms.messages import say
from app.terms.times import moment_at

_COLUMNS = ("time", "sensor", "factor", "value", "status")


def wanted_readings(
    database: Database, scope: Scope, face_id: str, span: Span, factor: str | None, sensor: str | None
) -> tuple[rows.Excerpt, int]:
    """Which they are, and how many."""
    with rows.snapshot(database) as connection:
        wanted = history.excerpt(find(connection, scope, face_id).key, span, factor, sensor)
        return wanted, queries.count(connection, wanted, rows.unsealed(connection, wanted))


def limit_export(count: int, output: Presentation) -> None:
    """To what an import takes."""
    if count > (limit := MAX_TEXT_ROWS if output.format == "csv" else MAX_ROWS):
        raise Problem(422, "too_many_rows", say("error.too_many_rows", count=count, limit=limit))


def export(database: Database, wanted: rows.Excerpt, output: Presentation) -> bytes:
    """A row for each reading, oldest first. Times are text, as a workbook would round them."""
    with rows.snapshot(database) as connection:
        found = store.load(connection, wanted)
    written = lru_cache(1)(lambda time: moment_at(time, output.zone).isoformat(" "))
    names = {name: write_id(name) for _, name in found}
    words = {one: say(f"reading_status.{one}").to(output.language) for one in STATUSES}
    table = (
        (written(time), names[name], factor, value, words[status])
        for time, factor, name, value, status in merge(*(readings_of(*one) for one in found.items()))
    )
    headers = [say(f"reading_header.{name}").to(output.language) for name in _COLUMNS]
    file = write_table(headers, table, output.format)
    if len(file) > MAX_BYTES:
        count = sum(map(len, found.values()))
        limit = round(0.9 * count * MAX_BYTES / len(file) / 1000) * 1000
        raise Problem(422, "too_many_rows", say("error.too_many_rows", count=count, limit=limit))
    return file
