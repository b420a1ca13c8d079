import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.forecasting.features import features
from app.forecasting.traces import SensorTrace, highest_after, in_hindsight, without_calibrations
from tests.forecasting.generated import START, T1, T2, changes_only, times, traces

quick = settings(max_examples=60, derandomize=True, deadline=None)
LEVELS = st.lists(st.sampled_from([0.4, 0.4, 0.4, 0.5, 0.6]), min_size=25, max_size=160)


def polled(values, stale_after=300.0):
    return SensorTrace(times(len(values)), np.array(values, float), stale_after)


@quick
@given(LEVELS)
def test_the_outcome_is_the_highest_of_the_polls_within_the_horizon(values):
    expected = [[max(values[at + 1 : at + 1 + polls]) for polls in (6, 20)] for at in range(len(values) - 20)]
    assert highest_after(polled(values), times(len(expected))).tolist() == expected


@quick
@given(LEVELS)
def test_readings_sent_only_on_change_say_what_every_poll_would(values):
    every, moments = polled(values, 86400.0), times(len(values))
    for read in (features, highest_after):
        np.testing.assert_array_equal(read(changes_only(every), moments), read(every, moments))


@quick
@given(
    st.lists(st.tuples(st.floats(0.1, 500), st.sampled_from([0.3, 0.9, 2.0, np.nan])), min_size=2), st.data()
)
def test_no_later_reading_is_looked_at(sent, data):
    gaps, values = map(np.array, zip(*sent, strict=True))
    whole = SensorTrace(START + gaps.cumsum(), values, 300.0)
    at = data.draw(st.floats(START, whole.times[-1]))
    np.testing.assert_array_equal(features(whole, np.array([at])), features(whole.until(at), np.array([at])))


def test_a_silence_or_a_fault_hides_the_outcome_even_where_the_face_is_patient():
    trace = polled([0.4] * 100 + [np.nan] + [0.4] * 199, 86400.0)
    heard = (np.arange(300) < 200) | (np.arange(300) >= 240)
    trace = in_hindsight(SensorTrace(trace.times[heard], trace.values[heard], 86400.0), trace.times[-1])
    hidden = np.isnan(highest_after(trace, times(280))[:, 1])
    assert np.flatnonzero(hidden).tolist() == [*range(80, 101), *range(180, 240)]


def test_the_steady_spells_of_a_sensor_that_sends_only_changes_still_teach():
    trace = changes_only(polled(np.repeat([0.4, 0.5] * 30, 40)))
    assert not np.isnan(highest_after(in_hindsight(trace, trace.times[-1]), times(2000))).any()


TEST_GAS = [1.2, 2.0, 2.0, 2.0, 2.0, 0.9]
BLAST = [1.2, 2.0, 1.8, 1.6, 1.4, 1.25, 1.1, 1.0, 0.9, 0.8]


@pytest.mark.parametrize(
    ("peak", "downwind", "is_calibration"),
    [
        (TEST_GAS, [], True),
        (TEST_GAS, [0.5, 0.9, 1.0], False),
        (BLAST, [], False),
        ([2.0] * 20, [], False),
        ([4.0] * 4, [], False),
    ],
)
def test_only_a_brief_plateau_of_test_gas_on_one_sensor_is_a_calibration(peak, downwind, is_calibration):
    made = {T1: np.full(60, 0.4), T2: np.full(60, 0.4)}
    made[T1][20 : 20 + len(peak)], made[T2][21 : 21 + len(downwind)] = peak, downwind
    cleaned = without_calibrations(traces(made))[T1].values
    assert np.nanmax(cleaned) == (0.4 if is_calibration else max(peak))
