from hypothesis import given, settings
from hypothesis import strategies as st

from app.monitoring.alerts.life import NEAR_SECONDS, OFF_DELAY_SECONDS, Instant, follow, raised
from app.rules.colours import RANK


def run(shown):
    """Each (seconds since the last, colour, near) in turn, on a yellow alert: the steps and the colour."""
    reason = {"code": "model_warning", "subject": "m", "warning": "yellow", "value": None, "sensors": []}
    alert, now, results = raised([reason], 1000.0), 1000.0, []
    for pause, colour, near in shown:
        now += pause
        reasons = [reason | {"warning": colour}] * (colour != "none")
        steps = list(follow(alert, reasons, Instant(now, now, {}), near))
        results.append((steps, "none" if alert.cleared_at else alert.warning))
    return results


def events(shown):
    return [step for steps, _ in run(shown) for step in steps]


def test_near_its_threshold_an_alert_falls_once_it_has_settled():
    under, over, half = ("blue", "yellow"), ("yellow", "yellow"), NEAR_SECONDS / 2
    shown = [(1, *under), (half, *over), (half, *under), (half, *under)]
    assert (events(shown), events([*shown, (half, *under)])) == ([], ["eased"])


def test_an_alert_that_has_returned_must_stay_clear_for_ten_minutes():
    jumps = [*[(30, "none", None), (30, "yellow", None)] * 60, (30, "none", None)]
    assert events([*jumps, (OFF_DELAY_SECONDS - 1, "none", None)]) == ["cleared", "returned"]
    assert events([*jumps, (OFF_DELAY_SECONDS, "none", None)]) == ["cleared", "returned", "cleared"]
    assert events([*jumps, (1, "red", None)]) == ["cleared", "returned", "escalated"]


COLOUR = st.sampled_from(["none", "blue", "yellow", "orange", "red"])


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 400), COLOUR, st.none() | COLOUR)))
def test_an_alert_is_never_below_its_cause_nor_above_it_for_long(shown):
    results = run([*shown, (0, "none", None), (OFF_DELAY_SECONDS + 1, "none", None)])
    for (_, colour, _), (_, alert) in zip(shown, results, strict=False):
        assert RANK[alert] >= RANK[colour]
    assert results[-1][1] == "none"
