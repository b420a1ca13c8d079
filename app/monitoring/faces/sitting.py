"""One transaction on a locked face: its evidence is brought up to date, then assessed and stored.

An assessment joins the face's history, and its predictions the record, only when the verdict changes.
"""

import time
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from math import inf
from typing import Any

import sqlalchemy as sa

from app.modelling.predictions.schemas import Prediction
from app.monitoring.alerts.life import Instant
from app.monitoring.alerts.raising import FaceAlerts
from app.monitoring.faces import keeping, refitting
from app.monitoring.faces.keeping import FaceState, Trigger
from app.monitoring.faces.opinions import Counsel, answered
from app.monitoring.faces.vocabulary import Vocabulary
from app.platform.database import Row
from app.rules.advisories import Advice, Advisory, in_force
from app.rules.assessment import REFUSAL_NOTICE_SECONDS, Assessment, Evidence, assess
from app.rules.colours import Colour
from app.rules.evidence import CLOCK_SLACK_SECONDS, allow_for_clocks, each_sensor, fresh_until
from app.rules.limits import EMISSIONS
from app.rules.opinions import Adviser
from app.rules.setup import FaceSetup
from app.rules.values import current, worsen
from app.rules.working import working

RETRY_SECONDS = 5.0


class Sitting:
    def __init__(
        self,
        connection: sa.Connection,
        face: Row,
        vocabulary: Vocabulary,
        setup: FaceSetup,
        counsel: Counsel,
        caller: str,
        together: list[dict[str, Any]] | None = None,
    ) -> None:
        """`together` gathers the rows of faces whose state stands, for `save_together`."""
        self._together = together
        self.connection, self.face, self.vocabulary, self.setup = connection, face, vocabulary, setup
        self._counsel, self._caller, self.now = counsel, caller, time.time()
        self.evidence = Evidence(
            face.sensors, face.said or {}, face.refusal, advisories=face.advisories or {}
        )
        if face.emission:
            self.evidence.emission = face.emission
        allow_for_clocks(face.sensors, setup, (), self.now)

    @cached_property
    def alerts(self) -> FaceAlerts:
        return FaceAlerts(self.connection, self.face, self.now)

    def outdated(self) -> Trigger | None:
        """What calls for a new assessment, if anything."""
        face = self.face
        if face.state["basis"] != self.vocabulary.basis:
            return "model"
        if face.state.get("graded", False) != self.setup.limits.graded_gassy:
            return "change"
        clock_set_back = face.assessed_at > self.now + CLOCK_SLACK_SECONDS
        return "silence" if clock_set_back or (face.due_at or inf) <= self.now else None

    @cached_property
    def setup_with_prediction(self) -> FaceSetup:
        """Models are asked only about a batch's last instant. Until then, their last emission stands."""
        if (top := self.face.state.get("emission_top")) is None:
            return self.setup
        surveyed = dict(self.setup.surveyed)
        worsen(surveyed, EMISSIONS[0], top)
        return replace(self.setup, surveyed=surveyed)

    def is_quiet(self) -> bool:
        """Whether its last assessment stands, asked no model, and had nothing to say."""
        state = self.face.state
        eventful = state["reasons"] or state["notices"] or state.get("alerting", True)
        return "verdict" in state and not (eventful or self.vocabulary.basis or self.outdated())

    def renew(self, **columns: Any) -> None:
        """For a quiet face whose sensors have only shown that they are calm still."""
        self._save([], columns)

    def advise(self, kind: Advice, advisories: list[Advisory], at: float | None = None) -> None:
        """They take the place of the face's others of this kind. `at` is the time of their readings."""
        if advisories != self.evidence.advisories.get(kind, []):
            self.evidence.advisories = {**self.evidence.advisories, kind: advisories}
            self.assess("advice", at, advisories=self.evidence.advisories)

    def assess(
        self, trigger: Trigger, at: float | None = None, record: bool = False, **columns: Any
    ) -> Colour:
        """Stores it with `columns`. `at` is when the evidence last changed, if not now.

        With `record`, the predictions are recorded even if the verdict stands.
        """
        evidence, now, before = self.evidence, self.now, self.face.state
        anew = trigger in ("change", "round") or "verdict" not in before
        anew = anew or before["basis"] != self.vocabulary.basis
        found, state, unrecorded = self._judge(record=anew or record)
        lapsed = (self.face.fresh_until or inf) + CLOCK_SLACK_SECONDS < now  # nothing watched it meanwhile
        if anew or lapsed or state["verdict"] != before["verdict"]:
            shown = working(evidence.sensors, self.setup, state["emission_top"], now)
            columns["assessment"] = keeping.keep(self.connection, self.face, trigger, state, shown, now)
        alerts_due = self._follow_alerts(found, now if at is None else at, state)
        if state != before or found.reasons or evidence.refusal:
            stale = any(one["code"] in ("factor_stale", "factor_faulty") for one in found.reasons)
            columns |= {"warning": found.warning, "state": state, "stale": stale, "said": found.said}
            columns["refusal"] = evidence.refusal
        self._save([alerts_due, now + RETRY_SECONDS if unrecorded else None], columns)
        return found.warning

    def _judge(self, record: bool) -> tuple[Assessment, FaceState, bool]:
        """With whether a prediction could not be recorded. They are recorded if the verdict changes, too."""
        setup, now, before = self.setup, self.now, self.face.state
        factors = current(self.evidence.sensors, setup, now)
        silent, asked = self._counsel.prepare(self.face, self.vocabulary, factors, setup.limits, self._caller)

        def judge(predictions: dict[str, Prediction]) -> tuple[Assessment, dict[str, Adviser], list[Any]]:
            advisers = answered(silent, asked, predictions)
            found = assess(self.evidence, setup, factors, advisers, now)
            return found, advisers, _verdict(found, predictions)

        if not record:
            found, advisers, verdict = judge(self._counsel.foresee(asked, before))
        if record or (asked and verdict != before["verdict"]):
            recorded = self._counsel.record(asked)
            found, advisers, verdict = judge(recorded)
            rows = {name: asked[name].row for name in recorded}
        else:
            recorded, rows = (before["assessments"], before["rows"]) if asked else ({}, {})
        tops = [top for one in advisers.values() if (top := one.emission_top) is not None]
        state: FaceState = {
            "warning": found.warning,
            "hazards": found.hazards,
            "reasons": found.reasons,
            "notices": found.notices,
            "verdict": verdict,
            "assessments": recorded,
            "rows": rows,
            "behind": any(asked[name].row != row for name, row in rows.items()),
            "emission_top": max(tops, default=None),
            "basis": self.vocabulary.basis,
            "graded": setup.limits.graded_gassy,
            "quiet_until": refitting.quiet_until(self.vocabulary, before.get("quiet_until"), now),
        }
        return found, state, any(one.trouble == "model_unrecorded" for one in advisers.values())

    def _follow_alerts(self, found: Assessment, at: float, state: FaceState) -> float | None:
        """A calm face's alerts are not even read."""
        if not (found.reasons or self.face.state.get("alerting", True) or "alerts" in vars(self)):
            state["alerting"] = False
            return None
        quiet = (state["quiet_until"] or 0) > self.now
        reasons = refitting.news(found.reasons, self.vocabulary, self.alerts) if quiet else found.reasons
        self.alerts.follow(reasons, Instant(at, self.now, self.evidence.sensors), found.near)
        state["alerting"] = self.alerts.waiting
        return min(filter(None, (self.alerts.save(), quiet and state["quiet_until"])), default=None)

    def _save(self, due: list[float | None], columns: dict[str, Any]) -> None:
        evidence, now = self.evidence, self.now
        ends = (fresh_until(self.setup, sensor, last) for sensor, last in each_sensor(evidence.sensors))
        fresh = min((end for end in (*ends, *self.setup.expiries.values()) if end > now), default=None)
        if evidence.refusal and now < (noticed_until := evidence.refusal["time"] + REFUSAL_NOTICE_SECONDS):
            due.append(noticed_until)
        due += [one["until"] for one in in_force(evidence.advisories, now)]
        columns |= {
            "assessed_at": now,
            "sensors": evidence.sensors,
            "emission": evidence.emission if evidence.emission["hours"] else self.face.emission,
            "fresh_until": fresh,
            "due_at": min(filter(None, (fresh, *due)), default=None),
        }
        keeping.save(self.connection, self.face.key, columns, self._together)


def _verdict(found: Assessment, predictions: Mapping[str, Prediction]) -> list[Any]:
    """An assessment without its figures, as it reads back from JSON."""
    reasons = [
        [one["code"], one["subject"], one.get("sensor"), one["warning"], one["held"]] for one in found.reasons
    ]
    return [reasons, found.hazards, {name: one.get("label") for name, one in predictions.items()}]
