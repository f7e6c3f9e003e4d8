"""Hands one mail to an SMTP server, under a deadline."""

import base64
import contextlib
import logging
import os
import smtplib
import socket
import ssl
from email.message import EmailMessage
from functools import partial
from typing import Any, NamedTuple

from webfresh.errors import ChannelDown, CheckError, MessageRefused
from webfresh.fetch.http.tls import Trust, authorities
from webfresh.util import deadline

TIMEOUT = 120
_SILENCE = 30
_TOO_LARGE = 552


class Server(NamedTuple):
    host: str
    port: int
    security: str  # "tls", "starttls" or ""
    ca_file: str | None
    user: str
    password: str


class _Client(smtplib.SMTP):
    """An SMTP client that the current deadline can break off at any point."""

    def __init__(self, server: Server) -> None:
        self._server = server
        deadline.current().wait_for(partial(super().__init__, timeout=_SILENCE))  # it looks up this machine's name
        self._host = server.host

    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        limit = deadline.current()
        sock = limit.wait_for(lambda: self._open(host, port, timeout))
        limit.abort = lambda: socket.socket.shutdown(self.sock or sock, socket.SHUT_RDWR)
        return sock

    def _open(self, host: str, port: int, timeout: float) -> socket.socket:
        sock = socket.create_connection((host, port), timeout)
        if self._server.security == "tls":
            return _tls_context(self._server).wrap_socket(sock, server_hostname=host)
        return sock

    def log_in(self, user: str, password: str) -> None:
        """In UTF-8, as RFC 4616 has it. smtplib's `login` knows only ASCII."""
        if (user + password).isascii():
            self.login(user, password)
            return
        self.ehlo_or_helo_if_needed()
        if "PLAIN" in self.esmtp_features.get("auth", "").upper().split():
            code, said = self.docmd("AUTH", f"PLAIN {_base64(chr(0).join(('', user, password)))}")
        else:
            code, said = self.docmd("AUTH", "LOGIN")
            for response in (user, password):
                if code == 334:
                    code, said = self.docmd(_base64(response))
        if code != 235:
            raise smtplib.SMTPAuthenticationError(code, said)

    def rcpt(self, *args: Any, **options: Any) -> tuple[int, bytes]:
        """smtplib would send to the others, and a recipient who is only put off would never get it."""
        code, said = super().rcpt(*args, **options)
        if 400 <= code < 500:
            raise smtplib.SMTPResponseException(code, said)
        return code, said


def send(server: Server, mail: EmailMessage, sender: str, recipients: list[str]) -> None:
    if server.password and not server.security and server.host not in ("localhost", "127.0.0.1", "::1"):
        raise ChannelDown("the password would travel unencrypted; set smtp.starttls or smtp.tls to true")
    refused = None
    try:
        with deadline.Deadline(TIMEOUT), contextlib.closing(_Client(server)) as client:
            _enter(client, server)
            refused = client.send_message(mail, sender, recipients)
            client.quit()
    except (OSError, CheckError) as error:
        if refused is None:  # else it was accepted, whatever became of the goodbye
            raise _explain(error) from None
    if refused:
        logging.getLogger("webfresh").warning("email: the server refused %s", ", ".join(refused))


def _enter(client: _Client, server: Server) -> None:
    code, said = client.connect(server.host, server.port)
    if code != 220:
        raise smtplib.SMTPConnectError(code, said)
    if server.security == "starttls":
        try:
            client.starttls(context=_tls_context(server))
        except smtplib.SMTPNotSupportedError:
            raise ChannelDown(
                "the server does not offer STARTTLS; for a local one, set smtp.starttls to false"
            ) from None
    if server.password:
        client.log_in(server.user, server.password)


def _tls_context(server: Server) -> ssl.SSLContext:
    """`ca_file` stands alone. Without it, what jobs trust is added to what the system does."""
    if server.ca_file:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        context = ssl.create_default_context()
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # from Python 3.13 on, it refuses many a private authority
    for path in authorities(Trust(ca_file=server.ca_file)):
        try:
            if os.path.isdir(path):
                context.load_verify_locations(capath=path)
            else:
                context.load_verify_locations(path)
        except OSError as error:
            raise ChannelDown(f"cannot load the certificate in {path}: {error.strerror or error}") from None
    return context


def _base64(text: str) -> str:
    return base64.b64encode(text.encode("utf-8", "surrogateescape")).decode()


def _explain(error: OSError | CheckError) -> Exception:
    if isinstance(error, smtplib.SMTPResponseException):
        reply = error.smtp_error
        if isinstance(reply, bytes):
            reply = reply.decode(errors="replace")
        message = f"the SMTP server said {error.smtp_code} {reply}"
        if error.smtp_code == _TOO_LARGE or (error.smtp_code >= 500 and isinstance(error, smtplib.SMTPDataError)):
            return MessageRefused(message)
        return ChannelDown(message)
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return ChannelDown("the server refused every recipient")
    if isinstance(error, ssl.SSLCertVerificationError):
        return ChannelDown(f"the server's TLS certificate is not valid: {error.verify_message}")
    return ChannelDown(f"cannot send through the SMTP server: {getattr(error, 'strerror', None) or error}")
