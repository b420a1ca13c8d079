"""Fills a demo's database with generated samples, once."""

import json
import platform

from app.access.callers import DEMO_CALLER
from app.access.scope import WHOLE_GROUP
from app.doors.demo.cases import generate
from app.modelling.catalog import rows
from app.modelling.catalog.built_ins import built_ins
from app.modelling.catalog.inputs import Inputs
from app.modelling.samples.admission import NewSample
from app.modelling.samples.service import add
from app.modelling.samples.stores import Stores

SEED = 1
SHOWN_MODEL = "outburst-risk"


def fill(stores: Stores) -> None:
    for definition in built_ins():
        with stores.database.read() as connection:
            if rows.find(connection, WHOLE_GROUP, definition.id).last_sample:
                continue
        add(
            stores,
            DEMO_CALLER,
            definition.id,
            [NewSample(*sample) for sample in generate(definition.id, SEED)],
        )


def curl_line(address: str, keyed: bool) -> str:
    """In double quotes, the only ones that both cmd.exe and sh know."""
    definition = next(definition for definition in built_ins() if definition.id == SHOWN_MODEL)
    body = json.dumps({"features": Inputs(definition).example()})
    variable = "%SEAMWATCH_ADMIN_KEY%" if platform.system() == "Windows" else "$SEAMWATCH_ADMIN_KEY"
    key = f' -H "Authorization: Bearer {variable}"' * keyed
    url = f"{address}/api/v1/models/{SHOWN_MODEL}/predict"
    return f'curl -s {url}{key} -H "Content-Type: application/json" -d {json.dumps(body)}'
