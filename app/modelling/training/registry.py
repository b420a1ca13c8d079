"""The models that this process serves. It follows the database, and loads a version before swapping it in."""

import threading
from dataclasses import dataclass, field
from functools import lru_cache

import sqlalchemy as sa

from app.modelling.catalog import rows
from app.modelling.catalog.inputs import Inputs
from app.modelling.catalog.tables import models
from app.modelling.training import versions
from app.modelling.training.artifacts import Unusable
from app.modelling.training.versions import Version
from app.platform.database import Database, Row
from app.platform.logs import log
from app.terms.definition import Definition
from app.terms.errors import Problem, field_error, invalid


@dataclass(frozen=True, eq=False, slots=True)
class Choice:
    """Exactly what answers a request."""

    model: str
    model_key: int
    version: Version
    method: str
    demo: bool


@dataclass(eq=False)
class ServedModel:
    key: int
    revision: int
    definition: Definition
    inputs: Inputs
    demo: bool
    active: Version | None = None
    unusable: str | None = None
    """Why the version that the database names is not the one in `active`."""
    not_trained: tuple[str, str] = ("", "")
    """What it lacks, in English and Chinese."""
    _choices: dict[str | None, Choice] = field(default_factory=dict)

    def choose(self, method: str | None = None, version: Version | None = None) -> Choice | None:
        """None while untrained. Equal requests get the same object, so that they can be answered together."""
        if version is None and (choice := self._choices.get(method)):
            return choice
        if (chosen := version or self.active) is None:
            return None
        if method is not None and method not in (methods := chosen.predictor.methods):
            listed = ", ".join(methods)
            message = f"Version {chosen.number} serves {listed}", f"版本 {chosen.number} 提供的方法：{listed}"
            raise invalid([field_error("method", *message)])
        choice = Choice(self.definition.id, self.key, chosen, method or chosen.predictor.method, self.demo)
        if version is None:
            self._choices[method] = choice
        return choice


class Registry:
    def __init__(self, database: Database, demo: bool) -> None:
        self._database, self._demo = database, demo
        self._swapping = threading.Lock()
        self._recent = lru_cache(maxsize=4)(self._load)
        self.models: dict[str, ServedModel] = {}

    def read(self, model_id: str) -> ServedModel:
        """As the database has it now."""
        with self._database.read() as connection:
            model = rows.find(connection, model_id)
        return self.follow(model)

    def refresh(self) -> None:
        before = dict(self.models)
        query = sa.select(models.c.id, models.c.key, models.c.serving_revision).where(rows.LIVE)
        with self._database.read() as connection:
            live = {model.id: model for model in connection.execute(query)}
        for model_id, served in before.items():
            if model_id not in live and self.models.get(model_id) is served:
                self.models.pop(model_id, None)
        for model in live.values():
            if not self._up_to_date(model):
                self.read(model.id)

    def _up_to_date(self, model: Row) -> ServedModel | None:
        served = self.models.get(model.id)
        return (
            served
            if served and (served.key, served.revision) >= (model.key, model.serving_revision)
            else None
        )

    def follow(self, model: Row) -> ServedModel:
        if not (served := self._up_to_date(model)):
            with self._swapping:
                served = self.models[model.id] = self._up_to_date(model) or self._serve(model)
        if served.active is None:
            served.not_trained = _not_trained(model, served)
        return served

    def _serve(self, model: Row) -> ServedModel:
        definition = rows.definition_of(model)
        served = ServedModel(model.key, model.serving_revision, definition, Inputs(definition), self._demo)
        if (number := model.active_version) is not None:
            before = self.models.get(model.id)
            served.active = before.active if before and before.key == model.key else None
            try:
                if served.active is None or served.active.number != number:
                    served.active = self._recent(model.key, number)
            except Unusable as error:
                served.unusable = f"Version {number} is being refitted from its samples, as {error}."
                log.warning("%s: %s", model.id, served.unusable)
                self._ask_for_refit(model)
        if served.active is None:
            served.not_trained = _not_trained(model, served)
        return served

    def _ask_for_refit(self, model: Row) -> None:
        still_wanted = (models.c.active_version == model.active_version) & models.c.refit_version.is_(None)
        with self._database.write() as connection:
            connection.execute(
                models.update()
                .where(models.c.key == model.key, still_wanted)
                .values(refit_version=model.active_version)
            )

    def _load(self, model_key: int, number: int) -> Version:
        with self._database.read() as connection:
            return versions.load(connection, model_key, number)

    def version(self, served: ServedModel, number: int) -> Version:
        if served.active and served.active.number == number:
            return served.active
        try:
            return self._recent(served.key, number)
        except Unusable as error:
            raise Problem(
                409,
                "version_unavailable",
                f"Version {number} cannot answer, as {error}. Activating it refits it from its samples.",
                f"版本 {number} 暂时无法使用。启用该版本即可用它的样本重新训练。",
            ) from None


def _not_trained(model: Row, served: ServedModel) -> tuple[str, str]:
    if lacking := rows.lacks(served.definition, model.accepted):
        return lacking
    if model.failure:
        return f"Its last rebuild failed: {model.failure}", f"上次训练失败：{model.failure}"
    if served.unusable:
        return served.unusable, "正在用原有样本重新训练，请稍后重试。"
    if model.held:
        return model.held, "已有训练好的版本，等待人工启用。"
    return "It waits for the worker to build its first version.", "正在训练第一个版本，请稍后重试。"
