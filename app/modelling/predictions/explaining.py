"""A prediction, with each factor's part in it and the samples that are most like its row."""

import numpy as np

from app.access.callers import Caller
from app.learning.encoding import encode_features
from app.modelling.catalog import rows
from app.modelling.predictions.line import Line
from app.modelling.predictions.questions import Question
from app.modelling.predictions.schemas import Explanation, SimilarSample
from app.modelling.samples.service import by_id, own_ids
from app.platform.database import Database
from app.terms.errors import not_found


def explain(database: Database, line: Line, caller: Caller, question: Question) -> Explanation:
    choice, scope = question.choice, caller.scope
    with database.read() as connection:
        model = rows.find(connection, scope, choice.model)
        readable = own_ids(connection, model, scope) if caller.may_act_as("engineer") else set()
    if model.key != choice.model_key:  # deleted, and another has taken its id
        raise not_found("model", choice.model)
    among = None if readable is None else np.fromiter(readable, np.int64)
    x = encode_features(choice.version.definition, question.rows)[0]
    why = choice.version.predictor.explain(x, choice.method, among)
    with database.read() as connection:
        samples = by_id(connection, model, scope, [id for id, _ in why.similar])
    return {
        **next(line.ask(question)),
        "contributions": why.contributions,
        "baseline": why.baseline,
        "explains": why.explains.en,
        "explains_zh": why.explains.zh,
        "similar_cases": [
            SimilarSample.model_validate(
                samples[id] | {"similarity": similarity, "retired": samples[id]["retired_at"] is not None}
            )
            for id, similarity in why.similar
        ],
    }
