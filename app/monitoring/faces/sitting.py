"""One transaction on a locked face: its evidence is brought up to date, then assessed and stored."""

import time
from collections.abc import Mapping
from math import inf
from typing import Any, Literal

import sqlalchemy as sa

from app.modelling.predictions.schemas import Prediction
from app.monitoring.alerts.life import Instant
from app.monitoring.alerts.raising import FaceAlerts
from app.monitoring.faces.opinions import Counsel
from app.monitoring.faces.vocabulary import Vocabulary, described
from app.monitoring.tables import assessments, face_models, faces
from app.platform.database import Row
from app.rules.assessment import REFUSAL_NOTICE_SECONDS, Assessment, Evidence, assess
from app.rules.colours import Colour
from app.rules.evidence import CLOCK_SLACK_SECONDS, allow_for_clocks, each_sensor
from app.rules.limits import Approval, Limits
from app.rules.setup import FaceSetup
from app.rules.values import Factor, current, fresh_values

Trigger = Literal["readings", "change", "silence", "model"]
RETRY_SECONDS = 5.0
_BRIEF = ("id", "version", "warning", "label", "hazard", "value")
_UPDATE = faces.update().where(faces.c.key == sa.bindparam("face_key"))


def limits_of(setup: Mapping[str, Any], grade: str | None) -> Limits:
    approval = Approval(**setup["approval"]) if setup.get("approval") else None
    return Limits(setup.get("kind"), setup["limits"], approval, graded_gassy=grade in ("high", "outburst"))


def setup_of(setup: Mapping[str, Any], vocabulary: Vocabulary) -> FaceSetup:
    limits = limits_of(setup, vocabulary.grade)
    return FaceSetup(
        vocabulary.features, vocabulary.required, setup["factors"], limits, setup["stale_after_s"]
    )


class Sitting:
    def __init__(
        self, connection: sa.Connection, face: Row, vocabulary: Vocabulary, counsel: Counsel, caller: str
    ) -> None:
        self.connection, self.face, self.vocabulary = connection, face, vocabulary
        self._counsel, self._caller, self.now = counsel, caller, time.time()
        self.setup = setup_of(face.setup, vocabulary)
        self.evidence = Evidence(face.sensors, face.said or {}, face.refusal)
        allow_for_clocks(face.sensors, (), self.now)
        self.alerts = FaceAlerts(connection, face, self.now)

    @property
    def _basis(self) -> list[list[Any]]:
        """The rows of `face_models`."""
        served = self.vocabulary.models.items()
        return [[name, *((one.key, one.revision) if one else (0, 0))] for name, one in served]

    def outdated(self) -> Trigger | None:
        """What calls for a new assessment, if anything."""
        face = self.face
        if face.state["basis"] != self._basis:
            return "model"
        if face.graded_as != self.vocabulary.grade:
            return "change"
        clock_set_back = face.assessment / 1e6 > self.now + CLOCK_SLACK_SECONDS
        return "silence" if clock_set_back or (face.due_at or inf) <= self.now else None

    def assess(self, trigger: Trigger, at: float | None = None, **columns: Any) -> Colour:
        """Stores the assessment with `columns`. `at` is when the evidence last changed, if not now."""
        evidence, setup, now = self.evidence, self.setup, self.now
        factors = current(evidence.sensors, setup, now)
        advisers, predictions = self._counsel.ask(
            self.face, self.vocabulary, factors, setup.limits, self._caller
        )
        found = assess(evidence, setup, factors, advisers, now)
        self.alerts.follow(
            found.reasons, Instant(now if at is None else at, now, evidence.sensors), found.near
        )
        heard = [last["heard"] for (factor, _), last in each_sensor(evidence.sensors) if factor in factors]
        fresh_until = min(
            (one + setup.stale_after for one in heard if one > setup.fresh_from(now)), default=None
        )
        due = [fresh_until, self.alerts.save()]
        if any(adviser.trouble == "model_unrecorded" for adviser in advisers.values()):
            due.append(now + RETRY_SECONDS)
        if evidence.refusal and now < (noticed_until := evidence.refusal["time"] + REFUSAL_NOTICE_SECONDS):
            due.append(noticed_until)
        columns |= {
            "assessment": self._keep(trigger, found, factors, predictions),
            "warning": found.warning,
            "state": self._state(found, factors, predictions) | {"heard": max(heard, default=0) or None},
            "sensors": evidence.sensors,
            "said": found.said,
            "refusal": evidence.refusal,
            "graded_as": self.vocabulary.grade,
            "fresh_until": fresh_until,
            "due_at": min(filter(None, due), default=None),
            "stale": any(one.state in ("stale", "faulty") for one in factors.values()),
        }
        self.connection.execute(_UPDATE, {"face_key": self.face.key, **columns})
        return found.warning

    def _keep(
        self,
        trigger: Trigger,
        found: Assessment,
        factors: dict[str, Factor],
        predictions: dict[str, Prediction],
    ) -> int:
        """Adds it to the face's history, and returns its id."""
        face, number = self.face, int(self.now * 1e6)
        if number <= face.assessment <= number + CLOCK_SLACK_SECONDS * 1e6:  # another host's clock is ahead
            number = face.assessment + 1
        briefs = {name: {key: one.get(key) for key in _BRIEF} for name, one in predictions.items()}
        self.connection.execute(
            assessments.insert(),
            {
                "face_key": face.key,
                "id": number,
                "trigger": trigger,
                "warning": found.warning,
                "answers": briefs,
            }
            | {"factors": fresh_values(factors), "limits": found.factor_limits, "reasons": found.reasons},
        )
        if (basis := self._basis) != face.state.get("basis"):
            self.connection.execute(face_models.delete().where(face_models.c.face_key == face.key))
            if basis:
                self.connection.execute(face_models.insert().values([(face.key, *one) for one in basis]))
        return number

    def _state(
        self, found: Assessment, factors: dict[str, Factor], predictions: dict[str, Prediction]
    ) -> dict[str, Any]:
        """What `GET /faces/{id}` shows of it."""
        shown = {}
        for name, factor in factors.items():
            value, sensor, time, _ = factor.shown or (None, None, 0, False)
            shown[name] = described(self.setup.features[name]) | {
                "state": factor.state,
                "value": value,
                "sensor": sensor,
                "time": time or None,
                "limit": found.factor_limits.get(name),
            }
        return {
            "warning": found.warning,
            "hazards": found.hazards,
            "reasons": found.reasons,
            "notices": found.notices,
            "current": shown,
            "assessments": predictions,
            "checks": found.checks,
            "skipped": found.skipped,
            "basis": self._basis,
        }
