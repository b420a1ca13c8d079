"""A face's warning, as a function of its evidence, its setup and the time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from operator import itemgetter

from typing_extensions import TypedDict

from app.rules import hazards, reasons
from app.rules.checks import Check, SkippedCheck, run_checks, skipped_checks
from app.rules.colours import RANK, Colour
from app.rules.evidence import Sensors
from app.rules.exceedances import exceeded_checks, over_range_reasons, with_holds
from app.rules.limits import EMISSIONS, RULES
from app.rules.opinions import Adviser, advice, near_colour, trouble_of
from app.rules.reasons import ReasonCode, TracedReason, badness, cause_of
from app.rules.setup import FaceSetup
from app.rules.values import Factor, fresh_values, worst_known
from app.terms.definition import Factors, Hazard
from app.terms.errors import FieldError
from app.terms.messages import Message, say

REFUSAL_NOTICE_SECONDS = 3600
_GAPS: dict[str, ReasonCode] = {
    "stale": "factor_stale",
    "faulty": "factor_faulty",
    "missing": "factor_missing",
}
_OWN_RULES = {"gas_pressure": "gas_pressure", "gas_content": "gas_content"} | dict.fromkeys(
    EMISSIONS, "face_emission"
)


class Refusal(TypedDict):
    """The readings that a face has refused lately, and the last of them."""

    time: float
    count: int
    about: str
    error: FieldError


@dataclass
class Evidence:
    sensors: Sensors
    said: dict[str, list[TracedReason]]
    """Each model's warnings when it last answered."""
    refusal: Refusal | None = None


@dataclass(frozen=True)
class Assessment:
    reasons: list[TracedReason]
    """Highest colour first."""
    notices: list[TracedReason]
    hazards: dict[Hazard, Colour]
    checks: list[Check]
    skipped: Sequence[SkippedCheck]
    factor_limits: dict[str, float]
    """The value at which each factor's own check is exceeded, the others being as they are."""
    said: dict[str, list[TracedReason]]
    near: dict[str, Colour]
    """By cause, the colour that each answering model is not well clear of."""

    @property
    def warning(self) -> Colour:
        return self.reasons[0]["warning"] if self.reasons else "none"


def assess(
    evidence: Evidence,
    setup: FaceSetup,
    factors: Mapping[str, Factor],
    advisers: Mapping[str, Adviser],
    at: float,
) -> Assessment:
    """`factors` are the evidence's current values, and `advisers` what the models make of them."""
    sensors, values = evidence.sensors, fresh_values(factors)
    exceeded = exceeded_checks(sensors, setup, at)
    predicted = [check for adviser in advisers.values() for check in adviser.predicted_checks]
    checks = _worst_of_each_rule(
        [*run_checks(values, setup.limits), *predicted, *(one for one, _ in exceeded)]
    )
    skipped = skipped_checks(values, checks)
    said = {name: advice(name, one, evidence.said.get(name, [])) for name, one in advisers.items()}
    warnings = [reason for _, reason in exceeded if reason["warning"] != "none"]
    warnings = with_advice(with_holds([*warnings, *over_range_reasons(sensors, setup, at)], sensors), said)
    orange_check = any(one["code"] == "check_exceeded" and one["warning"] == "orange" for one in warnings)

    def beside_checks(colour: Colour) -> Colour:
        return "red" if orange_check and RANK[colour] >= RANK["yellow"] else colour

    found = [
        one | {"warning": beside_checks(one["warning"])} if one["code"] == "model_warning" else one
        for one in warnings
    ]
    watched = hazards.watched(factors, advisers)
    found += _gaps(setup, factors, advisers, watched, checks, skipped)
    return Assessment(
        reasons=sorted(found, key=lambda reason: -RANK[reason["warning"]]),
        notices=list(_notices(evidence, setup, factors, checks, at)),
        hazards=hazards.verdicts(watched, found, advisers),
        checks=checks,
        skipped=skipped,
        factor_limits=_factor_limits(worst_known(sensors, setup), setup, checks),
        said=said,
        near={
            f"model:{name}": beside_checks(near_colour(one.opinion))
            for name, one in advisers.items()
            if one.opinion
        },
    )


