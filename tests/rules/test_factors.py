import pytest

from app.rules.factors import CHECK_FACTORS, misreading
from app.terms.definition import Feature, Target
from tests.sheets.ledgers import BUILT_IN


def test_factors_that_share_a_name_agree_everywhere():
    seen = dict(CHECK_FACTORS)
    for name, definition in BUILT_IN.items():
        assert definition.id == name
        for feature in definition.features:
            assert seen.setdefault(feature.name, feature).model_dump(
                exclude={"optional"}
            ) == feature.model_dump(exclude={"optional"})
    shared = {"type", "unit", "min", "max", "title", "title_zh"}
    target = BUILT_IN["gas-emission"].target
    assert target.model_dump(include=shared) == CHECK_FACTORS[target.name].model_dump(include=shared)


def test_every_built_in_column_is_described():
    for column in [*CHECK_FACTORS.values(), *(c for d in BUILT_IN.values() for c in (*d.features, d.target))]:
        assert None not in (column.title, column.title_zh, column.example)
        assert column.type != "number" or None not in (column.min, column.max)


@pytest.mark.parametrize(
    ("column", "misread"),
    [
        (Feature(name="gas_pressure"), False),
        (Feature(name="gas_content", unit="m3/t", min=-5), False),
        (Feature(name="fault"), False),
        (Feature(name="span", unit="ft"), False),
        (Feature(name="gas_pressure", unit="kPa"), True),
        (Feature(name="gas_pressure", type="flag"), True),
        (Feature(name="fault", unit="m"), True),
        (Feature(name="fault", type="category", categories=["no", "yes"]), True),
        (Target(name="gas_emission", type="number", unit="m³/t"), True),
        (Target(name="gas_emission", type="levels", levels=["low", "high"]), True),
    ],
)
def test_a_mines_own_column_with_a_checked_name(column, misread):
    assert (column.name in str(misreading(column))) == misread
