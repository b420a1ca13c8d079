"""What the statute says of a face's evidence. A last valid value proves a rule exceeded however old it is."""

from collections.abc import Collection, Iterator
from functools import partial
from itertools import takewhile

from app.rules import reasons
from app.rules.checks import run_checks
from app.rules.colours import RANK
from app.rules.evidence import Sensors, each_sensor, is_down
from app.rules.factors import CHECK_FACTORS
from app.rules.limits import ANY_EMISSION, RULES
from app.rules.reasons import SensorId, TracedReason, cause_of, identity
from app.rules.sensor_checks import sensor_reasons
from app.rules.setup import FaceSetup
from app.rules.values import worst_known
from app.terms.definition import Factors


def exceeded_checks(sensors: Sensors, setup: FaceSetup, at: float) -> list[TracedReason]:
    known, found = worst_known(sensors, setup), []
    for check in run_checks(known, setup.limits):
        if check["warning"] != "none":
            behind, held = _sensors_behind(check["rule"], known, sensors, setup, at)
            reason = reasons.exceeded(check, behind)
            found.append(reasons.held(reason) if held else reason)
    return found + sensor_reasons(sensors, setup, at)


def _sensors_behind(
    rule: str, known: Factors, sensors: Sensors, setup: FaceSetup, at: float
) -> tuple[list[SensorId], bool]:
    """Those whose own value would exceed the rule, and whether a factor's worst is only a dead sensor's."""
    behind, held, needs = [], False, RULES[rule].needs
    for factor in dict.fromkeys(needs + (ANY_EMISSION if ANY_EMISSION[0] in needs else ())):
        own = {name: last for name, last in sensors.get(factor, {}).items() if last["value"] is not None}
        values = sorted(
            {last["value"] or 0.0 for last in own.values()}, reverse=CHECK_FACTORS[factor].danger != "low"
        )
        exceeding = set(takewhile(partial(_exceeds, rule, known, setup, factor), values))
        behind += [(factor, name) for name, last in own.items() if last["value"] in exceeding]
        worst = [
            name for name, last in own.items() if last["value"] == known[factor] != setup.surveyed.get(factor)
        ]
        held = held or (bool(worst) and all(is_down(setup, (factor, name), own[name], at) for name in worst))
    return behind, held


def _exceeds(rule: str, known: Factors, setup: FaceSetup, factor: str, value: float) -> bool:
    return any(
        one["rule"] == rule and one["exceeded"] for one in run_checks(known | {factor: value}, setup.limits)
    )


def _over_range(sensors: Sensors, setup: FaceSetup, at: float) -> Iterator[TracedReason]:
    for factor, own in sensors.items():
        names = [name for name, last in own.items() if last["over_range"]]
        if names and factor in setup.features:
            reason = reasons.over_range(setup.features[factor], names)
            all_down = all(is_down(setup, (factor, name), own[name], at) for name in names)
            yield reasons.held(reason) if all_down else reason


def statutory_reasons(sensors: Sensors, setup: FaceSetup, at: float) -> list[TracedReason]:
    found = {
        identity(one): one for one in (*exceeded_checks(sensors, setup, at), *_over_range(sensors, setup, at))
    }
    for factor, own in sensors.items():
        for name, last in own.items():
            if "alarmed" in last and factor in setup.features:
                alarm = reasons.system_alarm(setup.features[factor], name)
                down = is_down(setup, (factor, name), last, at)
                found.setdefault(identity(alarm), reasons.held(alarm) if down else alarm)
            for hold in last["holds"]:
                found.setdefault(identity(hold), hold)
    return [*found.values(), *setup.round_warnings]


def keep_holds(sensors: Sensors, setup: FaceSetup, at: float, dying: Collection[SensorId] = ()) -> None:
    """Call it before the evidence or the setup changes: what a dead sensor showed must outlast that."""
    down = {
        sensor: last
        for sensor, last in each_sensor(sensors)
        if last["value"] is not None and (sensor in dying or is_down(setup, sensor, last, at))
    }
    for reason in exceeded_checks(sensors, setup, at) if down else ():
        if RANK[reason["warning"]] >= RANK["yellow"]:
            for sensor in down.keys() & reason["sensors"]:
                holds = down[sensor]["holds"]
                if cause_of(reason) not in map(cause_of, holds):
                    holds.append(reasons.held(reason) | {"sensors": [sensor]})
