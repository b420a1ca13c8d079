"""Generated rounds, as clients send them."""

from datetime import UTC, datetime, timedelta


def a_hole(depth=10, angle=0, **indices):
    """S in every metre, and K1 in every second one. `indices` take the place of those of its sixth metre."""
    readings = [
        {"at_m": metre, "s": 3.1} | ({} if metre % 2 else {"k1": 0.21}) | (indices if metre == 6 else {})
        for metre in range(2, int(depth) + 1)
    ]
    return {"depth_m": depth, "angle_deg": angle, "readings": readings}


def hours_ago(hours):
    return (datetime.now(UTC) - timedelta(hours=hours)).isoformat()


def a_round(chainage=120, ago=0.0, measures=None, holes=None, **more):
    """With a depth of measures, an effect check."""
    kind = {"kind": "effect_check", "measures_depth_m": measures} if measures else {"kind": "prediction"}
    sent = {"time": hours_ago(ago), "chainage_m": chainage, "tester": "防突员", "signs": False}
    return kind | sent | {"holes": [a_hole() for _ in range(3)] if holes is None else holes} | more


def with_index(**indices):
    return [a_hole(), a_hole(**indices), a_hole()]
