"""What the statute says of a face's evidence. A last valid value proves a rule exceeded however old it is."""

from collections.abc import Collection, Iterable, Iterator

from app.rules import reasons
from app.rules.checks import Check, run_checks
from app.rules.colours import RANK
from app.rules.evidence import Sensors, each_sensor, is_down
from app.rules.limits import EMISSIONS, RULES
from app.rules.reasons import SensorId, TracedReason, cause_of
from app.rules.setup import FaceSetup
from app.rules.values import worst_known
from app.terms.definition import Factors


def exceeded_checks(sensors: Sensors, setup: FaceSetup, at: float) -> list[tuple[Check, TracedReason]]:
    known, found = worst_known(sensors, setup), []
    for check in run_checks(known, setup.limits):
        if check["exceeded"]:
            behind, held = _sensors_behind(check["rule"], known, sensors, setup, at)
            reason = reasons.exceeded(check, behind)
            found.append((check, reasons.held(reason) if held else reason))
    return found


def _sensors_behind(
    rule: str, known: Factors, sensors: Sensors, setup: FaceSetup, at: float
) -> tuple[list[SensorId], bool]:
    """Those whose own value would exceed the rule, and whether a factor's worst is only a dead sensor's."""
    behind, held, fresh_from = [], False, setup.fresh_from(at)
    needs = RULES[rule].needs
    for factor in dict.fromkeys(needs + (EMISSIONS if EMISSIONS[0] in needs else ())):
        worst_is_down = []
        for name, last in sensors.get(factor, {}).items():
            if last["value"] is None:
                continue
            checks = run_checks(known | {factor: last["value"]}, setup.limits)
            if any(check["rule"] == rule and check["exceeded"] for check in checks):
                behind.append((factor, name))
            if last["value"] == known[factor] != setup.surveyed.get(factor):
                worst_is_down.append(is_down(last, fresh_from))
        held = held or (bool(worst_is_down) and all(worst_is_down))
    return behind, held


def over_range_reasons(sensors: Sensors, setup: FaceSetup, at: float) -> Iterator[TracedReason]:
    for factor, own in sensors.items():
        names = [name for name, last in own.items() if last["over_range"]]
        if names and factor in setup.features:
            reason = reasons.over_range(setup.features[factor], names)
            all_down = all(is_down(own[name], setup.fresh_from(at)) for name in names)
            yield reasons.held(reason) if all_down else reason


def with_holds(found: Iterable[TracedReason], sensors: Sensors) -> list[TracedReason]:
    by_cause = {cause_of(reason): reason for reason in found}
    for _, last in each_sensor(sensors):
        for hold in last["holds"]:
            by_cause.setdefault(cause_of(hold), hold)
    return list(by_cause.values())


def statutory_reasons(sensors: Sensors, setup: FaceSetup, at: float) -> list[TracedReason]:
    found = [reason for _, reason in exceeded_checks(sensors, setup, at) if reason["warning"] != "none"]
    return with_holds([*found, *over_range_reasons(sensors, setup, at)], sensors)


def keep_holds(sensors: Sensors, setup: FaceSetup, at: float, dying: Collection[SensorId] = ()) -> None:
    """Call it before the evidence or the setup changes: what a dead sensor showed must outlast that."""
    down = {
        sensor: last
        for sensor, last in each_sensor(sensors)
        if sensor in dying or is_down(last, setup.fresh_from(at))
    }
    for _, reason in exceeded_checks(sensors, setup, at) if down else ():
        if RANK[reason["warning"]] >= RANK["yellow"]:
            for sensor in down.keys() & reason["sensors"]:
                holds = down[sensor]["holds"]
                if cause_of(reason) not in map(cause_of, holds):
                    holds.append(reasons.held(reason) | {"sensors": [sensor]})