def _worst_of_each_rule(checks: Iterable[Check]) -> list[Check]:
    worst = {check["rule"]: check for check in sorted(checks, key=itemgetter("exceeded", "value"))}
    return [worst[rule] for rule in RULES if rule in worst]


def with_advice(
    measured: Iterable[TracedReason], said: Mapping[str, list[TracedReason]]
) -> list[TracedReason]:
    """Where a predicted emission and a measured one exceed the same rule, the worse is the reason."""
    by_cause = {cause_of(reason): reason for reason in measured}
    for reason in (reason for own in said.values() for reason in own):
        cause = cause_of(reason)
        by_cause[cause] = max(by_cause.get(cause, reason), reason, key=badness)
    return list(by_cause.values())


def _gaps(
    setup: FaceSetup,
    factors: Mapping[str, Factor],
    advisers: Mapping[str, Adviser],
    watched: Sequence[Hazard],
    checks: Sequence[Check],
    skipped: Sequence[SkippedCheck],
) -> list[TracedReason]:
    """All that leaves the face, or one of its hazards, unassessed."""
    gaps = [
        reasons.gap(_GAPS[one.state], setup.features[name]) for name, one in factors.items() if not one.usable
    ]
    gaps += [reason for name, adviser in advisers.items() for reason in trouble_of(name, adviser)]
    explained = {hazard for gap in gaps for hazard in hazards.bears_on(gap, advisers)}
    for hazard in watched:
        if hazard not in explained and (gap := hazards.unvouched(hazard, factors, advisers, checks, skipped)):
            gaps.append(gap)
    if not (gaps or checks or any(adviser.vouches for adviser in advisers.values())):
        gaps.append(reasons.gap("nothing_to_assess"))
    return gaps


def _notices(
    evidence: Evidence, setup: FaceSetup, factors: Mapping[str, Factor], checks: Sequence[Check], at: float
) -> Iterator[TracedReason]:
    for name, factor in factors.items():
        if factor.usable and factor.down:
            yield reasons.sensor_down(setup.features[name], factor.down)
    for check in checks:
        if check["exceeded"] and check["warning"] == "none":
            yield reasons.notice("mine_graded", check["rule"], value=check["value"], limit=check["limit"])
    for rule in setup.limits.unapproved():
        figures = {"own": setup.limits.own[rule], "statutory": setup.limits.statutory(rule)}
        yield reasons.notice("limit_unapproved", rule, rule=say(f"rule.{rule}"), **figures)
    if (refusal := evidence.refusal) and at < refusal["time"] + REFUSAL_NOTICE_SECONDS:
        why = Message(refusal["error"]["message"], refusal["error"]["message_zh"])
        yield reasons.notice(
            "readings_refused", None, count=refusal["count"], about=refusal["about"], why=why
        )


def _factor_limits(known: Factors, setup: FaceSetup, shown: Sequence[Check]) -> dict[str, float]:
    checks = {check["rule"]: check for check in (*run_checks(known, setup.limits), *shown)}
    limits = {factor: checks[rule]["limit"] for factor, rule in _OWN_RULES.items() if rule in checks}
    pressure, thickness = known.get("aquifer_pressure"), known.get("aquiclude_thickness")
    if isinstance(pressure, float) and isinstance(thickness, float) and "inrush_coefficient" in checks:
        ratio = checks["inrush_coefficient"]["limit"] or inf
        limits |= {"aquifer_pressure": ratio * thickness, "aquiclude_thickness": pressure / ratio}
    if "required_air" in checks:
        limits["air_supply"] = checks["required_air"]["value"]
    return {name: round(limit, 9) for name, limit in limits.items() if name in known and limit is not None}
