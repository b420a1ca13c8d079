"""A planned face's emission and air by the split-source method, with the trained model's answer beside it."""

from app.access.callers import Caller
from app.modelling.planning.checking import checked
from app.modelling.planning.schemas import Agreement, EmissionTerm, ModelComparison, PlannedEmission
from app.modelling.predictions.line import Line
from app.modelling.predictions.questions import question
from app.modelling.training.registry import Registry
from app.rules import split_source
from app.rules.colours import highest
from app.rules.factors import CHECK_FACTORS
from app.rules.limits import Limits
from app.rules.split_source import MINUTES_A_DAY, Plan, Sources
from app.terms.definition import Factors
from app.terms.errors import invalid
from app.terms.messages import Message, say

MODEL = "gas-emission"
_UNITS = {"q1": "m³/t", "q2": "m³/t", "v": "m/min", "q0": "m³/(m²·min)", "q3": "m³/min", "q4": "m³/min"}


def plan_emission(registry: Registry, line: Line, caller: Caller, plan: Plan) -> PlannedEmission:
    if errors := list(split_source.impossibilities(plan)):
        raise invalid(errors)
    found = split_source.sources(plan)
    figures: Factors = {name: value for name, value in plan.items() if isinstance(value, float)}
    figures["daily_output"] = found.daily_output
    verdict = checked(figures | {"gas_emission": found.emission}, plan["kind"])
    model = _beside(registry, line, caller, Limits(plan["kind"]), figures, found)
    warning = highest(
        [verdict["warning"], model["prediction"]["warning"] if "prediction" in model else "none"]
    )
    planned: PlannedEmission = {
        "terms": {symbol: _term(symbol, value) for symbol, value in found.terms.items()},
        "gas_emission": found.emission,
        "relative_emission": found.emission * MINUTES_A_DAY / found.daily_output,
        "daily_output": found.daily_output,
        "required_air": split_source.required_air(plan, found.emission),
        "checks": verdict["checks"],
        "skipped": verdict["skipped"],
        "warning": warning,
        "alarm": warning != "none",
        "model": model,
    }
    if "air_supply" in plan and plan["kind"] == "coal_face":
        planned["greatest_output"] = split_source.greatest_output(plan, plan["air_supply"])
    if "air_supply" in plan and plan["kind"] == "heading":
        advance = planned["greatest_advance"] = split_source.greatest_advance(plan, plan["air_supply"])
        planned["greatest_output"] = advance * split_source.tonnes_a_metre(plan)
    return planned


def _term(symbol: str, value: float) -> EmissionTerm:
    name, _, number = symbol.partition("_")
    title = say("emission_term.neighbour", number=number) if number else say(f"emission_term.{name}")
    return {"value": value, "unit": _UNITS.get(name), "title": title.en, "title_zh": title.zh}


def _beside(
    registry: Registry, line: Line, caller: Caller, limits: Limits, figures: Factors, found: Sources
) -> ModelComparison:
    served, choice = registry.resolve(caller.scope, MODEL)
    if choice is None:
        return _comparison("not_trained", say("error.model_not_trained", model=MODEL, why=served.not_trained))
    features = {feature.name: feature for feature in served.definition.features}
    if lacking := [one for name, one in features.items() if not one.optional and name not in figures]:
        names = Message(", ".join(one.name for one in lacking), "、".join(one.titles.zh for one in lacking))
        comparison = _comparison("needs_factors", say("comparison.needs_factors", names=names))
        return comparison | {"needs": [one.name for one in lacking]}
    row = {name: value for name, value in figures.items() if name in features or name in CHECK_FACTORS}
    (prediction,) = line.ask(question(caller, served, choice, [row])._replace(limits=limits))
    low, high = prediction["interval"]
    side = "model_higher" if found.emission < low else "model_lower" if found.emission > high else "agrees"
    message = say(f"comparison.{side}", emission=found.emission, low=low, high=high)
    return _comparison("agrees" if side == "agrees" else "disagrees", message) | {"prediction": prediction}


def _comparison(status: Agreement, message: Message) -> ModelComparison:
    return {"status": status, "message": message.en, "message_zh": message.zh}
