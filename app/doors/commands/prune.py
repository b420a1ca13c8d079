"""`seamwatch prune`"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated

import typer

from app.doors.commands.common import DataDir, load_settings, open_runtime, operator, progress


def prune(
    keep_days: Annotated[int, typer.Option(min=1, max=36500, help="Readings older than this are deleted.")],
    assessments: Annotated[
        bool,
        typer.Option("--assessments", help="Also delete the faces' old assessments and predictions."),
    ] = False,
    predictions: Annotated[
        bool, typer.Option("--predictions", help="Also delete the old predictions that callers asked for.")
    ] = False,
    data_dir: DataDir = None,
) -> None:
    """Delete old readings. The service may be running; alerts and changes are always kept."""
    from app.access import audit
    from app.monitoring.faces.pruning import prune_assessments, prune_predictions, prune_readings

    database = open_runtime(load_settings(data_dir)).database
    before = time.time() - keep_days * 86400
    with database.write() as connection:
        audit.record(
            connection,
            operator(),
            "history.pruned",
            "faces",
            mine=None,
            keep_days=keep_days,
            assessments=assessments,
            predictions=predictions,
        )
    kinds: dict[str, Callable[..., Iterator[int]]] = {"readings": prune_readings}
    if assessments:
        kinds |= {"assessments": prune_assessments, "predictions": partial(prune_predictions, of_faces=True)}
    if predictions:
        kinds["callers' predictions"] = partial(prune_predictions, of_faces=False)
    for kind, delete in kinds.items():
        total = 0
        with progress(f"Deleting old {kind}") as show:
            for deleted in delete(database, before):
                total += deleted
                show(f"Deleted {total:,} {kind}")
        typer.echo(f"Deleted {total:,} {kind}.")
    database.close()
