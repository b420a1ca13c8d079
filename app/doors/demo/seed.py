"""Fills a demo's database with generated samples, once."""

import json

from app.doors.demo.cases import generate
from app.doors.runtime import Runtime
from app.modelling.catalog import rows
from app.modelling.catalog.built_ins import built_ins
from app.modelling.catalog.inputs import Inputs
from app.modelling.samples.admission import NewSample
from app.modelling.samples.service import add

SEED = 1
SHOWN_MODEL = "outburst-risk"


def fill(runtime: Runtime) -> None:
    for definition in built_ins():
        with runtime.database.read() as connection:
            if rows.find(connection, definition.id).last_sample:
                continue
        add(runtime, "demo", definition.id, [NewSample(*case) for case in generate(definition.id, SEED)])


def curl_line(address: str, keyed: bool) -> str:
    definition = next(definition for definition in built_ins() if definition.id == SHOWN_MODEL)
    body = json.dumps({"features": Inputs(definition).example()})
    key = ' -H "Authorization: Bearer $SEAMWATCH_ADMIN_KEY"' * keyed
    url = f"{address}/api/v1/models/{SHOWN_MODEL}/predict"
    return f"curl -s {url}{key} -H 'Content-Type: application/json' -d '{body}'"
