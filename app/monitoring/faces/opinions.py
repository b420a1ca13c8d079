"""What each of a face's models says of its factors."""

from collections.abc import Mapping

from app.learning.encoding import encode_features
from app.modelling.predictions.schemas import Prediction
from app.modelling.training.registry import Choice, ServedModel
from app.monitoring.faces.sensors import Factor
from app.rules.colours import Colour, model_colour
from app.rules.factors import CHECK_FACTORS
from app.terms.definition import Factors

NEAR = 2.0
"""An answer is near a colour that it would have if its odds were this many times higher."""


def row_for(served: ServedModel, choice: Choice, factors: Mapping[str, Factor]) -> Factors:
    usable = {name: one.value for name, one in factors.items() if one.usable and one.value is not None}
    own = [feature.name for feature in served.definition.features if feature.name in usable]
    # The face was checked against the model, but another may have taken the model's id since.
    row: Factors = served.inputs.rows.validate_python([{name: usable[name] for name in own}])[0]
    for name in own:
        if rivals := factors[name].rivals:
            row = _worst(choice, [row | {name: value} for value in rivals]) or row
    row |= {name: value for name, value in usable.items() if name in CHECK_FACTORS and name not in row}
    return row


def _worst(choice: Choice, rows: list[Factors]) -> Factors | None:
    """Where a factor has no known dangerous side, the model says which sensor's value is the worse."""
    estimates = choice.version.predictor.predict(
        encode_features(choice.version.definition, rows), choice.method
    )
    danger = estimates.value if estimates.hazard is None else estimates.hazard
    if danger is None:
        return None
    # A likely hazard outranks a strange value, which outranks an unlikely hazard.
    likely = (estimates.hazard is not None) & (danger > 0.5)
    return rows[max(range(len(rows)), key=lambda at: (likely[at], estimates.strange[at], danger[at]))]


def near_colour(one: Prediction) -> Colour:
    if (hazard := one.get("hazard")) is None:
        return "none"
    raised = NEAR * hazard / (NEAR * hazard + 1 - hazard)
    shares = list(one["probabilities"].values())
    worst = len(shares) > 2 and NEAR * shares[-1] >= max(shares)
    return model_colour(raised, raised >= (one["threshold"] or 0), False, worst)
