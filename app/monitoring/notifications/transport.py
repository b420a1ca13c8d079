"""Sends through Apprise, and finds out why it failed.

Apprise answers only yes or no, and its log holds tokens. So its log is dropped, and the reason is put
together from the HTTP answers and the exceptions that it met. No words of a service are kept, only numbers.
"""

import logging
import smtplib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import requests
from apprise import NotifyFormat
from apprise.utils.json import requests_json_payload

from app.monitoring.alerts.attempts import TIMEOUT_SECONDS, Reply, retry_after, unreachable
from app.terms.messages import Message, say

DEADLINE_SECONDS = 60
"""For all of a message's addressees, as a server that drips its answer never times out."""


@dataclass
class Overheard:
    warned: bool = False
    failure: BaseException | None = None
    responses: list[requests.Response] = field(default_factory=list)


_heard: ContextVar[Overheard] = ContextVar("heard")


@contextmanager
def overhearing() -> Iterator[Overheard]:
    token = _heard.set(heard := Overheard())
    try:
        yield heard
    finally:
        _heard.reset(token)


def _note_and_drop(record: logging.LogRecord) -> bool:
    if heard := _heard.get(None):
        heard.warned |= record.levelno == logging.WARNING
        if isinstance(failure := sys.exception(), OSError):  # as those of smtplib and requests are
            heard.failure = failure
    return False


logging.getLogger("apprise").setLevel(logging.DEBUG)
logging.getLogger("apprise").addFilter(_note_and_drop)
logging.getLogger("urllib3").propagate = False  # its warnings quote the address


class _Requests:
    """Stands in for the `requests` module in a plugin, which keeps the answers to itself."""

    def __getattr__(self, name: str) -> Any:
        return getattr(requests, name)

    def post(self, *arguments: Any, **options: Any) -> requests.Response:
        response = requests.post(*arguments, **options)
        if heard := _heard.get(None):
            heard.responses.append(response)
        return response


def send(plugin: Any, title: str, body: str) -> Reply:
    replies: list[Reply] = []
    sender = threading.Thread(target=lambda: replies.append(_send(plugin, title, body)), daemon=True)
    sender.start()
    sender.join(DEADLINE_SECONDS)
    return replies[0] if replies else Reply(error=say("delivery.silent", seconds=DEADLINE_SECONDS))


def _send(plugin: Any, title: str, body: str) -> Reply:
    vars(sys.modules[type(plugin).__module__])["requests"] = _Requests()
    reached: list[object] = []
    plugin.mark_delivered = reached.append
    plugin.socket_connect_timeout = plugin.socket_read_timeout = TIMEOUT_SECONDS
    with overhearing() as heard:
        try:
            sent = plugin.notify(title=title, body=body, body_format=NotifyFormat.TEXT)
        except Exception as failure:  # it waits its turn to be retried, like any other failure
            sent, heard.failure = False, failure
    # With several addressees, the answer that matters is one that refused.
    last = max(reversed(heard.responses), key=lambda one: one.status_code >= 300, default=None)
    status = None if last is None else last.status_code
    if sent and last is not None and not requests_json_payload(last):
        # Each service answers in JSON. Apprise would take a proxy's sign-in page for a yes.
        return Reply(status, say("delivery.stranger"))
    if sent:
        return Reply(status)
    wait = max((retry_after(one.headers.get("retry-after")) for one in heard.responses), default=0)
    why = _why_not(heard.failure) if heard.failure else _refusal(last)
    return Reply(status, say("delivery.partly", why=why) if reached else why, wait, partly=bool(reached))


def _why_not(failure: BaseException) -> Message:
    if isinstance(failure, smtplib.SMTPAuthenticationError):
        return say("delivery.password")
    if isinstance(failure, smtplib.SMTPRecipientsRefused):
        return say("delivery.addressee")
    if isinstance(failure, smtplib.SMTPResponseException):
        return say("delivery.refused", code=failure.smtp_code)
    if isinstance(failure, requests.Timeout | TimeoutError) or isinstance(failure.__context__, TimeoutError):
        return say("delivery.silent", seconds=TIMEOUT_SECONDS)
    return unreachable(type(failure).__name__)


def _refusal(response: requests.Response | None) -> Message:
    if response is None:
        return say("delivery.declined")
    if response.status_code >= 300:
        return say("delivery.status", status=response.status_code)
    answer: dict[str, Any] = requests_json_payload(response)
    code = answer.get("errcode", answer.get("code"))
    return say("delivery.refused", code=code) if isinstance(code, int) else say("delivery.declined")
