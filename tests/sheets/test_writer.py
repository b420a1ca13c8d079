import csv
from datetime import UTC, datetime
from io import BytesIO, StringIO

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.doors.demo.cases import generate
from app.sheets.workbook import Workbook
from app.sheets.writer import sample_table, template, write_table
from app.terms.definition import Definition
from tests.sheets.ledgers import BUILT_IN, ZONE, faults, read

AWKWARD = [
    "=1+1",
    "+86",
    "-",
    "@a",
    "-1+1",
    "'=x",
    "'",
    "007",
    " a ",
    '"/"',
    "NA",
    "合计",
    "<r>&</r>",
    "_x000D_",
]
FORMS = [(kind, language) for kind in ("csv", "xlsx") for language in ("en", "zh")]


def assert_round_trip(definition, samples, kind, language):
    samples = [{"id": 1, "status": "accepted", "observed_at": None, "external_id": None} | s for s in samples]
    rows = read(write_table(*sample_table(definition, samples, language, ZONE), kind), definition).rows
    assert [(r.features, r.outcome, r.observed_at, r.external_id, r.serial) for r in rows] == [
        (s["features"], s["outcome"], s["observed_at"], s["external_id"], None) for s in samples
    ]


@pytest.mark.parametrize(("kind", "language"), FORMS)
@pytest.mark.parametrize("model", BUILT_IN)
def test_exported_samples_import_unchanged(model, kind, language):
    moment = datetime(2024, 3, 5, 23, 30, 1, 123456, tzinfo=UTC)
    samples = [{"features": f, "outcome": o, "observed_at": moment} for f, o in generate(model, 0)[:30]]
    assert_round_trip(BUILT_IN[model], samples, kind, language)


@pytest.mark.parametrize(("kind", "language"), FORMS)
def test_awkward_names_and_texts_import_unchanged(kind, language):
    features = [
        {"name": "=roof", "type": "category", "categories": AWKWARD},
        {"name": "status", "title": "Same", "unit": "times, per shift"},
        {"name": "observed_at", "title": "Same", "optional": True},
    ]
    own = Definition(id="m", features=features, target={"name": "id", "type": "levels", "levels": AWKWARD})
    moment = datetime(2024, 3, 5, tzinfo=UTC)
    samples = [
        {
            "features": {"=roof": t, "status": -0.1 - 0.2},
            "outcome": t,
            "external_id": t,
            "observed_at": moment,
        }
        for t in AWKWARD
    ]
    assert_round_trip(own, samples, kind, language)


TEXT = st.text("=+-@'\" ,;|.#()/01aA无m", min_size=1, max_size=5)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    st.lists(TEXT, min_size=2, max_size=4, unique=True),
    st.floats(-1e18, 1e18),
    st.sampled_from(FORMS),
    st.booleans(),
)
def test_any_text_and_number_import_unchanged(texts, number, form, levels):
    features = [{"name": "roof", "type": "category", "categories": texts}, {"name": "x", "optional": True}]
    target = {"name": "y", "type": "levels", "levels": texts} if levels else {"name": "y", "type": "number"}
    samples = [
        {
            "features": {"roof": t} | ({"x": number} if n else {}),
            "outcome": t if levels else number,
            "external_id": t,
        }
        for n, t in enumerate(texts)
    ]
    assert_round_trip(Definition(id="m", features=features, target=target), samples, *form)


def test_text_never_becomes_a_formula():
    texts = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "{=1}", "http://example.com"]
    data = write_table(texts, [texts, [-1.5, "-72"]], "csv")
    assert data.startswith(b"\xef\xbb\xbf")
    header, row, numbers = csv.reader(StringIO(data.decode("utf-8-sig")))
    assert header == row == ["'" + text for text in texts[:6]] + texts[6:]
    assert numbers == ["-1.5", "-72"]
    for row in openpyxl.load_workbook(BytesIO(write_table(texts, [texts], "xlsx"))).active:
        assert [(cell.value, cell.data_type, cell.hyperlink) for cell in row] == [
            (t, "s", None) for t in texts
        ]


def test_a_workbook_keeps_numbers_and_dates():
    row = (1.5, True, None, datetime(2024, 3, 5, 8, 30))
    assert list(openpyxl.load_workbook(BytesIO(write_table("abcd", [row], "xlsx"))).active.values)[1] == row


@pytest.mark.parametrize(("kind", "language"), FORMS)
@pytest.mark.parametrize("model", BUILT_IN)
def test_a_template_holds_no_sample_and_imports_once_filled(model, kind, language):
    definition = BUILT_IN[model]
    data = template(definition, kind, language)
    assert "no record" in faults(data, definition)[0].message.en
    examples = [column.example for column in (*definition.features, definition.target)]
    if kind == "csv":
        data += ",".join(map(str, examples)).encode()
    else:
        book, file = openpyxl.load_workbook(BytesIO(data)), BytesIO()
        book.active.append(examples)
        book.save(file)
        data = file.getvalue()
    (row,) = read(data, definition).rows
    assert [*row.features.values(), row.outcome] == examples


@pytest.mark.parametrize(("header", "frozen"), [(2, "A4"), (40, None)])
def test_a_header_is_kept_in_view_unless_it_would_fill_the_window(header, frozen):
    book = Workbook()
    book.fill(book.book.add_worksheet(), [["text"]] * 50, header)
    assert openpyxl.load_workbook(BytesIO(book.saved())).active.freeze_panes == frozen
