"""A face as its assessment needs to know it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from app.rules.limits import Limits
from app.terms.definition import Factors, Feature


@dataclass(frozen=True)
class FaceSetup:
    features: Mapping[str, Feature]
    """Every factor that it can have."""
    required: Sequence[str]
    """Those that its models cannot do without."""
    surveyed: Factors
    limits: Limits
    stale_after: float

    def fresh_from(self, at: float) -> float:
        return at - self.stale_after
