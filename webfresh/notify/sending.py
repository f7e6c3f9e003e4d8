"""Sends requests to a service at its pace, and waits when it asks for that."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from webfresh.errors import ChannelDown, CheckError, DeliveryError, MessageRefused

Value = TypeVar("Value")
LONGEST_WAIT = 60  # for one message, in all; past that it stays pending
BURST = 5
_BACKOFF = (2, 4, 8)  # where the service does not say how long
_thread = threading.local()
_booked: dict[str, float] = {}  # for each destination, when its messages so far are paid off


def pace(destination: str, seconds: float) -> None:
    """After a short burst, leave this long between messages. One thread sends to a destination."""
    now = time.monotonic()
    _booked[destination] = booked = max(_booked.get(destination, now), now) + seconds
    wait = booked - BURST * seconds - now
    if wait > 0:
        time.sleep(wait)


def patiently(attempt: Callable[[], Value]) -> Value:
    """Repeat what a rate limit put off. A CheckError that remains is raised as a DeliveryError."""
    left = float(LONGEST_WAIT)
    backoff = iter(_BACKOFF)
    while True:
        try:
            return attempt()
        except CheckError as error:
            wait = error.retry_after
            if not wait and error.http_status == 429:
                wait = next(backoff, None)
            if not wait or wait > left:
                raise _kind(error.http_status)(str(error)) from None
        time.sleep(wait)
        left -= wait


def call(method: str, url: str, body: bytes | None, headers: Mapping[str, str], *, reads: bool = False) -> bytes:
    """The response's body, if it `reads`. Raises a DeliveryError unless the status is 2xx."""
    from webfresh.fetch.http.client import exchange
    from webfresh.fetch.http.tls import Contexts
    from webfresh.fetch.http.transport import Transport

    with one_transport():
        _thread.transport = transport = _thread.transport or Transport(Contexts())
        return patiently(lambda: exchange(transport, method, url, body, dict(headers), wants_body=reads))


@contextlib.contextmanager
def one_transport() -> Iterator[None]:
    """This thread's calls inside it share one, as to load the trust store costs more than a message does."""
    if hasattr(_thread, "transport"):
        yield
        return
    _thread.transport = None
    try:
        yield
    finally:
        transport = vars(_thread).pop("transport")
        if transport:
            transport.close()


class Forbidden(DeliveryError):
    """HTTP 403, which may be about the message or about the sender."""


def _kind(status: int | None) -> type[DeliveryError]:
    if status in (400, 413, 414, 415, 422):
        return MessageRefused
    if status == 403:
        return Forbidden
    if status in (406, 500):
        return DeliveryError
    return ChannelDown
