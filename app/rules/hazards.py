"""A verdict for each hazard, so that a rule which passes for one never speaks for another."""

from collections.abc import Mapping, Sequence
from typing import get_args

from app.rules import reasons
from app.rules.checks import Check, SkippedCheck, rule_factors
from app.rules.colours import Colour, highest
from app.rules.factors import CHECK_FACTORS
from app.rules.limits import EMISSIONS, RULES
from app.rules.opinions import Adviser
from app.rules.reasons import Reason, TracedReason
from app.rules.values import Factor
from app.terms.definition import Hazard

# A face that has one of these is watched for its hazard. The others only qualify a measurement.
_LEADS: dict[str, Hazard] = {
    name: rule.hazard
    for rule in RULES.values()
    for name in (*rule.needs, *(set(rule.refined_by) & set(EMISSIONS)))
    if name not in ("firmness", "emission_unevenness")
}


def watched(factors: Mapping[str, Factor], advisers: Mapping[str, Adviser]) -> list[Hazard]:
    found = {_LEADS.get(name) for name in factors}
    found |= {one.definition.hazard for one in advisers.values() if one.definition}
    return [hazard for hazard in get_args(Hazard) if hazard in found]


def bears_on(reason: Reason, advisers: Mapping[str, Adviser]) -> set[str | None]:
    code, subject = reason["code"], reason["subject"] or ""
    definitions = {name: one.definition for name, one in advisers.items() if one.definition}
    if code == "check_exceeded":
        return {RULES[subject].hazard}
    if code == "check_skipped":
        return {subject}
    if code.startswith("model_"):
        return {definitions[subject].hazard} if subject in definitions else set()
    readers = (one for one in definitions.values() if subject in (feature.name for feature in one.features))
    return {RULES[rule].hazard for rule in RULES if subject in rule_factors(rule)} | {
        one.hazard for one in readers
    }


def unvouched(
    hazard: Hazard,
    factors: Mapping[str, Factor],
    advisers: Mapping[str, Adviser],
    checks: Sequence[Check],
    skipped: Sequence[SkippedCheck],
) -> TracedReason | None:
    """A reason, if no check or model speaks for the hazard, or a measurement of it has gone unjudged."""
    if any(one.vouches and one.definition and one.definition.hazard == hazard for one in advisers.values()):
        return None
    read = {
        name for one in checks if RULES[one["rule"]].hazard == hazard for name in rule_factors(one["rule"])
    }
    unread = {name for name in factors if _LEADS.get(name) == hazard and name not in read}
    if read and all(CHECK_FACTORS[name].type == "flag" for name in unread):
        return None
    own = [one for one in skipped if RULES[one["rule"]].hazard == hazard]
    nearest = next((one for one in own if unread & set(rule_factors(one["rule"]))), own[0])
    return reasons.check_skipped(hazard, [CHECK_FACTORS[name] for name in nearest["needs"]])


def verdicts(
    hazards: Sequence[Hazard], found: Sequence[Reason], advisers: Mapping[str, Adviser]
) -> dict[Hazard, Colour]:
    colours = [(reason["warning"], bears_on(reason, advisers)) for reason in found]
    return {hazard: highest(colour for colour, about in colours if hazard in about) for hazard in hazards}
