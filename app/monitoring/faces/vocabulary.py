"""The models of a face as they are served now, and the factors that the face therefore knows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import sqlalchemy as sa

from app.access.scope import Scope
from app.modelling.catalog import rows
from app.modelling.catalog.built_ins import built_in_factors
from app.modelling.catalog.tables import models
from app.modelling.training.registry import Registry, ServedModel
from app.platform.database import Row
from app.rules.factors import CHECK_FACTORS, SENSED_FACTORS, STATUTORY_SENSED
from app.terms.definition import Feature
from app.terms.units import ratio

_LIVE_MODELS = models.select().where(rows.LIVE, models.c.id.in_(sa.bindparam("ids", expanding=True)))


@dataclass(frozen=True, eq=False)
class Vocabulary:
    models: dict[str, ServedModel | None]
    """None for one that does not exist."""
    features: dict[str, Feature]
    modelled: dict[str, bool]
    """The factors that the models read, and whether any cannot do without it."""
    disputed: tuple[str, ...]
    """Names that mean different things to two of the models."""

    @cached_property
    def basis(self) -> list[list[Any]]:
        """The rows of `face_models`."""
        return [[name, *((one.key, one.revision) if one else (0, 0))] for name, one in self.models.items()]


def look_up(registry: Registry, mine: str, model_ids: Sequence[str]) -> Vocabulary:
    """For a face of this mine. Call it outside a transaction: it may load a version."""
    found: Sequence[Row] = []
    if model_ids:
        with registry.database.read() as connection:
            found = connection.execute(_LIVE_MODELS, {"ids": model_ids}).all()
    live = {model.id: registry.follow(model) for model in found if Scope(mine).may_use(model.mine)}
    return _vocabulary(tuple((name, live.get(name)) for name in model_ids))


def remembered(registry: Registry, face: Row) -> Vocabulary | None:
    """From memory, if that has the very models that the face was last assessed with."""
    scope = Scope(face.mine)
    vocabulary = _vocabulary(tuple((name, registry.in_memory(scope, name)) for name in face.setup["models"]))
    return vocabulary if vocabulary.basis == face.state.get("basis") else None


@lru_cache(maxsize=256)
def _vocabulary(served: tuple[tuple[str, ServedModel | None], ...]) -> Vocabulary:
    own: dict[str, Feature] = {}
    modelled, disputed = dict[str, bool](), dict[str, None]()
    for feature in (feature for _, model in served if model for feature in model.definition.features):
        name = feature.name
        if name in own and not _alike(feature, own[name]):
            disputed[name] = None
        if statutory := CHECK_FACTORS.get(name) or STATUTORY_SENSED.get(name):
            # A value that a model cannot read is still one for the statute to judge.
            bounds = {"min": statutory.min, "max": statutory.max, "danger": statutory.danger}
            own[name] = _narrowed(own.get(name, feature), statutory).model_copy(update=bounds)
        else:
            own[name] = _narrowed(feature, own[name]) if name in own else feature
        modelled[name] = modelled.get(name, False) or not feature.optional
    # A face may state a built-in model's factors before it takes that model on.
    return Vocabulary(
        dict(served), SENSED_FACTORS | built_in_factors() | CHECK_FACTORS | own, modelled, tuple(disputed)
    )


def _alike(one: Feature, other: Feature) -> bool:
    same_unit = not (one.unit and other.unit) or one.unit == other.unit or ratio(one.unit, other.unit) == 1
    return one.type == other.type and same_unit


def _narrowed(one: Feature, other: Feature) -> Feature:
    """What both definitions allow. Where they disagree on the dangerous side, it is not known."""
    dangers = {one.danger, other.danger} - {None}
    return one.model_copy(
        update={
            "min": max((bound for bound in (one.min, other.min) if bound is not None), default=None),
            "max": min((bound for bound in (one.max, other.max) if bound is not None), default=None),
            "danger": dangers.pop() if len(dangers) == 1 else None,
            "unit": one.unit or other.unit,
            "title": one.title or other.title,
            "title_zh": one.title_zh or other.title_zh,
        }
    )


def described(feature: Feature) -> dict[str, str | None]:
    title, title_zh = feature.titles
    return {"title": title, "title_zh": title_zh, "unit": feature.unit, "danger": feature.danger}
