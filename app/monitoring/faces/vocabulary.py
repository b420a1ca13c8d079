"""The models of a face as they are served now, and the factors that the face therefore knows."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from app.access.scope import Scope
from app.access.tables import mines
from app.modelling.catalog import rows
from app.modelling.catalog.built_ins import built_in_factors
from app.modelling.catalog.tables import models
from app.modelling.training.registry import Registry, ServedModel
from app.rules.factors import CHECK_FACTORS
from app.terms.definition import Feature
from app.terms.units import ratio

_GRADE = sa.select(mines.c.grade).where(mines.c.id == sa.bindparam("mine"))
_LIVE_MODELS = models.select().where(rows.LIVE, models.c.id.in_(sa.bindparam("ids", expanding=True)))


@dataclass(frozen=True)
class Vocabulary:
    mine: str
    grade: str | None
    models: dict[str, ServedModel | None]
    """None for one that does not exist."""
    features: dict[str, Feature]
    required: tuple[str, ...]
    disputed: tuple[str, ...]
    """Names that mean different things to two of the models."""


def look_up(registry: Registry, mine: str, model_ids: Sequence[str]) -> Vocabulary:
    """For a face of this mine. Call it outside a transaction: it may load a version."""
    with registry.database.read() as connection:
        found = connection.execute(_LIVE_MODELS, {"ids": model_ids}).all() if model_ids else []
        grade = connection.scalar(_GRADE, {"mine": mine})
    live = {model.id: registry.follow(model) for model in found if Scope(mine).may_use(model.mine)}
    return _vocabulary(mine, grade, {name: live.get(name) for name in model_ids})


def _vocabulary(mine: str, grade: str | None, served: dict[str, ServedModel | None]) -> Vocabulary:
    own: dict[str, Feature] = {}
    required, disputed = dict[str, None](), dict[str, None]()
    for feature in (feature for model in served.values() if model for feature in model.definition.features):
        name = feature.name
        other = own.get(name) or CHECK_FACTORS.get(name, feature)
        if name in own and not _alike(feature, other):
            disputed[name] = None
        own[name] = feature if other is feature else _narrowed(feature, other)
        if not feature.optional:
            required[name] = None
    # A face may state a built-in model's factors before it takes that model on.
    others = {
        name: feature for name, feature in (built_in_factors() | CHECK_FACTORS).items() if name not in own
    }
    return Vocabulary(mine, grade, served, own | others, tuple(required), tuple(disputed))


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
