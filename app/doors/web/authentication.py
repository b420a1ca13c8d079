"""Reads the caller from a request's headers, before any of its body."""

import asyncio
from hmac import compare_digest
from urllib.parse import urlsplit

from starlette.requests import cookie_parser

from app.access import sessions
from app.access.keyring import DEMO_CALLER, Caller, Keyring, digest, unauthorized

LOOPBACK = ("127.0.0.1", "localhost", "::1")


async def authenticate(keyring: Keyring, headers: dict[bytes, bytes]) -> Caller:
    scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
    if key and scheme.lower() == b"bearer":
        key_digest = digest(key.strip())
        if caller := keyring.callers.get(key_digest) or await asyncio.to_thread(keyring.look_up, key_digest):
            return caller
    token = cookie_parser(headers.get(b"cookie", b"").decode("latin-1")).get(sessions.COOKIE, "")
    from_own_page = compare_digest(headers.get(b"x-csrf-token", b""), sessions.csrf_token(token).encode())
    if caller := await visitor(keyring, headers, token if from_own_page else ""):
        return caller
    raise unauthorized()


async def visitor(keyring: Keyring, headers: dict[bytes, bytes], token: str) -> Caller | None:
    """Whoever holds this console session, or else the open demo's caller."""
    if token and (caller := await asyncio.to_thread(sessions.caller_of, keyring.database, token)):
        return caller
    return DEMO_CALLER if keyring.keyless and _from_this_machine(headers) else None


def _from_this_machine(headers: dict[bytes, bytes]) -> bool:
    """Not from another site's page in the user's browser, nor through a name that was pointed here."""
    host = headers.get(b"host", b"").decode("latin-1")
    own = f"http://{host}"
    try:
        return urlsplit(own).hostname in LOOPBACK and headers.get(b"origin", b"").decode("latin-1") in (
            "",
            own,
        )
    except ValueError:
        return False
