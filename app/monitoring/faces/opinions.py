"""Asks a face's models about its factors."""

import time
from collections.abc import Mapping

from app.learning.encoding import encode_features
from app.modelling.predictions.line import Line
from app.modelling.predictions.questions import Question
from app.modelling.predictions.schemas import Prediction
from app.modelling.training.registry import Choice, ServedModel
from app.monitoring.faces.vocabulary import Vocabulary
from app.platform.database import Row
from app.platform.logs import log
from app.rules.factors import CHECK_FACTORS
from app.rules.limits import Limits
from app.rules.opinions import Adviser, Opinion
from app.rules.values import Factor, Source
from app.terms.definition import Factors
from app.terms.errors import Problem

REST_FACTOR = 10
"""After the record has kept a face waiting in vain, it is left alone for this many times as long."""


class Counsel:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._rest_until = 0.0

    def ask(
        self, face: Row, vocabulary: Vocabulary, factors: Mapping[str, Factor], limits: Limits, caller: str
    ) -> tuple[dict[str, Adviser], dict[str, Prediction]]:
        """Never raises, so that the readings are stored and checked whatever a model or the record does."""
        advisers: dict[str, Adviser] = {}
        asked: dict[str, tuple[Question, dict[str, Source]]] = {}
        for name, served in vocabulary.models.items():
            if served is None:
                advisers[name] = Adviser(None, trouble="model_missing")
            elif (choice := served.choose()) is None:
                advisers[name] = Adviser(served.definition, trouble="model_untrained")
            elif not all(one.optional or factors[one.name].usable for one in served.definition.features):
                advisers[name] = Adviser(served.definition)
            else:
                advisers[name] = Adviser(served.definition, trouble="model_failed")
                try:
                    row, sources = _row_for(served, choice, factors)
                    asked[name] = Question(choice, [row], caller, face.mine, face.id, limits), sources
                except Exception:
                    log.exception("The model %s cannot read the face %s", name, face.id)
        recorded = self._recorded([question for question, _ in asked.values()])
        for name, (_, sources) in asked.items():
            definition = advisers[name].definition
            if name in recorded:
                advisers[name] = Adviser(definition, _opinion(recorded[name], sources))
            else:
                advisers[name] = Adviser(definition, trouble="model_unrecorded")
        return advisers, recorded

    def _recorded(self, questions: list[Question]) -> dict[str, Prediction]:
        if (started := time.monotonic()) < self._rest_until:
            return {}
        try:
            return {prediction["model"]: prediction for prediction in self._line.ask(*questions)}
        except Exception as error:
            log.error("A face's models cannot answer: %s", error, exc_info=not isinstance(error, Problem))
            self._rest_until = time.monotonic() + REST_FACTOR * (time.monotonic() - started)
            return {}


def _opinion(one: Prediction, sources: dict[str, Source]) -> Opinion:
    shares = list(one.get("probabilities", {}).values())
    return Opinion(
        one["model_warning"],
        one.get("label"),
        shares,
        one.get("hazard"),
        one.get("threshold"),
        one["checks"],
        sources,
    )


def _row_for(
    served: ServedModel, choice: Choice, factors: Mapping[str, Factor]
) -> tuple[Factors, dict[str, Source]]:
    """A dead sensor's last value counts, so that a calm one beside it clears nothing."""
    own = [
        one.name for one in served.definition.features if one.name in factors and factors[one.name].suspects
    ]
    sources = {name: factors[name].suspects[0] for name in own}
    # The face was checked against the model, but another may have taken the model's id since.
    row: Factors = served.inputs.rows.validate_python([{name: one.value for name, one in sources.items()}])[0]
    for name in own:
        if len(suspects := factors[name].suspects) > 1:
            sources[name] = suspects[_worst(choice, [row | {name: one.value} for one in suspects])]
            row[name] = sources[name].value
    for name in factors.keys() & CHECK_FACTORS.keys() - row.keys():
        if factors[name].usable:
            row[name] = factors[name].suspects[0].value
    return row, sources


def _worst(choice: Choice, rows: list[Factors]) -> int:
    """Where a factor has no known dangerous side, the model says which of its values is the worse."""
    estimates = choice.version.predictor.predict(
        encode_features(choice.version.definition, rows), choice.method
    )
    danger = estimates.value if estimates.hazard is None else estimates.hazard
    if danger is None:
        return int(estimates.strange.argmax())
    # A likely hazard outranks a strange value, which outranks an unlikely hazard.
    likely = (estimates.hazard is not None) & (danger > 0.5)
    return max(range(len(rows)), key=lambda at: (likely[at], estimates.strange[at], danger[at]))
