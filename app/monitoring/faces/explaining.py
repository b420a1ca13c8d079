"""How a face stood at a past moment, and why."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf
from typing import Any

import sqlalchemy as sa

from app.access.scope import Scope
from app.modelling.training import versions
from app.modelling.training.registry import ServedModel
from app.monitoring.alerts.raising import SERVICE
from app.monitoring.faces import derived, history, logbook
from app.monitoring.faces.lead_up import lead_up
from app.monitoring.faces.opinions import answered
from app.monitoring.faces.setups import setup_of
from app.monitoring.faces.views import limit_lines
from app.monitoring.faces.vocabulary import Vocabulary, described, look_up
from app.monitoring.faces.watch import Watch, find
from app.monitoring.history import queries, rows, store
from app.monitoring.history.series import EMPTY, readings_of
from app.platform.database import Row
from app.rules import emission
from app.rules.checks import Check
from app.rules.evidence import CLOCK_SLACK_SECONDS, Reading, Sensors, each_sensor, hear, no_word, state_of
from app.rules.limits import EMISSIONS, RULES
from app.rules.reasons import Reason, SensorId, cause_of
from app.rules.setup import DERIVED, FaceSetup
from app.rules.values import current, typed
from app.rules.working import working
from app.terms.errors import Problem, invalid_field
from app.terms.messages import say


def explain(watch: Watch, scope: Scope, face_id: str, at: float | None) -> dict[str, Any]:
    """Without `at`, of now."""
    watch.catch_up(scope, face_id)
    if at is None:
        at = time.time()
    elif at > time.time() + CLOCK_SLACK_SECONDS:
        raise invalid_field("at", say("invalid_reading.ahead", seconds=at - time.time()))
    with rows.snapshot(watch.database) as connection:
        face = find(connection, scope, face_id)
        changes = [one for one in history.changes_of(connection, face.key) if one.time <= at]
        stored = history.in_force(connection, face.key, at)
        last = history.shown(connection, face.key, [stored])[0] if stored else None
        logged = logbook.standing_at(connection, face.key, at)
    # Imported history may be older than the face.
    then = _renamed(changes[-1].setup, face.setup) if changes else face.setup
    vocabulary = look_up(watch.registry, face.mine, then["models"])
    setup = setup_of(then, vocabulary, face.grade, logged)
    with rows.snapshot(watch.database) as connection:
        sensors, newest = _evidence(connection, face.key, setup, changes, at)
        for reading in _derived(connection, face.key, setup, sensors, changes, at):
            hear(sensors, setup, reading, at)
    served = _as_served(watch, vocabulary, last["answers"] if last else {}, at)
    found = working(sensors, setup, _emission_top(watch, face, served, sensors, setup, at), at)
    standing = last if last and (last["until"] is None or at < last["until"]) else None
    exceeded = {one["rule"] for one in found.checks if one["exceeded"]}
    reasons = standing["reasons"] if standing else []
    recalled = _emission_checks([one for one in reasons if one["subject"] not in exceeded])
    shown = {}
    for name, factor in found.factors.items():
        value, sensor, measured, _ = factor.shown or (None, None, 0, False)
        own = {"state": factor.state, "value": value, "sensor": sensor, "time": measured or None}
        shown[name] = described(setup.features[name]) | own | {"limit": found.limits.get(name)}
    return {
        "at": at,
        "warning": standing["warning"] if standing else "unassessed",
        "assessment": standing,
        "lapsed": None if standing else last,
        "change": changes[-1]._asdict() if changes else None,
        "sensors": [
            {
                "sensor": sensor[1],
                "factor": sensor[0],
                "state": state_of(setup, sensor, word, at),
                "value": None if word["value"] is None else typed(setup.features[sensor[0]], word["value"]),
                "reading": newest[sensor]._asdict() if sensor in newest else None,
                "limits": limit_lines(setup, *sensor),
            }
            for sensor, word in each_sensor(sensors)
        ],
        "current": shown,
        "checks": [*recalled.values(), *(one for one in found.checks if one["rule"] not in recalled)],
        "skipped": [one for one in found.skipped if one["rule"] not in recalled],
    }


def _renamed(then: Mapping[str, Any], today: Mapping[str, Any]) -> dict[str, Any]:
    """A point's history has followed it to its present sensor, so its setup of then must too."""
    names = {
        (one["point"], one["factor"]): name
        for name, one in today.get("sensors", {}).items()
        if "point" in one
    }
    kept, moved = {}, {}
    for name, one in then.get("sensors", {}).items():
        if present := names.get((one.get("point"), one["factor"])):
            moved[present] = one
        else:
            kept[name] = one
    return {**then, "sensors": kept | moved}


