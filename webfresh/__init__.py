"""Keep many web resources fresh: report what changed, and mirror what `make` depends on."""

import importlib
from typing import TYPE_CHECKING, Any

from webfresh.version import __version__

if TYPE_CHECKING:
    from webfresh.api import History, build, load, preview, run
    from webfresh.api.channels import ChannelStatus, add_channel, channel_statuses, remove_channel
    from webfresh.api.editor import Editor
    from webfresh.config.load import JobList
    from webfresh.errors import (
        BusyError,
        ChannelDown,
        CheckError,
        ClusterError,
        ConfigError,
        DatabaseError,
        DeliveryError,
        MessageRefused,
        NothingMatched,
        WebfreshError,
    )
    from webfresh.model.changes import Event
    from webfresh.model.entries import Entry
    from webfresh.model.job import Job
    from webfresh.model.results import MinorEntry, Result, SearchHit, TimelineEntry
    from webfresh.model.state import MinorChange, Standing, Version
    from webfresh.notify.channel import Message

__all__ = [
    "BusyError", "ChannelDown", "ChannelStatus", "CheckError", "ClusterError", "ConfigError", "DatabaseError",
    "DeliveryError", "Editor", "Entry", "Event", "History", "Job", "JobList", "Message", "MessageRefused",
    "MinorChange", "MinorEntry", "NothingMatched", "Result", "SearchHit", "Standing", "TimelineEntry", "Version",
    "WebfreshError", "__version__", "add_channel", "build", "channel_statuses", "load", "preview", "remove_channel",
    "run",
]  # fmt: skip
_HOMES = (
    "errors",
    "model.changes",
    "model.entries",
    "model.results",
    "model.state",
    "notify.channel",
    "api",
    "api.editor",
    "api.channels",
)


def __getattr__(name: str) -> Any:
    """Nothing is imported until it is used, so that the command starts fast."""
    if name in __all__:
        for home in _HOMES:
            module = importlib.import_module(f"{__name__}.{home}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
