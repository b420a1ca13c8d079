import numpy as np
import pytest

from app.rules.blasts import find_blasts
from app.rules.curves import extremes
from app.terms.times import HOUR
from tests.rules.made_curves import DAY, heading, inflow, methane, ramp, sign_hours, times_of, water_level

TIMES, TODAY = times_of(15), 14
NOON = TODAY * DAY + 12 * HOUR
AFTERNOON = TIMES >= NOON
SEEDS = pytest.mark.parametrize("seed", range(4))
CHANGES = {
    "rising": (methane, 0.3 * ramp(TIMES, NOON, 4 * HOUR)),
    "swinging": (methane, 0.2 * AFTERNOON * np.sin(TIMES / 200)),
    "water_level": (water_level, -0.2 * ramp(TIMES, NOON, 4 * HOUR)),
    "inflow_rising": (inflow, 25 * ramp(TIMES, NOON, 4 * HOUR)),
    "inflow_falling": (inflow, -20 * ramp(TIMES, NOON, 4 * HOUR)),
}


def with_test_gas(values, starts, minutes):
    """Clean air first, as the procedure has it."""
    values = values.copy()
    for start in starts:
        values[(start - 60 <= TIMES) & (start > TIMES)] = 0
        values[(start <= TIMES) & (start + 60 * minutes > TIMES)] = 2
    return values


@SEEDS
@pytest.mark.parametrize("kind", CHANGES)
def test_a_change_is_a_sign_within_hours_and_the_ordinary_days_before_it_are_not(kind, seed):
    made, change = CHANGES[kind]
    values = made(np.random.default_rng(seed), TIMES)
    assert sign_hours(kind, TIMES, values, range(10, 15)) == []
    assert NOON < sign_hours(kind, TIMES, values + change, range(10, 15))[0] <= NOON + 6 * HOUR


@SEEDS
def test_no_later_reading_changes_an_hours_verdict(seed):
    rng = np.random.default_rng(seed)
    cut = TODAY * DAY + rng.integers(16, 23) * HOUR
    curves = {kind: made(rng, TIMES) + change for kind, (made, change) in CHANGES.items()}
    curves["blast_peaks"] = heading(rng, TIMES, 1 + 1.5 * (TODAY * DAY < TIMES))[0]
    for kind, values in curves.items():
        whole, part = (
            sign_hours(kind, TIMES[kept], values[kept], [TODAY]) for kept in (TIMES >= 0, cut > TIMES)
        )
        assert whole and [one for one in whole if one <= cut] == [one for one in part if one <= cut], kind


@SEEDS
@pytest.mark.parametrize("minutes", [1, 2, 6])
def test_unmarked_calibrations_are_no_sign_and_no_blast(seed, minutes):
    rng = np.random.default_rng(seed)
    tests = [NOON + HOUR * rng.random(), *rng.uniform(0, 13 * DAY, 3)]
    values = with_test_gas(methane(rng, TIMES), tests, minutes)
    assert [sign_hours(kind, TIMES, values, [TODAY]) for kind in ("rising", "swinging")] == [[], []]
    calm = with_test_gas(np.full(len(TIMES), 0.2), tests, minutes)
    assert len(find_blasts(TIMES, calm, 0, 15 * DAY, 300).times) == 0


@SEEDS
def test_blasts_are_found_and_only_growing_peaks_are_a_sign(seed):
    values, blasts = heading(np.random.default_rng(seed), TIMES)
    for every in (1, 4):
        found = find_blasts(TIMES[::every], values[::every].round(2), 0, 15 * DAY, 300).times
        assert len(found) == len(blasts) and np.abs(found - blasts).max() < 360
    for kind in ("blast_peaks", "rising", "swinging"):
        assert sign_hours(kind, TIMES, values, range(10, 15)) == []
    grown, _ = heading(np.random.default_rng(seed), TIMES, 1 + 1.2 * (TODAY * DAY < TIMES))
    second = blasts[blasts > TODAY * DAY][1]
    assert second < sign_hours("blast_peaks", TIMES, grown, [TODAY])[0] < second + 2 * HOUR


def test_a_rise_over_days_does_not_become_the_usual_before_it_is_caught():
    values = methane(np.random.default_rng(0), TIMES) + 0.2 * ramp(TIMES, 11 * DAY, 4 * DAY)
    assert sign_hours("rising", TIMES, values, range(11, 15))


def test_work_after_idle_weekends_is_no_sign():
    idle = TIMES // DAY % 7 >= 5
    values = np.where(idle, 0.1, methane(np.random.default_rng(0), TIMES))
    assert [sign_hours(kind, TIMES, values, range(7, 15)) for kind in ("rising", "swinging")] == [[], []]


def test_a_level_that_has_come_back_is_no_sign_a_day_later():
    away = (TIMES // DAY == TODAY - 1) & (TIMES % DAY < 12 * HOUR)
    values = water_level(np.random.default_rng(0), TIMES) + 0.5 * away
    assert sign_hours("water_level", TIMES, values, [TODAY - 1])
    assert sign_hours("water_level", TIMES, values, [TODAY]) == []


def test_a_sensor_that_is_read_hourly_can_swing():
    values = 0.4 + 0.2 * AFTERNOON * (-1) ** (TIMES // HOUR)
    assert sign_hours("swinging", TIMES[::120], values[::120], [TODAY])


def test_a_week_is_needed():
    values = methane(np.random.default_rng(0), TIMES)
    assert [sign_hours("rising", TIMES, values, [day]) for day in (6, 7)] == [None, []]


def test_a_value_stands_through_silent_hours_only_while_it_is_fresh():
    found = extremes(np.array([0.0, 10.0]), np.array([2.0, 1.0]), np.arange(4.0) * HOUR, HOUR, 2 * HOUR)
    np.testing.assert_equal(found, [[1, 1, np.nan, np.nan], [2, 1, np.nan, np.nan]])
