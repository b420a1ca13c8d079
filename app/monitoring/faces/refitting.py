"""After a restore or an upgrade, a face is unassessed while its models are refitted.

That is no news, unless it lasts: an alert for every face would teach people to ignore alerts.
A model for which no refit is coming is news at once.
"""

from math import inf

from app.monitoring.alerts.raising import FaceAlerts
from app.monitoring.faces.vocabulary import Vocabulary
from app.rules.reasons import TracedReason

QUIET_SECONDS = 900.0


def _awaited(vocabulary: Vocabulary) -> list[str]:
    return [name for name, one in vocabulary.models.items() if one and one.refitting and not one.active]


def quiet_until(vocabulary: Vocabulary, before: float | None, now: float) -> float | None:
    """`before` is what this gave at the face's last assessment."""
    return min(before or inf, now + QUIET_SECONDS) if _awaited(vocabulary) else None


def news(reasons: list[TracedReason], vocabulary: Vocabulary, alerts: FaceAlerts) -> list[TracedReason]:
    """What the alerts follow meanwhile. One that stands does not clear for want of the model."""
    awaited = {("model_untrained", name) for name in _awaited(vocabulary)}
    told = alert.reasons if (alert := alerts.live.get("unassessed")) and alert.standing else []
    new = [one for one in reasons if (one["code"], one["subject"]) not in awaited]
    return list({(one["code"], one["subject"], one.get("sensor")): one for one in [*told, *new]}.values())
