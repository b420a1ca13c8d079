"""Assesses a face: from its factors, through the checks and its models, to the reasons for its colour."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from math import inf
from typing import Any

from app.modelling.predictions.schemas import Prediction
from app.modelling.training.registry import Choice
from app.monitoring.faces import opinions
from app.monitoring.faces.batches import Reading, possible
from app.monitoring.faces.sensors import Factor, Sensors, current, state_of, typed
from app.monitoring.faces.vocabulary import Vocabulary, described
from app.platform.logs import log
from app.rules import reasons
from app.rules.checks import Check, rule_factors, run_checks, skipped_checks
from app.rules.colours import RANK, Colour, highest
from app.rules.limits import Limits
from app.rules.reasons import ReasonCode, TracedReason, cause_of
from app.terms.definition import Factors

_OWN_RULES = {
    "gas_pressure": "gas_pressure",
    "gas_content": "gas_content",
    "gas_emission": "face_emission",
    "absolute_emission": "face_emission",
}
_GAPS: dict[str, ReasonCode] = {
    "stale": "factor_stale",
    "faulty": "factor_faulty",
    "missing": "factor_missing",
}


@dataclass
class Assessment:
    vocabulary: Vocabulary
    setup: dict[str, Any]
    sensors: Sensors
    fresh_from: float
    before: list[TracedReason]
    """The reasons of the assessment before."""
    ask: Callable[[dict[Choice, Factors]], list[Prediction]]

    asked: dict[str, tuple[Choice, Factors, Prediction]] = field(default_factory=dict)
    near: dict[str, Colour] = field(default_factory=dict)
    """By cause, the colour that each answering model is not well clear of."""

    def __post_init__(self) -> None:
        features, surveyed = self.vocabulary.features, self.setup["factors"]
        self.factors = current(features, surveyed, self.sensors, self.fresh_from)
        self.factors |= {
            name: Factor("missing") for name in self.vocabulary.required if name not in self.factors
        }
        self.last_known = {name: one.value for name, one in self.factors.items() if one.value is not None}
        self.values = {name: value for name, value in self.last_known.items() if self.factors[name].usable}
        gaps = [
            reasons.gap(_GAPS[one.state], features[name])
            for name, one in self.factors.items()
            if not one.usable
        ]
        gaps += self._ask_models()
        self.checks: dict[str, Check] = {}
        exceeded = self._holding("check_exceeded", self._check())
        if not (gaps or self.checks or self.asked):
            gaps.append(reasons.gap("nothing_to_assess"))
        found = [*exceeded, *self._model_reasons(exceeded), *self._holding("over_range", self._over_range())]
        self.reasons = sorted(found + gaps, key=lambda reason: -RANK[reason["warning"]])
        self.warning = highest(reason["warning"] for reason in self.reasons)

    def _ask_models(self) -> Iterator[TracedReason]:
        """Yields what is wrong with those that cannot answer."""
        rows: dict[Choice, Factors] = {}
        for name, served in self.vocabulary.models.items():
            if served is None:
                yield reasons.gap("model_missing", name)
            elif (choice := served.choose()) is None:
                yield reasons.gap("model_untrained", name)
            elif all(one.optional or one.name in self.values for one in served.definition.features):
                try:
                    rows[choice] = opinions.row_for(served, choice, self.factors)
                except Exception:  # whatever a model does, the readings are stored and the checks are run
                    log.exception("The model %s cannot assess a face", name)
                    yield reasons.gap("model_failed", name)
        for (choice, row), prediction in zip(rows.items(), self.ask(rows), strict=True):
            self.asked[choice.model] = choice, row, prediction

    def _suppliers(self, names: Iterable[str]) -> list[tuple[str, str]]:
        known = {name: self.factors[name] for name in names if name in self.factors}
        return [
            (name, sensor)
            for name, one in known.items()
            for sensor in one.rivals.values() or [one.sensor]
            if sensor
        ]

    def _check(self) -> list[TracedReason]:
        found: dict[str, TracedReason] = {}
        measured = run_checks(self.values, Limits("coal_face", self.setup["limits"]))
        predicted = [(check, name) for name, (*_, one) in self.asked.items() for check in one["checks"]]
        for check, model in [*((check, None) for check in measured), *predicted]:
            rule, known = check["rule"], self.checks.get(check["rule"])
            if known is None or (check["exceeded"], check["value"]) > (known["exceeded"], known["value"]):
                self.checks[rule] = check
                if check["exceeded"]:
                    read = [*rule_factors(rule), *(self._features_of(model) if model else ())]
                    found[rule] = reasons.exceeded(check, model=model, sensors=self._suppliers(read))
        # A value that is no longer fresh can prove a rule exceeded, though never passed.
        for check in run_checks(self.last_known, Limits("coal_face", self.setup["limits"])):
            if check["exceeded"] and (rule := check["rule"]) not in found:
                self.checks[rule] = check
                found[rule] = reasons.held(
                    reasons.exceeded(check, sensors=self._suppliers(rule_factors(rule)))
                )
        return list(found.values())

    def _features_of(self, model: str) -> list[str]:
        return [feature.name for feature in self.asked[model][0].version.definition.features]

    def _model_reasons(self, exceeded: list[TracedReason]) -> list[TracedReason]:
        orange = [reason for reason in exceeded if reason["warning"] == "orange"]

        def beside_checks(colour: Colour) -> Colour:
            return "red" if orange and RANK[colour] >= RANK["yellow"] else colour

        found = []
        for name, (choice, _, one) in self.asked.items():
            definition = choice.version.definition
            self.near[f"model:{name}"] = beside_checks(opinions.near_colour(one))
            if one["model_warning"] != "none":
                said = one["model_warning"], one.get("label"), one.get("hazard"), one.get("threshold")
                reason = reasons.model_warning(definition, *said)
                reason["sensors"] = self._suppliers(self._features_of(name))
                found.append(reason | {"warning": beside_checks(reason["warning"])})
        return [
            one | {"warning": beside_checks(one["warning"])} for one in self._holding("model_warning", found)
        ]

    def _over_range(self) -> Iterator[TracedReason]:
        for name, one in self.factors.items():
            if one.over_range:
                reason = reasons.over_range(self.vocabulary.features[name], one.over_range)
                yield reasons.held(reason) if set(one.over_range) <= set(one.down) else reason

    def _holding(self, code: str, found: Iterable[TracedReason]) -> list[TracedReason]:
        """A colour never falls because what showed it can no longer be seen."""
        by_cause = {cause_of(reason): reason for reason in found}
        for old in self.before:
            new = by_cause.get(cause := cause_of(old))
            falls = old["code"] == code and (new is None or RANK[new["warning"]] < RANK[old["warning"]])
            if falls and self._blind(old):
                by_cause[cause] = reasons.held(old)
        return list(by_cause.values())

    def _blind(self, reason: TracedReason) -> bool:
        if model := reason["model"]:
            if model not in self.vocabulary.models:
                return False
            if model not in self.asked:
                return True
        return RANK[reason["warning"]] >= RANK["yellow"] and any(
            state_of(last, self.fresh_from) != "ok"
            for factor, name in reason["sensors"]
            if (last := self.sensors.get(factor, {}).get(name))
        )

    def passing(self, replaced: Iterable[Reading]) -> list[TracedReason]:
        """What readings that were replaced on arrival would have raised, had each come by itself."""
        found, peaks = [], dict[str, list[float]]()
        for _, factor, sensor, value, status in replaced:
            feature = self.vocabulary.features[factor]
            if status == "over_range":
                found.append(reasons.over_range(feature, [sensor]))
            if value is not None and (
                status == "ok" or (status == "over_range" and possible(feature, value))
            ):
                peaks.setdefault(factor, []).append(value)
        for factor, values in peaks.items():
            feature = self.vocabulary.features[factor]
            peak = typed(feature, min(values) if feature.danger == "low" else max(values))
            checks = run_checks(self.last_known | {factor: peak}, Limits("coal_face", self.setup["limits"]))
            found += [reasons.exceeded(check) for check in checks if check["exceeded"]]
        standing = set(map(cause_of, self.reasons))
        by_cause = {cause: one for one in found if (cause := cause_of(one)) not in standing}
        return list(map(reasons.passed, by_cause.values()))

    def factor_limits(self) -> dict[str, float]:
        """The value at which each factor's own check is exceeded, the others being as they are."""
        checks = {
            check["rule"]: check
            for check in run_checks(self.last_known, Limits("coal_face", self.setup["limits"]))
        }
        checks |= self.checks
        limits = {
            factor: checks[rule]["limit"] or 0.0 for factor, rule in _OWN_RULES.items() if rule in checks
        }
        pressure, thickness = map(self.last_known.get, ("aquifer_pressure", "aquiclude_thickness"))
        if isinstance(pressure, float) and isinstance(thickness, float):
            ratio = checks["inrush_coefficient"]["limit"] or inf
            limits |= {"aquifer_pressure": ratio * thickness, "aquiclude_thickness": pressure / ratio}
        if "required_air" in checks:
            limits["air_supply"] = checks["required_air"]["value"]
        return {name: round(limit, 9) for name, limit in limits.items() if name in self.factors}

    def state(self, limits: dict[str, float]) -> dict[str, Any]:
        """What `GET /faces/{id}` shows of it."""
        features = self.vocabulary.features
        return {
            "warning": self.warning,
            "reasons": self.reasons,
            "notices": [
                reasons.sensor_down(features[name], one.down)
                for name, one in self.factors.items()
                if one.usable and one.down
            ],
            "current": {
                name: described(features[name])
                | {"state": one.state, "value": one.value, "sensor": one.sensor, "time": one.time}
                | {"limit": limits.get(name)}
                for name, one in self.factors.items()
            },
            "assessments": {name: one for name, (*_, one) in self.asked.items()},
            "checks": list(self.checks.values()),
            "skipped": [one for one in skipped_checks(self.values, []) if one["rule"] not in self.checks],
        }
