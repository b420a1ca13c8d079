"""The console's pages, files and sign-in. All else it gets from /api/v1, like any client."""

import asyncio
import mimetypes
from importlib.metadata import distribution
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Header, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from app.access import sessions
from app.doors.console.docs import render_docs
from app.doors.console.pages import COOKIE_SECONDS, PLOTLY_PATH, render
from app.doors.web.dependencies import Service
from app.terms.definition import Text

router = APIRouter(include_in_schema=False)

_PAGES = {
    "/": "overview",
    "/new-face": "face_form",
    "/faces/{id}": "face",
    "/faces/{id}/edit": "face_form",
    "/faces/{id}/report": "report",
    "/faces/{id}/rounds": "rounds",
    "/faces/{id}/new-round": "round_form",
    "/faces/{id}/rounds/{round}": "round",
    "/report": "mine_report",
    "/points": "points",
    "/models": "models",
    "/new-model": "new_model",
    "/models/{id}": "predict",
    "/models/{id}/accuracy": "accuracy",
    "/models/{id}/papers": "papers",
    "/models/{id}/versions": "versions",
    "/models/{id}/samples": "samples",
    "/models/{id}/outcomes": "outcomes",
    "/models/{id}/policy": "policy",
    "/keys": "keys",
    "/receivers": "receivers",
    "/webhooks": "webhooks",
    "/mines": "mines",
}
_STATIC = StaticFiles(directory=Path(__file__).with_name("static"))
# Windows' registry may call it plain text, which a browser refuses to run as a module.
mimetypes.add_type("text/javascript", ".js")

FromOwnPage = Annotated[str, Header(alias="X-CSRF-Token")]
"""A browser lets no other site's page add a header, so none can sign a visitor in or out."""


def _add_page(path: str, name: str) -> None:
    @router.get(path, name=name)
    async def page(runtime: Service, request: Request) -> Response:
        return await render(runtime, request, name)


for _path, _name in _PAGES.items():
    _add_page(_path, _name)


@router.get("/docs")
def docs(request: Request) -> Response:
    return render_docs(request)


@router.get(PLOTLY_PATH)
def plotly() -> Response:
    script = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    return FileResponse(str(script), headers={"Cache-Control": "public, max-age=31536000, immutable"})


@router.get("/console/static/{name:path}")
async def static_file(request: Request, name: str) -> Response:
    response = await _STATIC.get_response(name, request.scope)
    response.headers["Cache-Control"] = "no-cache"  # so that an upgrade never mixes old and new modules
    return response


@router.post("/console/session")
async def sign_in(
    runtime: Service, request: Request, key: Annotated[Text, Body(embed=True)], _: FromOwnPage
) -> Response:
    token = await asyncio.to_thread(sessions.start, runtime.database, key)
    # Behind a proxy that ends TLS, only the browser's Origin tells.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response = Response(status_code=204)
    response.set_cookie(
        sessions.COOKIE, token, COOKIE_SECONDS, secure=secure, httponly=True, samesite="strict"
    )
    return response


@router.delete("/console/session")
def sign_out(runtime: Service, request: Request, _: FromOwnPage) -> Response:
    if token := request.cookies.get(sessions.COOKIE):
        sessions.end(runtime.database, token)
    response = Response(status_code=204)
    response.delete_cookie(sessions.COOKIE)
    return response
