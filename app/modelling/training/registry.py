"""The models that this process serves. It follows the database, and loads a version before swapping it in."""

import asyncio
import threading
from dataclasses import dataclass, field
from functools import lru_cache

import sqlalchemy as sa

from app.access.scope import WHOLE_GROUP, Scope
from app.modelling.catalog import rows
from app.modelling.catalog.inputs import Inputs
from app.modelling.catalog.tables import models
from app.modelling.training import refits, versions
from app.modelling.training.artifacts import Unusable
from app.modelling.training.versions import Version
from app.platform.database import Database, Row
from app.platform.logs import log
from app.terms.definition import Definition
from app.terms.errors import conflict, invalid_field
from app.terms.messages import Message, say


@dataclass(frozen=True, eq=False, slots=True)
class Choice:
    """Exactly what answers a request."""

    model: str
    model_key: int
    version: Version
    method: str | None
    """As it was asked for. None is the default answer."""
    demo: bool

    @property
    def method_name(self) -> str:
        return self.method or self.version.predictor.method


@dataclass(eq=False)
class ServedModel:
    key: int
    revision: int
    mine: str | None
    built_in: bool
    definition: Definition
    inputs: Inputs
    demo: bool
    active: Version | None = None
    unusable: Message | None = None
    """Why the version that the database names is not the one in `active`."""
    refitting: bool = False
    """Whether a refit of that version was on its way when it failed to open."""
    not_trained: Message | None = None
    """What it lacks."""
    _choices: dict[str | None, Choice] = field(default_factory=dict)

    def choose(self, method: str | None = None, version: Version | None = None) -> Choice | None:
        """None while untrained. Equal requests get the same object, so that they can be answered together."""
        if version is None and (choice := self._choices.get(method)):
            return choice
        if (chosen := version or self.active) is None:
            return None
        if method is not None and method not in (methods := chosen.predictor.methods):
            message = say("invalid.method", version=chosen.number, methods=", ".join(methods))
            raise invalid_field("method", message)
        choice = Choice(self.definition.id, self.key, chosen, method, self.demo)
        if version is None:
            self._choices[method] = choice
        return choice


class Registry:
    def __init__(self, database: Database, demo: bool) -> None:
        self.database, self._demo = database, demo
        self._swapping = threading.Lock()
        self._recent = lru_cache(maxsize=4)(self._load)
        self._models: dict[str, ServedModel] = {}

    def usable(self, scope: Scope) -> list[ServedModel]:
        """As of the last refresh."""
        return [served for served in list(self._models.values()) if scope.may_use(served.mine)]

    def in_memory(self, scope: Scope, model_id: str) -> ServedModel | None:
        served = self._models.get(model_id)
        return served if served and scope.may_use(served.mine) else None

    def read(self, scope: Scope, model_id: str) -> ServedModel:
        """As the database has it now."""
        with self.database.read() as connection:
            model = rows.find(connection, scope, model_id)
        return self.follow(model)

    def resolve(
        self, scope: Scope, model_id: str, method: str | None = None, version: int | None = None
    ) -> tuple[ServedModel, Choice | None]:
        """By the database. The choice is None while the model is untrained."""
        served = self.read(scope, model_id)
        return served, served.choose(method, None if version is None else self.version(served, version))

    async def resolve_quickly(
        self, scope: Scope, model_id: str, method: str | None = None, version: int | None = None
    ) -> tuple[ServedModel, Choice | None]:
        """From memory, where the model is known and trained."""
        served = self._models.get(model_id)
        if (
            served
            and served.active
            and scope.may_use(served.mine)
            and version in (None, served.active.number)
        ):
            return served, served.choose(method)
        return await asyncio.to_thread(self.resolve, scope, model_id, method, version)

    def refresh(self) -> None:
        before = dict(self._models)
        query = sa.select(models.c.id, models.c.key, models.c.serving_revision).where(rows.LIVE)
        with self.database.read() as connection:
            live = {model.id: model for model in connection.execute(query)}
        for model_id, served in before.items():
            if model_id not in live and self._models.get(model_id) is served:
                self._models.pop(model_id, None)
        for model in live.values():
            if not self._up_to_date(model):
                self.read(WHOLE_GROUP, model.id)

    def _up_to_date(self, model: Row) -> ServedModel | None:
        served = self._models.get(model.id)
        return (
            served
            if served and (served.key, served.revision) >= (model.key, model.serving_revision)
            else None
        )

    def follow(self, model: Row) -> ServedModel:
        if not (served := self._up_to_date(model)):
            with self._swapping:
                served = self._models[model.id] = self._up_to_date(model) or self._serve(model)
        if served.active is None:
            served.not_trained = _not_trained(model, served)
        return served

    def _serve(self, model: Row) -> ServedModel:
        definition = rows.definition_of(model)
        served = ServedModel(
            model.key,
            model.serving_revision,
            model.mine,
            model.built_in,
            definition,
            Inputs(definition),
            self._demo,
        )
        if (number := model.active_version) is not None:
            before = self._models.get(model.id)
            served.active = before.active if before and before.key == model.key else None
            try:
                if served.active is None or served.active.number != number:
                    served.active = self._recent(model.key, number)
            except Unusable as error:
                served.refitting = refits.ask_for(self.database, model, error.why)
                served.unusable = (
                    say("standing.refitting", version=number, why=error.why)
                    if served.refitting
                    else say("standing.other_releases", version=number, why=error.why)
                )
                log.warning("%s: %s", model.id, served.unusable.en)
        if served.active is None:
            served.not_trained = _not_trained(model, served)
        return served

    def _load(self, model_key: int, number: int) -> Version:
        with self.database.read() as connection:
            return versions.load(connection, model_key, number)

    def version(self, served: ServedModel, number: int) -> Version:
        if served.active and served.active.number == number:
            return served.active
        try:
            return self._recent(served.key, number)
        except Unusable as error:
            raise conflict("version_unavailable", version=number, why=error.why) from None


def _not_trained(model: Row, served: ServedModel) -> Message:
    if lacking := rows.lacks(served.definition, model.accepted):
        return lacking
    if failure := rows.failure_of(model):
        return say("standing.failed", why=failure)
    return served.unusable or rows.held_of(model) or say("standing.first_version")
