import csv
import io
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pytest

from tests.service import cases, ok


def ledger(samples, serial=True):
    lines = ["顶板台账", "序号," * serial + "埋深(m),span,fault,fall,备注"]
    for number, sample in enumerate(samples, 1):
        depth, span, fault = sample["features"].values()
        lines.append(
            f"{number}," * serial + f"{depth},{span},{'有' if fault else '无'},{sample['outcome']},正常"
        )
    return "\r\n".join(lines).encode("gbk")


def upload(service, model, data, status=200, form=None, **params):
    return ok(
        service.api.post(f"{model}/samples/import", files={"file": data}, data=form, params=params), status
    )


def stored(service, model):
    items = ok(service.api.get(f"{model}/samples", params={"limit": 1000}))["items"]
    return [{"features": one["features"], "outcome": one["outcome"]} for one in items]


def test_a_dry_run_shows_the_real_runs_result_and_stores_nothing(service):
    model = service.define()
    service.add(model, cases(20, seed=1))
    dry = upload(service, model, ledger(cases(60)), dry_run=True)
    assert [column["read_as"] for column in dry["columns"]][1:] == ["depth", "span", "fault", "fall", None]
    assert len(stored(service, model)) == 20
    real = upload(service, model, ledger(cases(60)))
    assert real["results"] == dry["results"]
    assert real["redundant"] > 0 < real["accepted"]
    assert stored(service, model)[20:] == cases(60)


@pytest.mark.parametrize("serial", [True, False])
def test_a_growing_ledger_adds_only_its_new_rows_and_points_out_a_changed_one(service, serial):
    model = service.define(min_samples=100)
    week = cases(10) + cases(1)  # a case that really happened twice
    assert upload(service, model, ledger(week, serial))["accepted"] == 11
    assert upload(service, model, ledger(week, serial))["known"] == 11
    later = [*week, *cases(3, seed=1)]
    later[4] = later[4] | {"features": later[4]["features"] | {"depth": 999.0}}
    report = upload(service, model, ledger(later, serial))
    assert (report["accepted"], report["known"], report["changed"]) == (3, 10, 1)
    difference = {"field": "depth", "stored": week[4]["features"]["depth"], "file": 999.0}
    assert report["changed_rows"] == [{"row": 7, "sample": 5, "differences": [difference]}]

    replacing = upload(service, model, ledger(later, serial), replace_changed=True)
    assert sorted(map(str, stored(service, model))) == sorted(map(str, later))
    ok(service.api.delete(f"{model}/imports/{replacing['import_id']}"))
    assert week[4] in stored(service, model)
    assert later[4] not in stored(service, model)


def test_another_ledger_with_the_same_serial_numbers_is_new(service):
    model = service.define(min_samples=100)
    upload(service, model, ledger(cases(10)))
    assert upload(service, model, ledger(cases(10, seed=1)))["accepted"] == 10


def test_a_retired_sample_does_not_come_back_with_the_next_upload(service):
    model = service.define()
    upload(service, model, ledger(cases(5)))
    ok(service.api.delete(f"{model}/samples/2"))
    assert upload(service, model, ledger(cases(5)))["accepted"] == 0


def test_undoing_the_only_import_leaves_the_model_untrained_and_the_file_importable(service):
    model = service.define()
    report = upload(service, model, ledger(cases(40)))
    assert service.settled(model)["status"] == "ready"
    assert ok(service.api.delete(f"{model}/imports/{report['import_id']}"))["undone_at"]
    state = service.settled(model)
    assert (state["status"], state["samples"]["accepted"]) == ("untrained", 0)
    assert upload(service, model, ledger(cases(40)))["accepted"] == 40


def test_all_bad_cells_are_listed_and_nothing_is_stored(service):
    model = service.define()
    data = b"depth,span,fault,fall\n500,5,yes,no\n<0.1,5,yes,no\n500,5,yes,perhaps\n"
    problem = upload(service, model, data, 422)
    assert [(e["row"], e["column"], e["field"]) for e in problem["errors"]] == [
        (3, "A", "depth"),
        (4, "D", "fall"),
    ]
    assert stored(service, model) == []


def test_the_caller_can_map_a_column(service):
    model = service.define()
    data = b"H,span,fault,fall\n500,5,yes,no\n"
    assert upload(service, model, data, 422)["headers"] == ["H", "span", "fault", "fall"]
    upload(service, model, data, 422, form={"mapping": "H=depth"})
    assert upload(service, model, data, form={"mapping": '{"H": "depth"}'})["accepted"] == 1


@pytest.mark.parametrize(("kind", "language"), [("csv", "en"), ("xlsx", "zh")])
def test_an_export_imports_again_unchanged(service, kind, language):
    model, copy = service.define(), service.define()
    samples = cases(3)
    samples[0] |= {"external_id": "=1+1", "observed_at": "2026-03-01T08:30:00Z"}
    service.add(model, samples)
    data = service.api.get(f"{model}/samples/export", params={"format": kind, "language": language}).content
    if kind == "csv":
        assert not any(cell.startswith("=") for row in csv.reader(io.StringIO(data.decode())) for cell in row)
    else:
        assert all(
            cell.data_type != "f" for row in openpyxl.load_workbook(io.BytesIO(data)).active for cell in row
        )
    assert upload(service, model, data)["known"] == 3
    upload(service, copy, data)
    kept = ("features", "outcome", "external_id", "observed_at")
    before, after = (
        [[one[name] for name in kept] for one in ok(service.api.get(f"{each}/samples"))["items"]]
        for each in (model, copy)
    )
    assert before == after


def test_a_filled_in_template_imports(service):
    model = service.define()
    book = openpyxl.load_workbook(io.BytesIO(service.api.get(f"{model}/samples/template").content))
    book.worksheets[0].append([500, 5, "yes", "no"])
    book.save(filled := io.BytesIO())
    assert upload(service, model, filled.getvalue())["accepted"] == 1


def test_a_model_started_from_a_spreadsheet_takes_it(service):
    data = ledger(cases(30))
    drafted = ok(
        service.api.post("/models/draft/file", files={"file": data}, data={"id": "drafted", "target": "fall"})
    )
    ok(service.api.post("/models", json=drafted | {"min_samples": 100}), 201)
    assert upload(service, "/models/drafted", data)["accepted"] == 30


def test_two_uploads_of_one_ledger_at_once_store_it_once(service):
    model, data = service.define(min_samples=10_000), ledger(cases(3000))
    with ThreadPoolExecutor(2) as engineers:
        reports = list(engineers.map(lambda _: upload(service, model, data), range(2)))
    assert sorted((report["accepted"], report["known"]) for report in reports) == [(0, 3000), (3000, 0)]
