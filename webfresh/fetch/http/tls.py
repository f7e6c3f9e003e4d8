"""TLS contexts. Each is built once, since loading the trust store costs as much as ten handshakes."""

import contextlib
import os
import ssl
import threading
from collections.abc import Iterable
from typing import NamedTuple

from webfresh.errors import CheckError
from webfresh.model.request import Request


class Trust(NamedTuple):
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
    def __init__(self) -> None:
        self._built: dict[Trust, ssl.SSLContext] = {}
        self._lock = threading.Lock()

    def __getitem__(self, trust: Trust) -> ssl.SSLContext:
        with self._lock:
            if trust not in self._built:
                self._built[trust] = _build(trust)
            return self._built[trust]

    def prepare(self, trust: Trust) -> None:
        """Build one in the background: OpenSSL needs no GIL, so this overlaps the import of urllib3."""

        def build() -> None:
            with contextlib.suppress(CheckError):  # the job that needs it will say so
                self[trust]

        threading.Thread(target=build, name="webfresh-trust").start()


class _SharedContext(ssl.SSLContext):
    def set_alpn_protocols(self, alpn_protocols: Iterable[str]) -> None:
        """urllib3 calls this for each connection, which frees the list while other threads copy it."""


def _build(trust: Trust) -> ssl.SSLContext:
    context = _SharedContext(ssl.PROTOCOL_TLS_CLIENT)  # TLS 1.2 or later, with names and chains verified
    ssl.SSLContext.set_alpn_protocols(context, ["http/1.1"])
    context.hostname_checks_common_name, context.post_handshake_auth = False, True
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if trust.ignore_dh_key_too_small:
        context.set_ciphers("DEFAULT:@SECLEVEL=1")
    path = trust.ca_file or _usual_bundle()
    try:
        if trust.ssl_no_verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        else:
            context.load_verify_locations(*((None, path) if os.path.isdir(path) else (path, None)))
            for folder in () if trust.ca_file else _usual_folders():
                context.load_verify_locations(capath=folder)
        if trust.client_cert:
            path = trust.client_cert
            context.load_cert_chain(path, trust.client_key, password="")  # never a prompt
    except OSError as error:
        raise CheckError(f"cannot load the certificate in {path}: {error.strerror or error}") from None
    return context


def _usual_folders() -> list[str]:
    """As in OpenSSL, these add to its bundle. The bundle of requests or curl stands alone."""
    is_alone = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    return [] if is_alone else list(filter(None, os.environ.get("SSL_CERT_DIR", "").split(os.pathsep)))


def _usual_bundle() -> str:
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"):
        if path := os.environ.get(name):
            return path
    import certifi

    return certifi.where()
