"""Keys that are each valid, but could not do what they say in this job."""

import os
from collections.abc import Iterator
from typing import Any

from webfresh.config import keys
from webfresh.config.reader import unknown
from webfresh.filters import ENTRY_FILTERS
from webfresh.model.job import Condition, Schedule
from webfresh.util import extras

Conflict = tuple[str, str]  # a key, and the reason
_FOR_TEXT = frozenset((
    "ignore_lines", "ignore_text", "ignore_whitespace", "ignore_order", "diff_tool", "diff_filters", "contextlines",
    "additions_only", "deletions_only", "alert_if",
))  # fmt: skip


def conflicts(own: dict[str, Any], values: dict[str, Any], kind: str, channels: frozenset[str]) -> Iterator[Conflict]:
    """`own` are the job's keys, and `values` the same with the defaults."""
    for name, value in own.items():
        if name in keys.UNSUITED[kind] and value is not False:
            is_for_browser = kind != "command" and keys.job_keys()[name][0] == "browser"
            yield (
                name,
                f"{name} needs use_browser: true" if is_for_browser else f"{name} does not apply to a {kind} job",
            )
    if "kind" in own and (own["kind"] in ("shell", "command")) != (kind == "command"):
        yield "kind", f"kind {own['kind']} does not fit the job's {'command' if kind == 'command' else 'url'}"
    yield from _in_request(values)
    yield from _in_comparison(own, values)
    yield from _in_pictures(own, values)
    yield from _in_each(own, values, kind)
    if "min_every" in values or "max_every" in values:
        yield from _in_schedule(own, values)
    for channel in values.get("notify") or ():
        if channel.lower() not in channels:
            yield "notify", f"notify: {unknown('channel', channel, channels)} (channels are set in --config)"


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


def _in_comparison(own: dict[str, Any], values: dict[str, Any]) -> Iterator[Conflict]:
    if values.get("additions_only") is not None and values.get("deletions_only"):
        yield "deletions_only", "additions_only and deletions_only exclude each other"
    if "differ" in own and "diff_tool" in own:
        yield "diff_tool", "give either differ or diff_tool"
    if "alert_if" in values and values["alert_if"] == Condition():
        yield "alert_if", f"alert_if needs one of {', '.join(Condition.__struct_fields__)}"
    if "alert_if" in values and values["alert_if"].subjects[1:]:
        yield "alert_if", "give `about` once, and name all that matters in it"
    if values.get("filters") and values["filters"][-1].name in ENTRY_FILTERS:
        for name in own.keys() & {"differ", "diff_tool", "deletions_only", "compared_versions", "contextlines"}:
            yield name, f"{name} does not apply to a feed, which reports its new and updated entries"


def _in_pictures(own: dict[str, Any], values: dict[str, Any]) -> Iterator[Conflict]:
    differ = values.get("differ")
    by_looks = differ is not None and differ.name == "image"
    if values.get("screenshot"):
        for name in own.keys() & ({"filters", "evaluate"} if by_looks else {"filters", "evaluate", "differ"}):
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
        yield from ((name, f"{name} needs each") for name in own.keys() & keys.OF_EACH)
    elif not (values.get("filters") and values["filters"][-1].name in ENTRY_FILTERS):
        yield "each", f"each needs entries: end the filters with {' or '.join(ENTRY_FILTERS)}"
    elif kind in ("file", "command") and "other_sites" not in values | values["each"].values:
        yield "each", "this job has no site of its own: name those that each may follow, in other_sites"


def _in_schedule(own: dict[str, Any], values: dict[str, Any]) -> Iterator[Conflict]:
    if values.get("every") != "auto":
        for name in own.keys() & {"min_every", "max_every"}:
            yield name, f"{name} needs every: auto"
    usual = Schedule()
    if not 0 < values.get("min_every", usual.min_every) <= values.get("max_every", usual.max_every):
        yield "min_every", "min_every (15m unless set) must be above 0 and at most max_every (1d unless set)"
