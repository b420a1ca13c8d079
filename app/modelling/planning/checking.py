"""The statutory checks by themselves, with no model."""

from app.modelling.predictions.schemas import Checks
from app.rules.checks import run_checks, skipped_checks, with_checks
from app.rules.factors import STATUTORY_SENSED
from app.rules.limits import FaceKind, Limits
from app.rules.sensor_checks import unplaced_checks
from app.terms.definition import Factors


def checked(factors: Factors, kind: FaceKind) -> Checks:
    checks = run_checks(factors, Limits(kind))
    if sensed := {name: value for name, value in factors.items() if name in STATUTORY_SENSED}:
        checks += unplaced_checks(sensed, kind)
    warning = with_checks("none" if checks else "unassessed", checks)
    skipped = skipped_checks(factors, checks, kind)
    return {"checks": checks, "skipped": skipped, "warning": warning, "alarm": warning != "none"}
