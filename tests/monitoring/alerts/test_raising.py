from hypothesis import given, settings
from hypothesis import strategies as st

from app.monitoring.alerts.raising import SETTLE_SECONDS, next_step
from app.rules.colours import RANK


def run(shown):
    """Each (seconds since the last, colour, near) in turn, on a yellow alert: the event and the colour."""
    reason = {"code": "model_warning", "subject": "m", "warning": "yellow"}
    alert = dict.fromkeys(("cleared_at", "fell_at", "settles_at", "unsteady"))
    alert |= {"warning": "yellow", "peak": "yellow", "reasons": [reason]}
    now, results = 1000.0, []
    for pause, colour, near in shown:
        now += pause
        event, changes = next_step(alert, [reason | {"warning": colour}] * (colour != "none"), near, now)
        alert |= changes
        results.append((event, "none" if alert["cleared_at"] else alert["warning"]))
    return results


def events(shown):
    return [event for event, _ in run(shown)]


def test_near_its_threshold_an_alert_falls_once_it_has_settled():
    under, over, half = ("blue", "yellow"), ("yellow", "yellow"), SETTLE_SECONDS / 2
    shown = [(1, *under), (half, *over), (half, *under), (half, *under), (half, *under)]
    assert events(shown) == [None, None, None, None, "eased"]


def test_a_model_that_jumps_across_its_threshold_is_announced_once_more_and_no_more():
    jumps = [(5, "none", "none"), (5, "yellow", "yellow")] * 20
    assert list(filter(None, events(jumps))) == ["cleared", "returned"]
    assert events([*jumps, (5, "none", "none"), (SETTLE_SECONDS, "none", "none")])[-1] == "cleared"


COLOUR = st.sampled_from(["none", "blue", "yellow", "orange", "red"])


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 200), COLOUR, st.none() | COLOUR)))
def test_an_alert_is_never_below_its_cause_and_a_statutory_one_never_lags(shown):
    for (_, colour, near), (_, alert) in zip(shown, run(shown), strict=True):
        assert alert == colour if near is None else RANK[alert] >= RANK[colour]
