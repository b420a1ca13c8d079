"""Schemathesis over the whole OpenAPI document."""

import subprocess
import sys
from pathlib import Path

from app.doors.demo.cases import generate
from tests.faults.load import FACE, reading
from tests.service import ADMIN_KEY, kill_tree, ok

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
]


def test_no_5xx_and_no_mismatch_with_the_schema(own_service, database_kind, sized):
    service = own_service.start("--no-worker")
    worker = service.spawn("worker")
    try:
        for model, method in (("outburst-risk", "weighted_bayes"), ("gas-emission", "linear")):
            ok(service.api.patch(f"/models/{model}", json={"methods": [{"name": method}]}))
            service.add(f"/models/{model}", [{"features": f, "outcome": o} for f, o in generate(model, 0)])
            assert service.settled(f"/models/{model}")["status"] == "ready"
    finally:
        kill_tree(worker)  # with no worker, nothing is ever sent to the webhook addresses that it invents
    ok(service.api.put("/faces/3201", json=FACE | {"models": ["outburst-risk"]}))
    ok(service.api.post("/faces/3201/readings", json={"readings": [reading("P", 0.9)]}))
    # It may revoke any key that it can name, so its own must not be one of them.
    spare = ok(service.api.post("/keys", json={"name": "spare", "role": "monitor"}), 201)["id"]
    settings = (
        f'[[operations]]\ninclude-operation-id = "revoke_key"\nparameters = {{ "path.key" = {spare} }}\n'
    )
    # The API itself sends a test, which must not go to an address that was invented.
    settings += '[[operations]]\ninclude-operation-id = "test_receiver"\nenabled = false\n'
    (service.folder / "schemathesis.toml").write_text(settings)
    options = {
        "--header": f"Authorization: Bearer {ADMIN_KEY}",
        "--checks": ",".join(CHECKS),
        "--phases": sized("examples,fuzzing", "examples,coverage,fuzzing"),
        "--max-examples": sized("3", "30"),
        "--seed": "1",
        "--suppress-health-check": "all",
        "--generation-database": "none",
        "--request-timeout": "60",
    }
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{service.url}/openapi.json",
        "--no-color",
    ]
    command += [part for option in options.items() for part in option]
    run = subprocess.run(command, cwd=service.folder, capture_output=True, encoding="utf-8")
    assert run.returncode == 0, run.stdout[-30_000:] + run.stderr
    ok(service.api.get("/me"))  # or it was refused at the door, and tried nothing
    print(
        f"\n{database_kind}:",
        *(line.strip() for line in run.stdout.splitlines() if "generated," in line or "Tested" in line),
    )
