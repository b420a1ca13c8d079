from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st

from app.terms.times import moment_at

ZONES = st.sampled_from(["Asia/Shanghai", "Europe/Warsaw", "UTC"]).map(ZoneInfo)


@settings(derandomize=True)
@given(st.integers(-2_200_000_000_000, 7_000_000_000_000), ZONES)
def test_a_stamp_of_any_allowed_year_is_the_moment_that_it_was_made_from(milliseconds, zone):
    moment = moment_at(stamp := milliseconds / 1000, zone)
    assert moment.tzinfo is zone
    assert abs(moment.timestamp() - stamp) < 2e-6
