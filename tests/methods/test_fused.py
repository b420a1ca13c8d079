import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from app.methods.compiled import Affine, Chain, Fused, Link, NotFusable, Ramps, Scale, Stack, Steps, Sum
from app.methods.compiler import compile_estimator


@pytest.mark.parametrize("rows", [0, 1, 300])
def test_fused_programs_give_what_each_gives_alone(rows):
    rng = np.random.default_rng(0)
    normal, X = rng.standard_normal, rng.normal(size=(60, 4))
    forest = compile_estimator(RandomForestRegressor(11, random_state=0).fit(X, X[:, 0] * X[:, 1]))
    line = Chain(Scale(normal(4), 0.5, limit=2), Affine(normal((4, 1)), 0.3))
    ramps = Ramps(normal((4, 9)), normal(9), normal((13, 2)), normal(2))
    programs = [
        (Chain(ramps, Steps(log_odds=True)), 1),
        (Stack([forest, line, Sum([line, forest], [0.3, 1.0])]), 0),
        (Chain(Stack([ramps, ramps]), Steps(log_odds=False)), 0),
    ]
    inputs = normal((2, rows, 4))
    expected = [program(inputs[source]) for program, source in programs]
    np.testing.assert_allclose(Fused(programs).run(*inputs), expected, rtol=1e-12, atol=1e-12)
    with pytest.raises(ValueError, match="columns"):
        Fused(programs).run(*normal((2, rows, 5)))


def test_a_part_that_runs_in_numpy_is_not_fused():
    with pytest.raises(NotFusable):
        Fused([(Chain(Affine([[1.0]]), Link("exp")), 0)])
