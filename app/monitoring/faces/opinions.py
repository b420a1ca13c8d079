"""Asks a face's models about its factors."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import ValidationError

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


class Asked(NamedTuple):
    question: Question
    sources: dict[str, Source]

    @property
    def row(self) -> Factors:
        return self.question.rows[0]


class Counsel:
    """It never raises, so that readings are stored and checked whatever a model or the record does."""

    def __init__(self, line: Line) -> None:
        self._line = line
        self._rest_until = 0.0

    def prepare(
        self, face: Row, vocabulary: Vocabulary, factors: Mapping[str, Factor], limits: Limits, caller: str
    ) -> tuple[dict[str, Adviser], dict[str, Asked]]:
        """Each model as it stands with no answer, and the questions for those that can give one."""
        advisers: dict[str, Adviser] = {}
        asked: dict[str, Asked] = {}
        for name, served in vocabulary.models.items():
            if served is None:
                advisers[name] = Adviser(None, trouble="model_missing")
            elif (choice := served.choose()) is None:
                advisers[name] = Adviser(served.definition, trouble="model_untrained")
            elif not all(one.optional or factors[one.name].usable for one in served.definition.features):
                advisers[name] = Adviser(served.definition)
            else:
                try:
                    row, sources = _row_for(served, choice, factors)
                    asked[name] = Asked(Question(choice, [row], caller, face.mine, face.id, limits), sources)
                    advisers[name] = Adviser(served.definition, trouble="model_unrecorded")
                except ValidationError:
                    advisers[name] = Adviser(served.definition, trouble="model_failed")
                except Exception:
                    log.exception("The model %s cannot read the face %s", name, face.id)
                    advisers[name] = Adviser(served.definition, trouble="model_failed")
        return advisers, asked

    def foresee(self, asked: Mapping[str, Asked], state: Mapping[str, Any]) -> dict[str, Prediction]:
        """A model whose features are as they were says what it said."""
        foreseen = {}
        for name, one in asked.items():
            before, row = state["rows"].get(name), one.row
            if before is not None and all(before.get(feature) == row[feature] for feature in one.sources):
                foreseen[name] = state["assessments"][name]
            else:
                with suppress(Exception):  # `record` will fail too, and say why
                    foreseen[name] = self._line.foresee(one.question)[0]
        return foreseen

    def record(self, asked: Mapping[str, Asked]) -> dict[str, Prediction]:
        if (started := time.monotonic()) < self._rest_until:
            return {}
        try:
            return {one["model"]: one for one in self._line.ask(*(one.question for one in asked.values()))}
        except Exception as error:
            log.error("A face's models cannot answer: %s", error, exc_info=not isinstance(error, Problem))
            self._rest_until = time.monotonic() + REST_FACTOR * (time.monotonic() - started)
            return {}


def answered(
    advisers: Mapping[str, Adviser], asked: Mapping[str, Asked], predictions: Mapping[str, Prediction]
) -> dict[str, Adviser]:
    return dict(advisers) | {
        name: Adviser(advisers[name].definition, _opinion(one, asked[name].sources))
        for name, one in predictions.items()
    }


def _opinion(one: Prediction, sources: dict[str, Source]) -> Opinion:
    shares, top = (
        list(one.get("probabilities", {}).values()),
        one["interval"][1] if "interval" in one else None,
    )
    return Opinion(
        one["model_warning"], one.get("label"), shares, one.get("hazard"), one.get("threshold"), top, sources
    )


def _row_for(
    served: ServedModel, choice: Choice, factors: Mapping[str, Factor]
) -> tuple[Factors, dict[str, Source]]:
    """A dead sensor's last value counts, so that a calm one beside it clears nothing."""
    own = [
        one.name for one in served.definition.features if one.name in factors and factors[one.name].suspects
    ]
    sources = {name: factors[name].suspects[0] for name in own}
    # A value can be possible, and yet outside this model's bounds.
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
