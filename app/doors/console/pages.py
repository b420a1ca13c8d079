"""A page's frame: its language, its visitor and what its scripts must know. Of mines, it holds only names."""

import asyncio
import time
from importlib.metadata import version
from typing import get_args

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from app.access import sessions
from app.access.callers import ROLES, Caller
from app.access.schemas import Grade
from app.access.scope import DEFAULT_MINE
from app.doors.console.viewpoint import Viewpoint, mine_names
from app.doors.runtime import Runtime
from app.doors.web.authentication import identify
from app.rules.checks import LIMIT_RULES
from app.rules.colours import COLOURS
from app.rules.factors import CHECK_FACTORS, INDEX_FACTORS, SENSED_FACTORS
from app.rules.limits import RULES, FaceKind
from app.rules.round_terms import Ground
from app.rules.setup import DERIVED
from app.rules.thresholds import Position
from app.terms.definition import Hazard
from app.terms.errors import Problem
from app.terms.messages import LANGUAGES, Language, catalogue

PLOTLY_PATH = f"/console/plotly-{version('plotly')}.js"
COOKIE_SECONDS = 400 * 86_400
"""The longest that browsers allow. The service itself decides when a session ends."""
_LANGUAGE_COOKIE = "seamwatch_language"
# The hash of no text at all: plotly.js adds an empty <style>, and fills it by script.
_EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; script-src 'self'; style-src 'self' {_EMPTY_STYLE}; "
    "connect-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}
_FOR_ENGINEERS = ("face_form", "round_form", "new_model", "samples", "outcomes", "policy")
_FOR_ADMINS = ("keys", "receivers", "webhooks", "mines")
_STATUTORY = {
    "colours": COLOURS,
    "kinds": get_args(FaceKind),
    "factors": [
        factor.model_dump(exclude={"aliases", "value_aliases"}, exclude_none=True)
        for factor in CHECK_FACTORS.values()
    ],
    "sensed": [
        factor.model_dump(include={"name", "type", "title", "title_zh", "unit"})
        for factor in SENSED_FACTORS.values()
    ],
    "derived": DERIVED,
    "grades": get_args(Grade),
    "hazards": get_args(Hazard),
    "positions": get_args(Position),
    "limit_units": {name: RULES[name].unit for name in LIMIT_RULES}
    | {name: index.unit for name, index in INDEX_FACTORS.items()},
    "indices": [
        index.model_dump(include={"name", "type", "title", "title_zh", "unit"})
        for index in INDEX_FACTORS.values()
    ],
    "grounds": get_args(Ground),
}
TEMPLATES = Environment(loader=PackageLoader("app.doors.console"), autoescape=True, undefined=StrictUndefined)
TEMPLATES.policies["json.dumps_kwargs"] = {"ensure_ascii": False}


def _language(request: Request) -> Language:
    preferred = request.headers.get("accept-language", "")[:2].lower()
    wishes = request.query_params.get("lang"), request.cookies.get(_LANGUAGE_COOKIE), preferred
    return next((language for wish in wishes for language in LANGUAGES if language == wish), "en")


def _page_for(caller: Caller, name: str) -> str:
    """Nobody is shown a form that the API would refuse them."""
    if name in _FOR_ENGINEERS:
        caller.require("engineer")
    if name in _FOR_ADMINS:
        caller.require("admin")
    return "accuracy" if name == "predict" and not caller.may_act_as("monitor") else name


async def render(runtime: Runtime, request: Request, name: str) -> Response:
    """A stranger gets the sign-in form at the same address, so there is no redirect to abuse."""
    token, language = request.cookies.get(sessions.COOKIE, ""), _language(request)
    caller = await identify(runtime.keyring, dict(request.scope["headers"]), csrf=False)
    view, refusal = Viewpoint(), None
    if caller is None:
        name = "sign_in"
    else:
        names = await asyncio.to_thread(mine_names, runtime.database, caller.scope, language)
        view = Viewpoint(names, caller.scope.mine)
        try:
            view = view.choosing(request.query_params.get("mine"))
            name = _page_for(caller, name)
        except Problem as problem:
            name, refusal = "refused", problem
    words = {key: message.to(language) for key, message in catalogue().items()}
    engineer = caller is not None and caller.may_act_as("engineer")
    context = {
        "id": request.path_params.get("id"),
        "language": language,
        "texts": words,
        "zone": runtime.settings.timezone.key,
        "now": time.time(),
        "csrf": sessions.csrf_token(token),
        "engineer": engineer,
        "dispatcher": caller is not None and caller.may_act_as("dispatcher"),
        "admin": caller is not None and caller.may_act_as("admin"),
        "caller": caller and caller.name,
        "roles": list(ROLES),
        "mines": list(view.names.items()),
        "mine": view.mine,
        "chosen": view.chosen,
        "key_mine": view.key_mine,
        "default_mine": DEFAULT_MINE,
        "plotly": PLOTLY_PATH,
        **_STATUTORY,
    }
    page = TEMPLATES.get_template(f"{name}.html").render(
        page=name,
        query=dict(request.query_params),
        context=context,
        t=words.__getitem__,
        caller=caller,
        view=view,
        link=view.link,
        refusal=refusal,
        engineer=engineer,
        keyless=runtime.keyring.keyless,
        demo=runtime.settings.is_demo,
    )
    response = HTMLResponse(page, refusal.status if refusal else 200, headers=HEADERS)
    if "lang" in request.query_params:
        response.set_cookie(_LANGUAGE_COOKIE, language, COOKIE_SECONDS, httponly=True)
    return response
