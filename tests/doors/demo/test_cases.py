import pytest
from scipy.stats import spearmanr

from app.doors.demo.cases import generate
from app.rules.checks import run_checks
from app.terms.definition import type_of_value
from tests.sheets.ledgers import BUILT_IN


@pytest.mark.parametrize("model", BUILT_IN)
def test_samples_are_seeded_and_obey_the_definition(model):
    definition = BUILT_IN[model]
    assert generate(model, 1) == generate(model, 1) != generate(model, 2)
    columns = {column.name: column for column in (*definition.features, definition.target)}
    required = {feature.name for feature in definition.features if not feature.optional}
    for factors, outcome in (case for seed in range(5) for case in generate(model, seed)):
        assert factors.keys() >= required
        for name, value in (factors | {definition.target.name: outcome}).items():
            column = columns[name]
            assert type(value) is type_of_value[column.type]
            assert (
                value in column.choices if column.choices else column.bounds[0] <= value <= column.bounds[1]
            )


@pytest.mark.parametrize("model", ["outburst-risk", "outburst-intensity", "water-inrush"])
@pytest.mark.parametrize("seed", range(5))
def test_there_are_enough_hazards_and_safe_cases_are_mostly_lawful(model, seed):
    target, cases = BUILT_IN[model].target, generate(model, seed)
    safe = [factors for factors, outcome in cases if outcome == target.safe]
    assert {outcome for _, outcome in cases} == set(target.levels)
    assert len(cases) - len(safe) >= 25
    assert sum(any(check["exceeded"] for check in run_checks(factors)) for factors in safe) < len(safe) / 3


def test_emission_follows_gas_content_and_optional_features_have_gaps():
    cases = generate("gas-emission", 0)
    assert 0.5 < spearmanr([(factors["gas_content"], outcome) for factors, outcome in cases]).statistic < 0.98
    assert 0 < sum("seam_spacing" not in factors for factors, _ in cases) < len(cases) / 8
