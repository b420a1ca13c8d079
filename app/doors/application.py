"""The API process."""

import asyncio
import os
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, lru_cache

import orjson
from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from app import VERSION
from app.access.scope import WHOLE_GROUP
from app.doors.api import openapi
from app.doors.api.alerts import router as alerts
from app.doors.api.audit import router as audit
from app.doors.api.exchange import router as exchange
from app.doors.api.faces import router as faces
from app.doors.api.forecasts import router as forecasts
from app.doors.api.health import router as health
from app.doors.api.history import router as history
from app.doors.api.keys import router as keys
from app.doors.api.mines import router as mines
from app.doors.api.models import router as models
from app.doors.api.planning import router as planning
from app.doors.api.predictions import router as predictions
from app.doors.api.receivers import router as receivers
from app.doors.api.reports import router as reports
from app.doors.api.rounds import router as rounds
from app.doors.api.samples import router as samples
from app.doors.api.signs import router as signs
from app.doors.api.versions import router as versions
from app.doors.console.docs import ASSETS as DOCS_ASSETS
from app.doors.console.routes import router as console
from app.doors.front.gateway import Gateway
from app.doors.inference_protocol.routes import router as inference_protocol
from app.doors.runtime import Runtime
from app.doors.web import problems
from app.doors.web.authentication import identify, narrowed
from app.learning.similarity import warm_up
from app.modelling.training.registry import ServedModel
from app.platform import logs
from app.platform.processes import calm_the_collector, exit_with_parent, repeat
from app.platform.settings import Settings

ROUTERS = (
    predictions,
    models,
    samples,
    versions,
    faces,
    history,
    forecasts,
    signs,
    rounds,
    planning,
    alerts,
    receivers,
    reports,
    mines,
    exchange,
    keys,
    audit,
    health,
    inference_protocol,
)
FOLLOW_SECONDS = 0.5
DESCRIPTION = """
Warns coal mines of water inrush and of coal and gas outbursts, and forecasts gas emission.

Send a key as `Authorization: Bearer KEY` (the **Authorize** button). Act on each answer's `warning`: it is
the stricter of the model and the statutory checks.
A model advises, and does not replace an accredited appraisal.
"""


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    runtime: Runtime = app.state.runtime
    runtime.keyring.refresh()
    runtime.registry.refresh()
    warm_up()
    runtime.line.start()
    stopping = threading.Event()
    # Apart, so that loading a large version never delays a revocation.
    duties = [repeat(one.refresh, FOLLOW_SECONDS, stopping) for one in (runtime.keyring, runtime.registry)]
    yield
    stopping.set()
    for duty in duties:
        await asyncio.to_thread(duty.join, 5)
    await asyncio.to_thread(runtime.close)


def create_app(settings: Settings) -> Gateway:
    """The database must have been prepared: see `app.doors.startup`."""
    runtime = Runtime(settings)
    app = FastAPIOffline(
        title="Seamwatch",
        version=VERSION,
        description=DESCRIPTION,
        docs_url=None,  # the console serves it
        redoc_url=None,
        static_url=DOCS_ASSETS,
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        strict_content_type=False,  # a key, not the content type, keeps other sites' pages out
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys(problems.HANDLED, problems.handle),
        lifespan=_lifespan,
    )
    app.state.runtime = runtime
    for router in ROUTERS:
        app.include_router(router, prefix="" if router in (health, inference_protocol) else "/api/v1")
    app.include_router(console)
    _serve_openapi(app, runtime)
    proxies = os.environ.get("FORWARDED_ALLOW_IPS", "127.0.0.1,::1")
    return Gateway(ProxyHeadersMiddleware(app, proxies), runtime)  # type: ignore[arg-type]


def _serve_openapi(app: FastAPI, runtime: Runtime) -> None:
    """In place of FastAPI's route, which would build the document on the event loop, and only once."""
    common = cache(lambda: openapi.common_document(app))

    @lru_cache(maxsize=4)
    def document(*models: ServedModel) -> bytes:
        return orjson.dumps(openapi.with_models(common(), list(models)))

    app.router.routes[:] = [route for route in app.routes if getattr(route, "path", None) != app.openapi_url]

    @app.get("/openapi.json", include_in_schema=False)
    async def get_document(request: Request) -> Response:
        """With the models that the reader may use. A stranger gets the built-in ones."""
        caller = await identify(runtime.keyring, dict(request.scope["headers"]), csrf=False)
        if caller and (mine := request.query_params.get("mine")):
            caller = await narrowed(runtime.keyring, caller, mine)
        usable = runtime.registry.usable(caller.scope if caller else WHOLE_GROUP)
        content = await asyncio.to_thread(document, *(one for one in usable if caller or one.built_in))
        return Response(content, headers={"Cache-Control": "no-store"}, media_type="application/json")


def from_environment() -> Gateway:
    """What uvicorn calls, in each API process."""
    settings = Settings()
    logs.configure(settings.log_level)
    exit_with_parent()
    # A thread with work to do hands the interpreter back to the event loop this often.
    sys.setswitchinterval(0.0005)
    app = create_app(settings)
    calm_the_collector()
    return app
