"""One transaction on a locked face: its evidence is brought up to date, then assessed and stored.

An assessment joins the face's history, and its predictions the record, only when the verdict changes.
"""

import time
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from math import inf
from typing import Any, Literal

import sqlalchemy as sa

from app.modelling.predictions.schemas import Prediction
from app.monitoring.alerts.life import Instant
from app.monitoring.alerts.raising import FaceAlerts
from app.monitoring.faces import refitting
from app.monitoring.faces.opinions import Counsel, answered
from app.monitoring.faces.vocabulary import Vocabulary
from app.monitoring.tables import assessments, face_models, faces
from app.platform.database import Row, to_json
from app.rules.advisories import Advice, Advisory, in_force
from app.rules.assessment import REFUSAL_NOTICE_SECONDS, Assessment, Evidence, assess
from app.rules.colours import Colour
from app.rules.evidence import CLOCK_SLACK_SECONDS, allow_for_clocks, each_sensor, fresh_until
from app.rules.limits import EMISSIONS
from app.rules.opinions import Adviser
from app.rules.setup import FaceSetup
from app.rules.values import current, fresh_values, worsen
from app.rules.working import working

Trigger = Literal["readings", "change", "silence", "model", "advice", "round"]
RETRY_SECONDS = 5.0
_BRIEF = ("id", "version", "warning", "label", "hazard", "value")
_UPDATE = faces.update().where(faces.c.key == sa.bindparam("face_key"))
_END_LAST = assessments.update().where(
    assessments.c.face_key == sa.bindparam("face"),
    assessments.c.id == sa.bindparam("last"),
    assessments.c.until.is_(None),
)
_ROUTINE = {"assessed_at", "sensors", "emission", "fresh_until", "due_at", "last_reading_at"}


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
        evidence, setup, now, before = self.evidence, self.setup, self.now, self.face.state
        factors = current(evidence.sensors, setup, now)
        silent, asked = self._counsel.prepare(self.face, self.vocabulary, factors, setup.limits, self._caller)

        def judge(predictions: dict[str, Prediction]) -> tuple[Assessment, dict[str, Adviser], list[Any]]:
            advisers = answered(silent, asked, predictions)
            found = assess(evidence, setup, factors, advisers, now)
            return found, advisers, _verdict(found, predictions)

        anew = trigger in ("change", "round") or "verdict" not in before
        anew = anew or before["basis"] != self.vocabulary.basis
        if not (anew or record):
            found, advisers, verdict = judge(self._counsel.foresee(asked, before))
        if anew or record or (asked and verdict != before["verdict"]):
            recorded = self._counsel.record(asked)
            found, advisers, verdict = judge(recorded)
            rows = {name: asked[name].row for name in recorded}
        else:
            recorded, rows = (before["assessments"], before["rows"]) if asked else ({}, {})
        tops = [top for one in advisers.values() if (top := one.emission_top) is not None]
        state = {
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
        lapsed = (self.face.fresh_until or inf) + CLOCK_SLACK_SECONDS < now  # nothing watched it meanwhile
        if anew or lapsed or verdict != before["verdict"]:
            columns["assessment"] = self._keep(trigger, state)
        unrecorded = any(one.trouble == "model_unrecorded" for one in advisers.values())
        due = [
            self._follow_alerts(found, now if at is None else at, state),
            now + RETRY_SECONDS if unrecorded else None,
        ]
        if state != before or found.reasons or evidence.refusal:
            stale = any(one["code"] in ("factor_stale", "factor_faulty") for one in found.reasons)
            columns |= {"warning": found.warning, "state": state, "stale": stale, "said": found.said}
            columns["refusal"] = evidence.refusal
        self._save(due, columns)
        return found.warning

    def _follow_alerts(self, found: Assessment, at: float, state: dict[str, Any]) -> float | None:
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
        if self._together is not None and columns.keys() == _ROUTINE:
            self._together.append({"key": self.face.key, **columns})
        else:
            self.connection.execute(_UPDATE, {"face_key": self.face.key, **columns})

    def _keep(self, trigger: Trigger, state: dict[str, Any]) -> int:
        """Adds it to the face's history, and returns its id."""
        face, number = self.face, int(self.now * 1e6)
        if number <= face.assessment <= number + CLOCK_SLACK_SECONDS * 1e6:  # another host's clock is ahead
            number = face.assessment + 1
        if face.assessment:
            until = min(face.fresh_until or inf, self.now)
            self.connection.execute(_END_LAST, {"face": face.key, "last": face.assessment, "until": until})
        shown = working(self.evidence.sensors, self.setup, state["emission_top"], self.now)
        briefs = {name: {key: one.get(key) for key in _BRIEF} for name, one in state["assessments"].items()}
        self.connection.execute(
            assessments.insert(),
            {
                "face_key": face.key,
                "id": number,
                "trigger": trigger,
                "warning": state["warning"],
                "answers": briefs,
            }
            | {"factors": fresh_values(shown.factors), "limits": shown.limits, "reasons": state["reasons"]},
        )
        if (basis := self.vocabulary.basis) != face.state.get("basis"):
            self.connection.execute(face_models.delete().where(face_models.c.face_key == face.key))
            if basis:
                self.connection.execute(face_models.insert().values([(face.key, *one) for one in basis]))
        return number


def save_together(connection: sa.Connection, rows: list[dict[str, Any]]) -> None:
    """A mine's file changes hundreds of faces, and a statement for each would be half its cost."""
    if len(rows) > 1 and connection.dialect.name == "postgresql":
        assigned = ", ".join(f"{name} = sent.{name}" for name in sorted(_ROUTINE))
        connection.exec_driver_sql(
            f"UPDATE faces SET {assigned} FROM json_populate_recordset(NULL::faces, %s) AS sent "
            "WHERE faces.key = sent.key AND faces.key = ANY(%s)",
            (to_json(rows), [row["key"] for row in rows]),
        )
    elif rows:
        connection.execute(_UPDATE, [{"face_key": row.pop("key"), **row} for row in rows])


def _verdict(found: Assessment, predictions: Mapping[str, Prediction]) -> list[Any]:
    """An assessment without its figures, as it reads back from JSON."""
    reasons = [
        [one["code"], one["subject"], one.get("sensor"), one["warning"], one["held"]] for one in found.reasons
    ]
    return [reasons, found.hazards, {name: one.get("label") for name, one in predictions.items()}]
