import csv
import io

import openpyxl

from tests.service import cases, ok


def test_import_and_predict_by_the_command_beside_a_running_service(service, tmp_path):
    model, ledger = service.define(), tmp_path / "台账.csv"
    name = model.rpartition("/")[2]
    lines = [",".join(map(str, [*sample["features"].values(), sample["outcome"]])) for sample in cases(40)]
    ledger.write_text("\n".join(["H,span,fault,fall", *lines]))

    refused = service.command("import", name, ledger)
    assert (refused.returncode, "depth" in refused.stderr, "Traceback" in refused.stderr) == (1, True, False)
    assert "40 accepted" in service.command("import", name, ledger, "--map", "H=depth").stdout
    assert service.settled(model)["status"] == "ready"

    printed = service.command("predict", name, ledger, "--map", "H=depth").stdout
    answers = list(csv.DictReader(io.StringIO(printed.removeprefix("\ufeff"))))
    assert sum((float(answer["P(yes)"]) > 0.5) == (answer["fall"] == "yes") for answer in answers) >= 30
    assert ok(service.api.get(f"/predictions/{answers[0]['prediction_id']}"))["caller"].startswith("command")
    service.command("predict", name, ledger, "--map", "H=depth", "-o", tmp_path / "out.xlsx")
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active.max_row == 41
    assert service.command("predict", name, ledger, "-o", ledger).returncode != 0
    assert ledger.read_text().startswith("H,span")


def test_a_taken_port_gets_one_clear_line(service):
    result = service.command("serve", "--port", service.port)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert "in use" in result.stderr
