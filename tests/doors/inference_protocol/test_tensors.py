import numpy as np
import pytest

from app.doors.inference_protocol.inputs import codes
from app.doors.inference_protocol.tensors import as_written
from app.terms.definition import Feature


@pytest.mark.parametrize(("dtype", "digits"), [(np.float32, 6), (np.float16, 3)])
def test_every_decimal_that_fits_a_narrow_float_comes_back_exactly(dtype, digits):
    rng = np.random.default_rng(0)
    figures, powers = rng.integers(10 ** (digits - 1), 10**digits, 20_000), rng.integers(-2, 4, 20_000)
    written = [float(f"{figure}e{power - digits}") for figure, power in zip(figures, powers, strict=True)]
    assert as_written(np.array(written, dtype)) == written


@pytest.mark.parametrize("dtype", ["<f2", "<f4", "<f8"])
def test_an_infinity_does_not_become_a_gap(dtype):
    gap, high, low = as_written(np.array([np.nan, np.inf, -np.inf], dtype))
    assert np.isnan(gap) and np.isinf(high) and np.isinf(low)


@pytest.mark.parametrize(
    ("categories", "expected"),
    [
        (["sand", "mud"], {"sand": 0, "mud": 1}),
        (["1", "2", "3"], {"1": 1, "2": 2, "3": 3}),
        (["1", "2", "3+"], {"1": 1, "2": 2}),
    ],
)
def test_a_number_never_stands_for_a_category_with_another_number_as_its_name(categories, expected):
    assert codes(Feature(name="roof", type="category", categories=categories)) == expected
