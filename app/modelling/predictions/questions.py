"""What is asked of a model, and the refusal of one that cannot answer yet."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from app.access.callers import Caller
from app.modelling.training.registry import Choice, ServedModel
from app.rules.checks import run_checks, skipped_checks, with_checks
from app.rules.colours import highest
from app.rules.limits import NO_FACE, Limits
from app.terms.definition import Factors
from app.terms.errors import Problem
from app.terms.messages import say


class Question(NamedTuple):
    choice: Choice
    rows: Sequence[Factors]
    """Validated, so that one caller's bad input cannot fail another's."""
    caller: str
    mine: str
    face: str | None = None
    limits: Limits = NO_FACE


def question(
    caller: Caller,
    served: ServedModel,
    choice: Choice | None,
    rows: Sequence[Factors],
    numbers: Sequence[int] | None = None,
) -> Question:
    """`numbers` are how the caller knows several rows."""
    if choice is None:
        raise _not_trained(served, rows, numbers)
    return Question(choice, rows, caller.name, caller.scope.home(served.mine))


def not_trained(served: ServedModel, extra: Mapping[str, Any]) -> Problem:
    message = say("error.model_not_trained", model=served.definition.id, why=served.not_trained)
    return Problem(409, "model_not_trained", message, extra)


def _not_trained(served: ServedModel, rows: Sequence[Factors], numbers: Sequence[int] | None) -> Problem:
    """The rules need no model, so the refusal still carries their verdict."""
    checked = [run_checks(row) for row in rows]
    checks: Sequence[Mapping[str, object]] = checked[0]
    if numbers is not None:
        checks = [{**check, "row": row} for row, each in zip(numbers, checked, strict=True) for check in each]
    warning = highest(with_checks("unassessed", each) for each in checked)
    skipped = {"skipped": skipped_checks(rows[0], checked[0])} if numbers is None else {}
    return not_trained(served, {"checks": checks, **skipped, "warning": warning, "alarm": True})
