"""The value that each factor of a face takes from its sensors and its survey."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal, NamedTuple

from app.rules.evidence import LastWord, Sensors, is_down, state_of, worse
from app.rules.factors import CHECK_FACTORS
from app.rules.setup import FaceSetup
from app.terms.definition import Factors, Feature, Value

FactorState = Literal["ok", "surveyed", "over_range", "stale", "faulty", "missing"]


class Source(NamedTuple):
    value: Value
    sensor: str | None = None
    """None for the survey."""
    time: float = 0
    down: bool = False


@dataclass(frozen=True)
class Factor:
    state: FactorState
    shown: Source | None = None
    """The worst fresh value; with none, the worst of the last ones."""
    suspects: Sequence[Source] = ()
    """The worst value, those of dead sensors included. If the dangerous side is not known, both ends."""
    down: Sequence[str] = ()

    @property
    def usable(self) -> bool:
        return self.state in ("ok", "surveyed", "over_range")


def typed(feature: Feature, value: float) -> Value:
    return bool(value) if feature.type == "flag" else value


def current(sensors: Sensors, setup: FaceSetup, at: float) -> dict[str, Factor]:
    """Every factor that has been surveyed or reported, or that a model needs."""
    factors = {}
    for name, feature in setup.features.items():
        if name in sensors:
            factors[name] = _sensed(feature, sensors[name], setup, at)
        elif name in setup.surveyed:
            survey = Source(setup.surveyed[name])
            factors[name] = Factor("surveyed", survey, [survey])
    return factors | {name: Factor("missing") for name in setup.required if name not in factors}


def _sensed(feature: Feature, own: dict[str, LastWord], setup: FaceSetup, at: float) -> Factor:
    fresh_from = setup.fresh_from(at)
    down = [name for name, last in own.items() if is_down(last, fresh_from)]
    dead = set(down)
    known = [
        Source(typed(feature, last["value"]), name, last["measured"], name in dead)
        for name, last in own.items()
        if last["value"] is not None
    ]
    fresh = [source for source in known if not source.down]
    states = {state_of(last, fresh_from) for last in own.values()}
    state: FactorState = "over_range" if any(last["over_range"] for last in own.values()) else "ok"
    if not fresh:  # a survey counts as one more sensor, but never stands in for those that have died
        state = "faulty" if states & {"faulty", "over_range"} else "stale"
    survey = [Source(setup.surveyed[feature.name])] if feature.name in setup.surveyed else []
    if not (everything := fresh + survey + [source for source in known if source.down]):
        return Factor(state, down=down)
    candidates = fresh + survey if fresh else everything
    shown = _worst(feature, candidates)[0] if feature.danger else max(candidates, key=attrgetter("time"))
    return Factor(state, shown, _worst(feature, everything), down)


def _worst(feature: Feature, sources: list[Source]) -> list[Source]:
    """Of equal values, the first."""
    low, high = min(sources, key=attrgetter("value")), max(sources, key=attrgetter("value"))
    if feature.danger:
        return [low if feature.danger == "low" else high]
    return [low] if low is high else [low, high]


def fresh_values(factors: Mapping[str, Factor]) -> Factors:
    return {name: one.shown.value for name, one in factors.items() if one.usable and one.shown}


def worst_known(sensors: Sensors, setup: FaceSetup) -> Factors:
    """The factors of the checks, each at the worst of its survey and its sensors' last valid values."""
    known = {name: value for name, value in setup.surveyed.items() if name in CHECK_FACTORS}
    for name in sensors.keys() & CHECK_FACTORS.keys():
        for last in sensors[name].values():
            if last["value"] is not None:
                worsen(known, name, last["value"])
    return known


def worsen(known: Factors, name: str, value: float) -> None:
    factor, before = CHECK_FACTORS[name], known.get(name, value)
    known[name] = typed(factor, worse(factor, float(before), value))
