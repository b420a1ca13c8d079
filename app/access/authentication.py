"""Reads the caller from a request's headers, before any of its body."""

import asyncio
from urllib.parse import urlsplit

from app.access.keyring import DEMO_CALLER, Caller, Keyring, digest, unauthorized

LOOPBACK = ("127.0.0.1", "localhost", "::1")


async def authenticate(keyring: Keyring, headers: dict[bytes, bytes]) -> Caller:
    scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
    if key and scheme.lower() == b"bearer":
        key_digest = digest(key.strip())
        if caller := keyring.callers.get(key_digest) or await asyncio.to_thread(keyring.look_up, key_digest):
            return caller
    if keyring.keyless and _from_this_machine(headers):
        return DEMO_CALLER
    raise unauthorized()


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
