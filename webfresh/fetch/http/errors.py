"""The errors of urllib3 and the system, in plain words that hold no URL and so no secret."""

import http.client
import re
import socket
import ssl

import urllib3

from webfresh.errors import CheckError
from webfresh.util.text import one_line

DROPPED = (ConnectionResetError, ConnectionAbortedError, BrokenPipeError, ssl.SSLEOFError)
_UNKNOWN_ISSUER = (
    "; the server's chain is incomplete (browsers fill that in) or its authority is private:"
    " save the issuer's certificate as PEM, and name that file in ca_file"
)


def root_cause(error: BaseException) -> BaseException:
    for _ in range(12):
        inner = (getattr(error, "reason", None), getattr(error, "socket_err", None), *error.args, error.__cause__)
        deeper = next((each for each in inner if isinstance(each, BaseException)), None)
        if deeper is None and isinstance(error, urllib3.exceptions.HTTPError):
            deeper = error.__context__
        if deeper is None:
            break
        error = deeper
    return error


def explain(error: BaseException) -> CheckError:
    cause = root_cause(error)
    where = " (at the proxy)" if isinstance(error, urllib3.exceptions.ProxyError) or "SOCKS" in str(error) else ""
    if isinstance(cause, ssl.SSLCertVerificationError):
        hint = _UNKNOWN_ISSUER if getattr(cause, "verify_code", None) in (20, 21) else ""
        return CheckError(f"the TLS certificate is not valid: {cause.verify_message}{where}{hint}", "connection")
    if isinstance(cause, http.client.IncompleteRead) or "Response ended prematurely" in str(error):
        return cut_short()
    if isinstance(cause, DROPPED):
        return CheckError(
            f"the connection was reset or closed before the response was complete{where}", "connection", transient=True
        )
    if isinstance(cause, TimeoutError | urllib3.exceptions.ReadTimeoutError):
        return CheckError(f"timed out while waiting for the server{where}", "timeout")
    if isinstance(cause, ssl.SSLError):
        reason = str(getattr(cause, "reason", None) or "unknown cause").lower().replace("_", " ")
        return CheckError(f"the TLS connection failed: {reason}{where}", "connection")
    if isinstance(cause, socket.gaierror):
        return CheckError(f"the host name was not found{where}", "connection")
    if isinstance(cause, OSError) and not isinstance(error, ValueError):
        said = cause.strerror.lower() if cause.strerror else re.sub(r"\S+://\S+", "the URL", str(cause))
        return CheckError(f"cannot connect: {one_line(said)}{where}", "connection")
    if isinstance(cause, http.client.HTTPException) or isinstance(error, urllib3.exceptions.ProtocolError):
        return CheckError(f"the response is not valid HTTP ({type(cause).__name__})", "connection")
    return CheckError(f"the URL or a header is not valid ({type(error).__name__})")


def cut_short() -> CheckError:
    return CheckError("the body was cut short", "incomplete", transient=True)


def http_error(status: int, retry_after: float | None) -> CheckError:
    return CheckError(
        f"HTTP {status} {http.client.responses.get(status, '')}".strip(),
        "http",
        http_status=status,
        transient=status in (502, 503, 504) and not retry_after,
        retry_after=retry_after if status in (429, 503) else None,
    )
