"""What import-linter cannot hold."""

import ast
import re
from collections import Counter

from app.terms.messages import catalogue
from tests.service import ROOT

SOURCES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in (ROOT / "app").rglob("*.py")
}


def test_a_models_row_has_one_owner():
    writers = [
        name for name, text in SOURCES.items() if re.search(r"\bmodels\.(update|insert|delete)\(", text)
    ]
    assert writers == ["app/modelling/catalog/transitions.py"]


def test_no_two_classes_share_a_name():
    names = Counter(name for text in SOURCES.values() for name in re.findall(r"(?m)^class ([A-Z]\w*)", text))
    assert [name for name, count in names.items() if count > 1] == []


def test_every_message_that_the_code_names_exists_and_gets_its_blanks():
    calls = [
        call
        for text in SOURCES.values()
        for call in ast.walk(ast.parse(text))
        if isinstance(call, ast.Call)
        and getattr(call.func, "id", None) in ("say", "conflict")
        and isinstance(call.args[0], ast.Constant)
    ]
    assert len(calls) > 150
    for call in calls:
        name = call.args[0].value if call.func.id == "say" else f"error.{call.args[0].value}"
        given = {keyword.arg for keyword in call.keywords}
        assert None in given or set(re.findall(r"{(\w+)", catalogue()[name].en)) <= given, name


def test_no_message_is_written_in_the_code():
    """Chinese sentences have this punctuation. The words that the ledger reader looks for have none."""
    said = [name for name, text in SOURCES.items() if re.search("[\u4e00-\u9fff][，。]|请", text)]
    assert said == []
