"""The keys of a job: which group holds each, its other spellings, and the kinds of job it suits."""

from functools import cache
from typing import Annotated, Any, Literal

from msgspec import Struct

from webfresh import filters
from webfresh.config.reader import Field, fields_of
from webfresh.model.browser import Browser
from webfresh.model.job import Alerts, Comparison, Schedule
from webfresh.model.request import Request
from webfresh.model.values import Label, Labels, Positive, Program, Role, Secret, ShellLine


class Head(Struct):
    """The keys that say what a job is. They are folded into the job, not kept as they are."""

    name: Label
    id: Label
    url: Annotated[Any, Role("address")]
    navigate: Annotated[Any, Role("address")]
    command: ShellLine
    kind: Literal["url", "browser", "shell", "command"]
    use_browser: Annotated[bool | str, Role("use_browser")]
    user_visible_url: Label
    file: Annotated[str, Role("mirror")]
    tags: Labels
    enabled: bool
    params: Annotated[Any, Role("query")]
    data_as_json: bool
    useragent: Secret
    diff_tool: Program
    each: Annotated[Any, Role("each")]
    max_pages: Positive
    other_sites: Labels


GROUPS: dict[str, Any] = {
    "head": Head,
    "request": Request,
    "browser": Browser,
    "comparison": Comparison,
    "schedule": Schedule,
    "alerts": Alerts,
}

ALIASES = {
    "uri": "url",
    "filter": "filters",
    "diff_filter": "diff_filters",
    "context_lines": "contextlines",
    "ignore_cached": "no_conditional_request",
    "ignore_https_errors": "ssl_no_verify",
    "wait_for": "wait_for_selector",
    "wait_for_navigation": "wait_for_url",
}

IDENTITY = frozenset(("name", "id", "url", "navigate", "command", "kind", "file", "user_visible_url", "each"))
OF_EACH = frozenset(("max_pages", "other_sites"))  # they may stand beside `each` or under it
NOT_FOR_PAGES = IDENTITY | {"enabled", "params", *Schedule.__struct_fields__}
# What the pages under `each` take over from their job: how the site is asked, and who hears of them.
INHERITED = frozenset((*Request.__struct_fields__, *Alerts.__struct_fields__, "useragent", "tags", "enabled")) - {
    "method", "data", "encoding", "stderr", "no_redirects", "alert_if", "summarize",
}  # fmt: skip

_ANY_SOURCE = {"encoding", "timeout", "max_size", "no_conditional_request", "empty_as_transient", "stderr"}
_HTTP = frozenset((*Request.__struct_fields__, "data_as_json", "params", "useragent")) - _ANY_SOURCE
_IN_BROWSER = frozenset(Browser.__struct_fields__)
UNSUITED = {
    "url": _IN_BROWSER | {"stderr"},
    "browser": frozenset(("stderr", "encoding", "ca_file", "ignore_dh_key_too_small", "no_redirects")),
    "file": _IN_BROWSER | _HTTP | {"stderr"},
    "command": _IN_BROWSER | _HTTP | {"use_browser"},
}

_PLAIN_TEXT = "site text is always shown as plain text; the nearest thing is monospace"
_FINGERPRINT = "the nearest thing is use_browser: true, which fetches as a real browser"
_LIST_MATCHING = "lists are always aligned item by item; the nearest thing is ignore_order"
_UNSUPPORTED = {
    **dict.fromkeys(("http_client", "http_version", "impersonate", "fingerprints"), _FINGERPRINT),
    **dict.fromkeys(
        ("cutoff_distance_for_pairs", "cutoff_intersection_for_pairs", "threshold_to_diff_deeper"), _LIST_MATCHING
    ),
    "is_markdown": _PLAIN_TEXT,
    "markdown_padded_tables": _PLAIN_TEXT,
    "xmpp": "the nearest thing is an xmpp:// URL under apprise",
    "github_issue": "the nearest thing is run_command with `gh issue create --body-file -`",
}


@cache
def job_keys() -> dict[str, tuple[str, Field]]:
    """Each key's group and field."""
    return {name: (group, field) for group, kind in GROUPS.items() for name, field in fields_of(kind).items()}


def misplaced(name: str) -> str:
    """The message for a key that is known under another name or in another place; else empty."""
    hints = {
        **dict.fromkeys(("interval", "schedule", "cron", "frequency"), "did you mean 'every'?"),
        **dict.fromkeys(
            ("selector", *filters.BUILT_IN), f"put it under `filters:`, as `- {name.replace('selector', 'css')}`"
        ),
        **dict.fromkeys(("report", "display", "job_defaults", "email"), "it belongs in the file that --config names"),
        "jobs": "list the jobs at the top level",
    }
    return f"unknown key {name!r}; {hints[name]}" if name in hints else ""


def unsupported(name: str) -> str:
    """The message for what webchanges or urlwatch has and webfresh lacks; empty for any other name."""
    return f"webfresh does not support {name}; {_UNSUPPORTED[name]}" if name in _UNSUPPORTED else ""
