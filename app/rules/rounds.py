"""What one test round shows by itself. Whether it frees the face depends on those before: see `standing`."""

from collections.abc import Iterator, Sequence
from math import ceil, cos, floor, radians
from typing import Annotated, Any, Literal, NamedTuple, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from app.rules.factors import INDEX_FACTORS
from app.rules.holes import Hole
from app.rules.round_terms import (
    DEEPEST_PREDICTION,
    HOLE_LEAD,
    RoundTerms,
    measures_lead,
    shallowest_prediction,
)
from app.terms.messages import say

RoundResult = Literal["passed", "failed", "incomplete"]
_UNDER = 1 - 1e-12


class RoundReason(TypedDict):
    code: str
    article: Annotated[str, Field(description="Of 防治煤与瓦斯突出细则 (2019).", examples=["OUT 90"])]
    message: str
    message_zh: str
    hole: NotRequired[Annotated[int, Field(description="Counted from 1.")]]
    at_m: NotRequired[float]
    index: NotRequired[str]
    value: NotRequired[float]
    limit: NotRequired[float]


class RoundFinding(TypedDict):
    """All that the face's standing needs to know of a round."""

    result: RoundResult
    signs: bool
    disturbed: bool
    reach: float
    """The metres that its holes and measures allow, less the leads."""
    highest: dict[str, float]
    limits: dict[str, float]


class JudgedRound(NamedTuple):
    finding: RoundFinding
    reasons: list[RoundReason]
    notes: list[RoundReason]
    """They decide nothing."""


def round_reason(code: str, article: int, **blanks: Any) -> RoundReason:
    """Those blanks that are fields of a reason are kept as fields too."""
    words = blanks | ({"index": INDEX_FACTORS[blanks["index"]].titles} if "index" in blanks else {})
    message = say("round_reason.cited", reason=say(f"round_reason.{code}", **words), article=article)
    reason: Any = {"code": code, "article": f"OUT {article}", "message": message.en, "message_zh": message.zh}
    kept: RoundReason = reason | {
        name: one for name, one in blanks.items() if name in RoundReason.__optional_keys__
    }
    return kept


def reaches(value: float, limit: float) -> bool:
    """A value passes only below its limit."""
    return value >= limit * _UNDER


def judge(holes: Sequence[Hole], signs: bool, measures_depth: float | None, terms: RoundTerms) -> JudgedRound:
    """With a depth of measures it is an effect check, and otherwise a prediction."""
    is_check = measures_depth is not None
    failures = [round_reason("signs", 86)] if signs else []
    failures += _exceeded(holes, terms, is_check)
    lacks = list(_lacks(holes, terms, is_check))
    highest: dict[str, float] = {}
    for name, value in (one for hole in holes for at in hole.readings for one in at.indices.items()):
        highest[name] = max(value, highest.get(name, 0.0))
    finding: RoundFinding = {
        "result": "failed" if failures else "incomplete" if lacks else "passed",
        "signs": signs,
        "disturbed": terms["ground"] in ("disturbed", "badly_disturbed"),
        "reach": 0.0 if failures or lacks else _reach(holes, measures_depth, terms),
        "highest": highest,
        "limits": {name: terms["limits"][name] for name in highest},
    }
    return JudgedRound(finding, failures + lacks, list(_notes(holes, measures_depth, terms)))


def holes_article(terms: RoundTerms, is_check: bool) -> int:
    articles = {"coal_face": (93, 115), "rock_heading": (88, 113)}
    return articles.get(terms["face_kind"] or "", (89, 114))[is_check]


def _exceeded(holes: Sequence[Hole], terms: RoundTerms, is_check: bool) -> Iterator[RoundReason]:
    """The worst metre of each index in each hole."""
    for number, hole in enumerate(holes, 1):
        for name, limit in terms["limits"].items():
            measured = [(one.indices[name], one.at_m) for one in hole.readings if name in one.indices]
            if measured and reaches((worst := max(measured))[0], limit):
                article = holes_article(terms, is_check)
                article = article if article != 89 else 91 if name == "q" else 90
                figures = {"value": worst[0], "limit": limit, "unit": INDEX_FACTORS[name].unit}
                yield round_reason("index", article, hole=number, at_m=worst[1], index=name, **figures)


def _lacks(holes: Sequence[Hole], terms: RoundTerms, is_check: bool) -> Iterator[RoundReason]:
    article, shallowest = holes_article(terms, is_check), shallowest_prediction(terms)
    if len(holes) < terms["holes"]:
        yield round_reason("too_few_holes", article, value=len(holes), limit=terms["holes"])
    for number, hole in enumerate(holes, 1):
        if not is_check and hole.depth_m < shallowest:
            cited = 89 if article == 88 else article
            yield round_reason("too_shallow", cited, hole=number, value=hole.depth_m, limit=shallowest)
        yield from _missing_metres(number, hole, terms["face_kind"] == "rock_heading")


def _missing_metres(number: int, hole: Hole, uncovering: bool) -> Iterator[RoundReason]:
    """From the second metre: S in each, and K1 or Δh2 in every two (article 90) or q in each (91).

    In uncovering a seam, K1 or Δh2 in each, and nothing else (88).
    """
    metres = range(2, max(floor(hole.depth_m), 2) + 1)

    def without(*names: str) -> list[int]:
        measured = {ceil(one.at_m) for one in hole.readings if one.indices.keys() & names}
        return [metre for metre in metres if metre not in measured]

    no_s, no_q, bare = without("s", "s_litres"), without("q"), without("k1", "dh2")
    no_desorption = [metre for metre in bare if metre - 1 in bare or len(metres) == 1]
    lacks = [("missing_s", 90, no_s)]
    if no_q and no_desorption:
        by_flow = len(no_q) < len(bare)
        lacks.append(("missing_q", 91, no_q) if by_flow else ("missing_desorption", 90, no_desorption))
    for code, article, missing in [("missing_each_desorption", 88, bare)] if uncovering else lacks:
        if missing:
            listed = ", ".join(map(str, missing))
            yield round_reason(code, article, hole=number, at_m=missing[0], metres=listed)


def _reach(holes: Sequence[Hole], measures_depth: float | None, terms: RoundTerms) -> float:
    """The hole that reaches least far along the advance decides. Rounded down to a centimetre."""
    deepest = DEEPEST_PREDICTION if measures_depth is None else float("inf")
    reach = min(min(hole.depth_m, deepest) * cos(radians(hole.angle_deg)) for hole in holes) - HOLE_LEAD
    if measures_depth is not None:
        reach = min(reach, measures_depth - measures_lead(terms))
    return max(0.0, floor(round(reach * 100, 6)) / 100)


def _notes(holes: Sequence[Hole], measures_depth: float | None, terms: RoundTerms) -> Iterator[RoundReason]:
    if terms["face_kind"] == "coal_face":
        if terms["face_length_m"] is None:
            yield round_reason("no_face_length", holes_article(terms, measures_depth is not None))
    elif holes and all(hole.angle_deg for hole in holes):
        yield round_reason("no_straight_hole", 89)
    if measures_depth is None:
        if any(hole.depth_m > DEEPEST_PREDICTION for hole in holes):
            article = 93 if terms["face_kind"] == "coal_face" else 89
            yield round_reason("too_deep", article, limit=DEEPEST_PREDICTION)
        return
    if terms["ground"] is None:
        yield round_reason("ground_unknown", 76, limit=measures_lead(terms))
    if any(hole.depth_m * cos(radians(hole.angle_deg)) > measures_depth for hole in holes):
        yield round_reason("past_measures", 115 if terms["face_kind"] == "coal_face" else 114)
