"""Every error that webfresh raises on purpose. Each message is fit to show as it is."""

from typing import Literal

Cause = Literal["http", "connection", "timeout", "redirects", "incomplete", "empty", "other"]


class WebfreshError(Exception):
    """The base of the errors below."""


class ConfigError(WebfreshError):
    """Mistakes in a job file, a config file or the arguments."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class DatabaseError(WebfreshError):
    """The history database is foreign, newer, damaged or cannot be written."""


class BusyError(WebfreshError):
    """Another run holds the history database."""


class ClusterError(WebfreshError):
    """The cluster cannot be reached, or has no workers."""


class CheckError(WebfreshError):
    """One job could not be fetched, filtered or compared."""

    def __init__(
        self,
        message: str,
        cause: Cause = "other",
        *,
        http_status: int | None = None,
        transient: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.cause = cause
        self.http_status = http_status
        self.transient = transient
        self.retry_after = retry_after


class NothingMatched(CheckError):
    """A filter found nothing of what it looks for."""


class DeliveryError(WebfreshError):
    """A channel did not take a message, and it is not known why."""


class ChannelDown(DeliveryError):
    """A channel would take no message at present."""


class MessageRefused(DeliveryError):
    """A channel works, but will not take this message."""
