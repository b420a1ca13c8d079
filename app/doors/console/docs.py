"""The API's docs: Swagger UI, on a page that holds the console session's CSRF token."""

from fastapi import Request, Response
from fastapi.responses import HTMLResponse

from app.access import sessions
from app.doors.console.pages import HEADERS, TEMPLATES
from app.terms.messages import say

ASSETS = "/static-offline-docs"
"""Where fastapi-offline serves Swagger UI."""
# Swagger UI styles elements inline, and keeps its icons in its style sheet.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; connect-src 'self'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def render_docs(request: Request) -> Response:
    csrf = sessions.csrf_token(request.cookies.get(sessions.COOKIE, ""))
    page = TEMPLATES.get_template("docs.html").render(title=say("frame.api").en, assets=ASSETS, csrf=csrf)
    return HTMLResponse(page, headers=HEADERS | {"Content-Security-Policy": _POLICY})
