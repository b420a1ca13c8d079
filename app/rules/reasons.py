"""Why a face has its colour: a code, and a sentence in English and Chinese."""

from collections.abc import Sequence
from typing import Any

from app.modelling.predictions.answers import Answer
from app.monitoring.faces.equipment import titles
from app.rules.checks import Check
from app.rules.colours import Colour
from app.terms.definition import Definition, Feature

Reason = dict[str, Any]
"""The fields of `schemas.Reason`, with the `model` and the `sensors` (factor, name) that it stands on."""

_RULES = {
    "gas_pressure": ("Gas pressure", "瓦斯压力"),
    "gas_content": ("Gas content", "瓦斯含量"),
    "outburst_seam": ("Gas pressure, for an outburst seam of this coal,", "瓦斯压力（突出煤层指标）"),
    "outburst_signs": ("Signs of outburst", "突出预兆"),
    "inrush_coefficient": ("The inrush coefficient", "突水系数"),
    "inrush_signs": ("Signs of inrush", "突水征兆"),
    "face_emission": ("Gas emission", "瓦斯涌出量"),
    "required_air": ("The air required", "需风量"),
}
_GAPS = {
    "factor_stale": ("{}: no fresh reading.", "{}：数据已过期。"),
    "factor_faulty": ("{}: no valid reading, as its sensor is faulty.", "{}：传感器故障，没有有效数据。"),
    "factor_missing": ("{}: missing, neither surveyed nor reported.", "{}：缺少数据，既未填写也未上报。"),
    "model_untrained": ("The model {} is not trained.", "模型 {} 尚未训练。"),
    "model_missing": ("The model {} has been deleted.", "模型 {} 已被删除。"),
    "model_failed": (
        "The model {} cannot answer on this face's factors.",
        "模型 {} 无法用此工作面的因素给出结果。",
    ),
    "nothing_to_assess": ("It has no model, and no check applies.", "未设置模型，也没有适用的法定指标。"),
}
_CAUSES = {"check_exceeded": "check", "model_warning": "model", "over_range": "over_range"}


def cause_of(reason: Reason) -> str:
    """A face has one live alert for each cause. All that leaves it unassessed is one cause."""
    return f"{_CAUSES[reason['code']]}:{reason['subject']}" if reason["code"] in _CAUSES else "unassessed"


def _reason(
    code: str, subject: str | None, warning: Colour, english: str, chinese: str, **more: Any
) -> Reason:
    said = {"code": code, "subject": subject, "warning": warning, "message": english, "message_zh": chinese}
    return said | {"value": None, "limit": None, "held": False, "model": None, "sensors": []} | more


def gap(code: str, about: Feature | str | None = None) -> Reason:
    english, chinese = titles(about) if isinstance(about, Feature) else (about, about)
    subject, texts = about.name if isinstance(about, Feature) else about, _GAPS[code]
    return _reason(code, subject, "unassessed", texts[0].format(english), texts[1].format(chinese))


def exceeded(check: Check, **more: Any) -> Reason:
    rule, value, limit, unit = check["rule"], check["value"], check["limit"], check["unit"]
    english, chinese = _RULES[rule]
    if limit is None:
        texts = f"{english} are reported.", f"出现{chinese}。"
    else:
        texts = (
            f"{english} is {value:.5g} {unit}, against a limit of {limit:.5g}.",
            f"{chinese}为 {value:.5g} {unit}，限值为 {limit:.5g}。",
        )
    return _reason("check_exceeded", rule, check["warning"], *texts, value=value, limit=limit, **more)


def model_warning(definition: Definition, answer: Answer, **more: Any) -> Reason:
    english, hazard = definition.title or definition.id, answer.get("hazard")
    chinese = definition.title_zh or english
    if hazard is not None and (hazard >= answer["threshold"] or answer["model_warning"] != "blue"):
        level = definition.target.choice_zh(answer["label"])
        texts = (
            f"{english}: the model puts the hazard at {hazard:.0%} ({answer['label']}).",
            f"{chinese}：模型给出的危险概率为 {hazard:.0%}（{level}）。",
        )
    else:
        texts = (
            f"{english}: the factors lie well outside the training data.",
            f"{chinese}：因素远超训练数据的范围。",
        )
    more |= {"value": hazard, "limit": answer.get("threshold"), "model": definition.id}
    return _reason("model_warning", definition.id, answer["model_warning"], *texts, **more)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + " …" * (len(names) > 5)


def over_range(feature: Feature, names: Sequence[str], **more: Any) -> Reason:
    english, chinese = titles(feature)
    texts = f"{english}: over range at {_listed(names)}.", f"{chinese}：传感器 {_listed(names)} 超量程。"
    sensors = [(feature.name, name) for name in names]
    return _reason("over_range", feature.name, "orange", *texts, sensors=sensors, **more)


def sensor_down(feature: Feature, names: Sequence[str]) -> Reason:
    english, chinese = titles(feature)
    texts = (
        f"{english}: no fresh, valid reading from {_listed(names)}; other sensors still report.",
        f"{chinese}：传感器 {_listed(names)} 没有新的有效数据，其他传感器仍在上报。",
    )
    return _reason("sensor_down", feature.name, "none", *texts)


def _with_remark(reason: Reason, english: str, chinese: str) -> Reason:
    return reason | {
        "message": f"{reason['message']} {english}",
        "message_zh": reason["message_zh"] + chinese,
    }


def held(reason: Reason) -> Reason:
    if reason["held"]:
        return reason
    return _with_remark(reason, "This stands until fresh readings clear it.", "在新数据解除之前保持。") | {
        "held": True
    }


def passed(reason: Reason) -> Reason:
    return _with_remark(reason, "A later reading has replaced it.", "其后已有更新的读数。")


def messages(reasons: Sequence[Reason]) -> dict[str, str]:
    return {
        "message": " ".join(reason["message"] for reason in reasons),
        "message_zh": "".join(reason["message_zh"] for reason in reasons),
    }
