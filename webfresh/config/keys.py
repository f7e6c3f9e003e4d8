"""The keys of a job: which group holds each, its other spellings, and what it cannot go with.

A key is a field of one of the structs in `GROUPS`. The field's type says how the value is read and checked, and
gives the JSON Schema. The tables below are only for keys that are special.
"""

import os
from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any, Literal

from msgspec import Struct

from webfresh import filters
from webfresh.config.reader import Field, fields_of, unknown
from webfresh.model.browser import Browser
from webfresh.model.job import Alerts, Comparison, Condition, Schedule
from webfresh.model.request import Request
from webfresh.model.values import Label, Labels, Positive, Program, Role, Secret, ShellLine, normal
from webfresh.util import extras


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
# What the pages under `each` take over from their job: how the site is asked, and who hears of what.
INHERITED = frozenset((
    *Request.__struct_fields__, *Alerts.__struct_fields__, "useragent", "tags", "enabled", "never_minor",
)) - {"method", "data", "encoding", "stderr", "no_redirects", "alert_if", "summarize"}  # fmt: skip

_ANY_SOURCE = {"encoding", "timeout", "max_size", "no_conditional_request", "empty_as_transient", "stderr"}
_HTTP = frozenset((*Request.__struct_fields__, "data_as_json", "params", "useragent")) - _ANY_SOURCE
_IN_BROWSER = frozenset(Browser.__struct_fields__)
UNSUITED = {
    "url": _IN_BROWSER | {"stderr"},
    "browser": frozenset(("stderr", "encoding", "ca_file", "ignore_dh_key_too_small", "no_redirects", "auth")),
    "file": _IN_BROWSER | _HTTP | {"stderr", "paginate"},
    "command": _IN_BROWSER | _HTTP | {"use_browser", "paginate"},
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
    found = {name: (group, field) for group, kind in GROUPS.items() for name, field in fields_of(kind).items()}
    del found["adapters"]  # only a hooks file sets them
    return found


def canonical(key: str) -> str:
    """One spelling for a key and its aliases."""
    return ALIASES.get(normal(key), normal(key))


def misplaced(name: str) -> str:
    """The message for a key that is known under another name or in another place; else empty."""
    hints = {
        **dict.fromkeys(("interval", "schedule", "cron", "frequency"), "did you mean 'every'?"),
        **dict.fromkeys(
            ("selector", *filters.BUILT_IN), f"put it under `filters:`, as `- {name.replace('selector', 'css')}`"
        ),
        **dict.fromkeys(
            ("channels", "report", "display", "job_defaults", "email"), "it belongs in the file that --config names"
        ),
        "jobs": "list the jobs at the top level",
    }
    if name not in hints:
        return ""
    return f"unknown key {name!r}; {hints[name]}"


def unsupported(name: str) -> str:
    """The message for what webchanges or urlwatch has and webfresh lacks; empty for any other name."""
    if name not in _UNSUPPORTED:
        return ""
    return f"webfresh does not support {name}; {_UNSUPPORTED[name]}"


# Keys that are each valid, but could not do what they say in this job

Conflict = tuple[str, str]  # a key, and the reason
_FOR_TEXT = frozenset((
    "ignore_lines", "ignore_text", "ignore_whitespace", "ignore_order", "diff_tool", "diff_filters", "contextlines",
    "additions_only", "deletions_only", "alert_if",
))  # fmt: skip


def conflicts(own: dict[str, Any], values: dict[str, Any], kind: str, channels: frozenset[str]) -> Iterator[Conflict]:
    """`own` are the job's keys, and `values` the same with the defaults."""
    yield from _in_kind(own, kind)
    yield from _in_request(values)
    yield from _in_comparison(own, values)
    yield from _in_pictures(own, values)
    yield from _in_each(own, values, kind)
    if "min_every" in values or "max_every" in values:
        yield from _in_schedule(own, values)
    for channel in values.get("notify") or ():
        if normal(channel) not in channels:
            yield "notify", f"notify: {unknown('channel', channel, channels)} (channels are set in --config)"


def _in_kind(own: dict[str, Any], kind: str) -> Iterator[Conflict]:
    for name, value in own.items():
        if name not in UNSUITED[kind] or value is False:
            continue
        if name in _IN_BROWSER and kind != "command":
            yield name, f"{name} needs use_browser: true"
        else:
            yield name, f"{name} does not apply to a {kind} job"
    if own.get("kind") in ("url", "browser") and kind == "command":
        yield "kind", f"kind {own['kind']} does not fit the job's command"
    if own.get("kind") in ("shell", "command") and kind != "command":
        yield "kind", f"kind {own['kind']} does not fit the job's url"


def _in_request(values: dict[str, Any]) -> Iterator[Conflict]:
    if "data" in values and values["data"].form is None and not values.get("data_as_json"):
        yield "data", "nested data cannot be sent as a form; add data_as_json: true"
    if "client_key" in values and "client_cert" not in values:
        yield "client_key", "client_key needs client_cert"
    for name in ("ca_file", "client_cert", "client_key", "cookie_file"):
        if name in values and not os.path.exists(values[name]):
            yield name, f"{name}: there is no file {values[name]}"
    if values.get("browser", values.get("use_browser")) in ("firefox", "webkit"):
        sent = values | {"headers": values.get("headers", {}).keys() - {"User-Agent"}}
        # Only Chromium can be made to keep the first three from other origins.
        for name in ("headers", "cookies", "data", "connect_over_cdp"):
            if sent.get(name):
                yield name, f"{name} needs a Chromium-based browser"


def _gives_entries(values: dict[str, Any]) -> bool:
    return filters.result_of(values.get("filters", ())) == "entries"


def _in_comparison(own: dict[str, Any], values: dict[str, Any]) -> Iterator[Conflict]:
    if values.get("additions_only") is not None and values.get("deletions_only"):
        yield "deletions_only", "additions_only and deletions_only exclude each other"
    if "differ" in own and "diff_tool" in own:
        yield "diff_tool", "give either differ or diff_tool"
    if "alert_if" in values and values["alert_if"] == Condition():
        yield "alert_if", f"alert_if needs one of {', '.join(Condition.__struct_fields__)}"
    if "alert_if" in values and values["alert_if"].subjects[1:]:
        yield "alert_if", "give `about` once, and name all that matters in it"
    reads_content = Comparison(filters=values.get("filters", ())).reads_content
    if "never_minor" in own and not (reads_content or values.get("each")):
        yield "never_minor", "never_minor needs the content filter, whose rules it names"
    if _gives_entries(values):
        for name in own.keys() & {"differ", "diff_tool", "deletions_only", "compared_versions", "contextlines"}:
            yield name, f"{name} does not apply to a feed, which reports its new and updated entries"
    elif "paginate" in own:
        yield "paginate", "paginate needs entries: end the filters with feed or items"


def _in_pictures(own: dict[str, Any], values: dict[str, Any]) -> Iterator[Conflict]:
    differ = values.get("differ")
    by_looks = differ is not None and differ.name == "image"
    if values.get("screenshot"):
        unsuited = {"filters", "evaluate"}
        if not by_looks:
            unsuited.add("differ")
        for name in own.keys() & unsuited:
            yield name, f"{name} does not apply to a screenshot; narrow it with a selector, or with mask"
        if "font" in own.get("block_elements", ()):
            yield "block_elements", "a screenshot needs its fonts; take font out of block_elements"
    elif "mask" in own:
        yield "mask", "mask needs screenshot"
    if by_looks or values.get("screenshot"):
        if not extras.is_installed("image"):
            yield "differ" if by_looks else "screenshot", extras.missing("image")
        for name in own.keys() & _FOR_TEXT:
            yield name, f"{name} does not apply to an image, which has no text"


def _in_each(own: dict[str, Any], values: dict[str, Any], kind: str) -> Iterator[Conflict]:
    if not values.get("each"):
        yield from ((name, f"{name} needs each") for name in own.keys() & OF_EACH)
    elif not _gives_entries(values):
        yield "each", "each needs entries: end the filters with feed or items"
    elif kind in ("file", "command") and "other_sites" not in values | values["each"].values:
        yield "each", "this job has no site of its own: name those that each may follow, in other_sites"


def _in_schedule(own: dict[str, Any], values: dict[str, Any]) -> Iterator[Conflict]:
    if values.get("every") != "auto":
        for name in own.keys() & {"min_every", "max_every"}:
            yield name, f"{name} needs every: auto"
    usual = Schedule()
    if not 0 < values.get("min_every", usual.min_every) <= values.get("max_every", usual.max_every):
        yield "min_every", "min_every (15m unless set) must be above 0 and at most max_every (1d unless set)"