def _emission_checks(reasons: Sequence[Reason]) -> dict[str, Check]:
    """As the face exceeded them, for when the model or the readings that it went by are gone."""
    return {
        rule: {
            "rule": rule,
            "value": one["value"] or 0.0,
            "limit": one["limit"],
            "unit": RULES[rule].unit,
            "exceeded": True,
            "warning": one["warning"],
            "source": RULES[rule].source,
        }
        for one in reasons
        for rule in ("face_emission", "required_air")
        if cause_of(one) == f"check:{rule}"
    }


def _evidence(
    connection: sa.Connection, face_key: int, setup: FaceSetup, changes: Sequence[Row], at: float
) -> tuple[Sensors, dict[SensorId, Reading]]:
    """The sensors' last words then, and their last readings."""
    recent = rows.unsealed(connection, rows.Excerpt(face_key, until=at))
    listed = {(one.factor, name) for name, one in setup.sensors.items()}
    sensors: Sensors = {}
    newest = {}
    for sensor in sorted({*listed, *recent, *queries.sensors_until(connection, face_key, at)}):
        if sensor[0] not in setup.features:
            continue
        series = lead_up(connection, face_key, setup, sensor, at, recent.get(sensor, EMPTY))
        if sensor in listed:
            sensors.setdefault(sensor[0], {})[sensor[1]] = no_word()
        for reading in readings_of(sensor, series[series["time"] > forgotten_at(changes, sensor[1])]):
            hear(sensors, setup, reading, at)
            newest[sensor] = reading
    return sensors, newest


def _derived(
    connection: sa.Connection,
    face_key: int,
    setup: FaceSetup,
    sensors: Sensors,
    changes: Sequence[Row],
    at: float,
) -> list[Reading]:
    roles = emission.roles_of(setup)
    if "return" not in roles.values():
        return []
    sources = [sensor for sensor, _ in each_sensor(sensors) if emission.role_of(roles, sensor)]
    factors, names = zip(*sources, strict=True)
    stored = store.load(connection, rows.Excerpt(face_key, derived_since(changes, at), at, factors, names))
    return list(derived.past_readings(setup, {one: stored[one] for one in sources if one in stored}))


def derived_since(changes: Sequence[Row], at: float) -> float:
    """The start of the readings that derived values rest on."""
    resized = (one.time for one in changes if one.action == "changed" and "section_m2" in one.changed)
    return max(derived.month_before(at), forgotten_at(changes, DERIVED), *resized)


def _as_served(watch: Watch, vocabulary: Vocabulary, answers: Mapping[str, Any], at: float) -> Vocabulary:
    """With only the models of emission, each in the version that answered then, if that still opens."""
    models: dict[str, ServedModel | None] = {}
    for name, answer in answers.items():
        if (served := vocabulary.models.get(name)) and served.definition.target.name in EMISSIONS:
            with suppress(Problem):
                with watch.database.read() as connection:
                    made = versions.find(connection, served.key, answer["version"]).created_at
                if made <= at:  # or else it is of a later model of that name
                    version = watch.registry.version(served, answer["version"])
                    models[name] = replace(served, active=version, _choices={})
    return replace(vocabulary, models=models)


def _emission_top(
    watch: Watch, face: Row, vocabulary: Vocabulary, sensors: Sensors, setup: FaceSetup, at: float
) -> float | None:
    silent, asked = watch.counsel.prepare(
        face, vocabulary, current(sensors, setup, at), setup.limits, SERVICE
    )
    advisers = answered(silent, asked, watch.counsel.foresee(asked, {"rows": {}}))
    return max((top for one in advisers.values() if (top := one.emission_top) is not None), default=None)


def forgotten_at(changes: Sequence[Row], name: str) -> float:
    """When the face last let go of the sensor."""
    for change in reversed(changes):
        before, after = change.changed.get(f"sensors.{name}", (None, None))
        unlisted = before and after is None and (change.action == "sensor_retired" or "point" in before)
        if unlisted or change.action == "deleted":
            return float(change.time)
    return -inf
