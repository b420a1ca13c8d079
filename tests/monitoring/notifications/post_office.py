"""A real SMTP server on loopback."""

import asyncio
import email
import email.policy
import secrets
import threading
import time
from typing import NamedTuple

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.service import free_port

PASSWORD = "s3cret-of-the-mail"


class Mail(NamedTuple):
    to: str
    subject: str
    text: str
    message: email.message.EmailMessage
    arrived: float


class PostOffice:
    """It refuses the addresses in `unknown`, and hangs on those in `stuck`."""

    def __init__(self):
        self.mails, self.unknown, self.stuck, self.hanging = [], set(), set(), threading.Event()
        self.server = Controller(
            self,
            hostname="127.0.0.1",
            port=free_port(),
            server_hostname="localhost",
            auth_require_tls=False,
            authenticator=lambda *asked: AuthResult(
                success=asked[-1].password == PASSWORD.encode(), handled=False
            ),
        )

    async def handle_RCPT(self, server, session, envelope, address, options):
        while address in self.stuck:
            self.hanging.set()
            await asyncio.sleep(0.02)
        if address in self.unknown:
            return f"550 No such user, says {PASSWORD}"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        for to in envelope.rcpt_tos:
            self.mails.append(Mail(to, str(message["subject"]), message.get_content(), message, time.time()))
        return "250 OK"

    def url(self, *to, password=PASSWORD):
        return (
            f"mailto://seamwatch:{password}@127.0.0.1:{self.server.port}?from=s@mine.test&to={','.join(to)}"
        )

    def to(self, address):
        return [mail for mail in self.mails if mail.to == address]


def address():
    return f"{secrets.token_hex(4)}@mine.test"
