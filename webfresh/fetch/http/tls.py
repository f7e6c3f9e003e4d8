"""TLS contexts. Each is built once, since loading the trust store costs as much as ten handshakes."""

import contextlib
import os
import socket
import ssl
import threading
from collections.abc import Iterable
from typing import NamedTuple

from webfresh.errors import CheckError
from webfresh.model.request import Request

_MOST_SESSIONS = 1000


class Trust(NamedTuple):
    """The keys of a job that shape its TLS context."""

    ssl_no_verify: bool = False
    ca_file: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    ignore_dh_key_too_small: bool = False

    @classmethod
    def of(cls, request: Request) -> "Trust":
        return cls(
            request.ssl_no_verify,
            request.ca_file,
            request.client_cert,
            request.client_key,
            request.ignore_dh_key_too_small,
        )


class Contexts:
    """The context for each `Trust`, built on first use."""

    def __init__(self) -> None:
        self._built: dict[Trust, ssl.SSLContext] = {}
        self._lock = threading.Lock()

    def __getitem__(self, trust: Trust) -> ssl.SSLContext:
        with self._lock:
            if trust not in self._built:
                self._built[trust] = _build(trust)
            return self._built[trust]

    def prepare(self, trust: Trust) -> None:
        """Build one in the background: OpenSSL needs no GIL, so this overlaps the import of requests."""

        def build() -> None:
            with contextlib.suppress(CheckError):  # the job that needs it will say so
                self[trust]

        threading.Thread(target=build, name="webfresh-trust").start()


class _SharedContext(ssl.SSLContext):
    """Resumes the sessions that were kept, so that no certificate is sent and checked again."""

    sessions: dict[tuple[object, object], ssl.SSLSession]  # by server

    def wrap_socket(self, sock: socket.socket, server_hostname: str) -> ssl.SSLSocket:  # type: ignore[override]
        session = self.sessions.get((server_hostname, sock.getpeername()))
        return super().wrap_socket(sock, server_hostname=server_hostname, session=session)

    def set_alpn_protocols(self, alpn_protocols: Iterable[str]) -> None:
        """urllib3 calls this for each connection, which frees the list while other threads copy it."""


def keep_session(sock: object) -> None:
    """Call it once a response has begun, since TLS 1.3 sends its tickets after the handshake."""
    if not (isinstance(sock, ssl.SSLSocket) and isinstance(sock.context, _SharedContext)):
        return
    sessions = sock.context.sessions
    if len(sessions) >= _MOST_SESSIONS:
        sessions.clear()
    with contextlib.suppress(OSError):  # the server has hung up
        session = sock.session
        if session:
            sessions[sock.server_hostname, sock.getpeername()] = session


def _build(trust: Trust) -> ssl.SSLContext:
    context = _SharedContext(ssl.PROTOCOL_TLS_CLIENT)  # TLS 1.2 or later, with names and chains verified
    context.sessions = {}
    ssl.SSLContext.set_alpn_protocols(context, ["http/1.1"])
    context.hostname_checks_common_name = False
    context.post_handshake_auth = True
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if trust.ignore_dh_key_too_small:
        context.set_ciphers("DEFAULT:@SECLEVEL=1")
    if trust.ssl_no_verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    path = ""
    try:
        if not trust.ssl_no_verify:
            for path in authorities(trust):
                if os.path.isdir(path):
                    context.load_verify_locations(capath=path)
                else:
                    context.load_verify_locations(path)
        if trust.client_cert:
            path = trust.client_cert
            context.load_cert_chain(path, trust.client_key, password="")  # never a prompt
    except OSError as error:
        raise CheckError(f"cannot load the certificate in {path}: {error.strerror or error}") from None
    return context


def authorities(trust: Trust) -> list[str]:
    """The files and folders to trust. As in OpenSSL, SSL_CERT_DIR adds to its bundle; any other stands alone."""
    chosen = trust.ca_file or os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    if chosen:
        return [chosen]
    import certifi

    folders = os.environ.get("SSL_CERT_DIR", "").split(os.pathsep)
    return [os.environ.get("SSL_CERT_FILE") or certifi.where(), *filter(os.path.isdir, folders)]
