"""The errors of requests, urllib3 and the system, in plain words that hold no URL and so no secret."""

import http.client
import re
import socket
import ssl

import urllib3

from webfresh.errors import CheckError
from webfresh.util.text import one_line

_DROPPED = (ConnectionResetError, ConnectionAbortedError, BrokenPipeError, ssl.SSLEOFError)
_DEEPEST = 12
_UNKNOWN_ISSUER_CODES = (20, 21)  # OpenSSL's
_UNKNOWN_ISSUER = (
    "; the server's chain is incomplete (browsers fill that in) or its authority is private:"
    " save the issuer's certificate as PEM, and name that file in ca_file"
)


def explain(error: BaseException) -> CheckError:
    chain = _chain(error)
    cause = chain[-1]
    where = ""
    if "SOCKS" in str(error) or any(isinstance(each, urllib3.exceptions.ProxyError) for each in chain):
        where = " (at the proxy)"

    if isinstance(cause, ssl.SSLCertVerificationError):
        message = f"the TLS certificate is not valid: {cause.verify_message}{where}"
        if cause.verify_code in _UNKNOWN_ISSUER_CODES:
            message += _UNKNOWN_ISSUER
        return CheckError(message, "connection")
    if isinstance(cause, http.client.IncompleteRead) or "Response ended prematurely" in str(error):
        return cut_short()
    if isinstance(cause, _DROPPED):
        message = f"the connection was reset or closed before the response was complete{where}"
        return CheckError(message, "connection", transient=True)
    if isinstance(cause, TimeoutError | urllib3.exceptions.ReadTimeoutError):
        return CheckError(f"timed out while waiting for the server{where}", "timeout")
    if isinstance(cause, ssl.SSLError):
        reason = str(getattr(cause, "reason", None) or "unknown cause").lower().replace("_", " ")
        return CheckError(f"the TLS connection failed: {reason}{where}", "connection")
    if isinstance(cause, socket.gaierror):
        return CheckError(f"the host name was not found{where}", "connection")
    if isinstance(cause, OSError) and not isinstance(error, ValueError):
        said = (cause.strerror or "").lower() or re.sub(r"\S+://\S+", "the URL", str(cause))
        return CheckError(f"cannot connect: {one_line(said)}{where}", "connection")
    if any(isinstance(each, http.client.HTTPException | urllib3.exceptions.ProtocolError) for each in chain):
        return CheckError(f"the response is not valid HTTP ({type(cause).__name__})", "connection")
    return CheckError(f"the URL or a header is not valid ({type(error).__name__})")


def is_dropped(error: BaseException) -> bool:
    """Whether the server closed or reset the connection."""
    return isinstance(_chain(error)[-1], _DROPPED)


def cut_short() -> CheckError:
    return CheckError("the body was cut short", "incomplete", transient=True)


def http_error(status: int, retry_after: float | None) -> CheckError:
    message = f"HTTP {status} {http.client.responses.get(status, '')}".strip()
    is_transient = status in (502, 503, 504) and not retry_after
    if status not in (429, 503):
        retry_after = None
    return CheckError(message, "http", http_status=status, transient=is_transient, retry_after=retry_after)


def _chain(error: BaseException) -> list[BaseException]:
    """The error, and those that it wraps, down to the first cause. Each library has its own way to wrap one."""
    chain = [error]
    while len(chain) < _DEEPEST:
        candidates = [getattr(error, "reason", None), getattr(error, "socket_err", None), *error.args, error.__cause__]
        if isinstance(error, urllib3.exceptions.HTTPError):
            candidates.append(error.__context__)
        wrapped = [each for each in candidates if isinstance(each, BaseException)]
        if not wrapped:
            break
        error = wrapped[0]
        chain.append(error)
    return chain
