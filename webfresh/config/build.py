"""One entry of a job file, with the config's defaults, to a `Job`."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from webfresh import filters
from webfresh.compare import diff
from webfresh.config import keys
from webfresh.config.conflicts import conflicts
from webfresh.config.http_rules import Written, split_cookies
from webfresh.config.nodes import Node, Pairs
from webfresh.config.reader import INVALID, Reader, boolean, unknown
from webfresh.model.job import Call, Each, Job
from webfresh.model.values import normal
from webfresh.util.redaction import Secrets, safe_url
from webfresh.util.urls import is_web

MAX_PAGES = 1000
_PLAIN = {group: kind() for group, kind in keys.GROUPS.items() if group != "head"}


class Layer(NamedTuple):
    """The keys of a job, or of one section of `job_defaults`."""

    values: dict[str, Any]
    places: dict[str, Node]
    secrets: list[tuple[str, str]]


class Defaults(NamedTuple):
    jobs: dict[str, Layer]
    differs: dict[str, Call]
    channels: frozenset[str]  # the names that `notify` may use


def read_layer(reader: Reader, node: Node) -> Layer:
    layer = Layer({}, {}, [])
    reader.secrets = layer.secrets
    known = keys.job_keys()
    for written, key, value in reader.entries(node):
        name = keys.ALIASES.get(written, written)
        if name not in known:
            reader.complain(
                key, keys.unsupported(name) or keys.misplaced(name) or unknown("key", name, [*known, *keys.ALIASES])
            )
        elif name in layer.places:
            reader.complain(key, f"{written!r} and {layer.places[name].value!r} are the same key; keep one")
        elif not reader.is_empty(value, written):
            layer.places[name] = key
            if (found := reader.read(value, known[name][1].type, written)) is not INVALID:
                layer.values[name] = found
    return layer


def read_each(reader: Reader, node: Node) -> Any:
    """`true`, or the keys of the pages' job."""
    if (flag := boolean(node)) is not None:
        return Layer({}, {}, []) if flag else None
    outer = reader.secrets
    try:
        layer = read_layer(reader, node)
    finally:
        reader.secrets = outer
    outer += layer.secrets
    for name in layer.places.keys() & keys.NOT_FOR_PAGES:
        reader.complain(
            layer.places[name], f"{name} does not apply to the pages; they come from the list, when it is checked"
        )
    return layer


def build_job(reader: Reader, node: Node, index: int, source: str, defaults: Defaults) -> Job | None:
    """None if the entry has a mistake."""
    before = len(reader.problems)
    assert isinstance(node.value, Pairs)
    reader.needs_variables = not any(
        boolean(value) is False and normal(str(key.value)) == "enabled" for key, value in node.value
    )
    own = read_layer(reader, node)
    reader.needs_variables = True
    targets = [name for name in ("url", "navigate", "command") if name in own.places]
    if len(targets) > 1:
        reader.complain(own.places[targets[1]], f"a job has either {targets[0]} or {targets[1]}, not both")
    elif not targets and len(reader.problems) == before:
        reader.complain(node, "a job needs a url or a command")
    if len(targets) != 1 or targets[0] not in own.values:
        return None
    kind = _kind(own.values, defaults)
    values, secrets = _merged(own, kind, defaults)
    for name, message in conflicts(own.values, values, kind, defaults.channels):
        reader.complain(own.places.get(name, node), message)
    if len(reader.problems) > before:
        return None
    each = values.get("each") and _each(
        reader, node, values, partial(_assemble, secrets=secrets, index=index, source=source), defaults
    )
    job = _assemble(values, kind, defaults, secrets, index, source)
    return None if len(reader.problems) > before else replace(job, each=each) if each else job


def _each(reader: Reader, node: Node, parent: dict[str, Any], assemble: Callable[..., Job], defaults: Defaults) -> Each:
    own: Layer = parent["each"]
    limits = {name: value for name, value in (parent | own.values).items() if name in keys.OF_EACH}
    written = {name: value for name, value in own.values.items() if name not in keys.OF_EACH}
    address = {"url": Written("http://page", "http://page")}
    kind = _kind(written | address, defaults)
    inherited = Layer({name: value for name, value in parent.items() if name in keys.INHERITED}, {}, [])
    values, _ = _merged(own._replace(values=written | address), kind, defaults, inherited)
    if not (values.keys() & {"filters", "screenshot", "differ"}):
        values["filters"] = (Call("content", filters.find("content")),)
    for name, message in conflicts(written, values, kind, defaults.channels):
        reader.complain(own.places.get(name, node), f"each: {message}")
    sites = tuple("*" if site.lower() == "true" else site.lower() for site in limits.get("other_sites", ()))
    return Each(assemble(values, kind, defaults), limits.get("max_pages", MAX_PAGES), sites)


def _kind(own: dict[str, Any], defaults: Defaults) -> str:
    if "command" in own:
        return "command"
    inherited = defaults.jobs["all"].values.get("use_browser") if "all" in defaults.jobs and "kind" not in own else None
    if "navigate" in own or own.get("kind") == "browser" or own.get("use_browser", inherited):
        return "browser"
    return "file" if own["url"].value.startswith("file:") else "url"


def _merged(
    own: Layer, kind: str, defaults: Defaults, inherited: Layer | None = None
) -> tuple[dict[str, Any], list[tuple[str, str]]]:
    values: dict[str, Any] = {}
    secrets = []
    for layer in (defaults.jobs.get("all"), defaults.jobs.get("url" if kind == "file" else kind), inherited, own):
        if layer is None:
            continue
        secrets += layer.secrets
        for name, value in layer.values.items():
            if name not in keys.UNSUITED[kind]:
                values[name] = values[name] | value if name in values and isinstance(value, dict) else value
    return values, secrets


def _assemble(
    values: dict[str, Any], kind: str, defaults: Defaults, secrets: list[tuple[str, str]], index: int, source: str
) -> Job:
    _fold_request(values)
    _fold_differ(values, defaults)
    if "file" in values and not values.get("filters") and kind != "browser":  # it goes straight to disk
        values = {"timeout": 600, "max_size": 2_000_000_000} | values
    if isinstance(values.get("use_browser"), str):
        values.setdefault("browser", values["use_browser"])
    grouped: dict[str, dict[str, Any]] = {}
    known = keys.job_keys()
    for name, value in values.items():
        grouped.setdefault(known[name][0], {})[name] = value
    groups = {
        group: keys.GROUPS[group](**grouped[group]) if group in grouped else plain for group, plain in _PLAIN.items()
    }
    if kind != "browser":
        groups["browser"] = None
    written: Written = values.get("url") or values.get("navigate") or Written(values["command"], "")
    url = _with_query(written, values["params"]) if "params" in values else written
    location = safe_url(url.template)
    link = safe_url(values["user_visible_url"]) if "user_visible_url" in values else location
    return Job(
        index=index,
        name=values.get("name") or " ".join(link.split()),
        location=location,
        link=link if is_web(link) and "${" not in link else "",
        id=values.get("id", ""),
        tags=values.get("tags", ()),
        enabled=values.get("enabled", True),
        source=source,
        url=url.value,
        command=values.get("command", ""),
        file=values.get("file"),
        secrets=Secrets.of(secrets),
        written=written.template,
        written_link=values.get("user_visible_url", ""),
        **groups,
    )


def _fold_request(values: dict[str, Any]) -> None:
    if "useragent" in values:
        values["headers"] = values.get("headers", {}) | {"User-Agent": values["useragent"].strip()}
    if "data" in values:
        as_json = values.get("data_as_json")
        content_type = "application/json" if as_json else "application/x-www-form-urlencoded"
        values["data"] = values["data"].json if as_json else values["data"].form
        values["headers"] = {"Content-Type": content_type} | values.get("headers", {})
    if "Cookie" in values.get("headers", ()):
        values["headers"] = headers = dict(values["headers"])
        values["cookies"] = split_cookies(headers.pop("Cookie")) | values.get("cookies", {})


def _fold_differ(values: dict[str, Any], defaults: Defaults) -> None:
    if "diff_tool" in values and (command := diff.find("command")):
        values["differ"] = Call("command", command, {"command": values["diff_tool"]})
    differ = values.get("differ")
    if usual := defaults.differs.get(differ.name if differ else "unified"):
        options = usual.options | (differ.options if differ else {})
        if "contextlines" in values and not (differ and "context_lines" in differ.options):
            options.pop("context_lines", None)
        values["differ"] = Call(usual.name, usual.function, options)


def _with_query(url: Written, query: Written) -> Written:
    joined = []
    for address, extra in zip(url, query, strict=True):
        base, mark, fragment = address.partition("#")
        joined.append(f"{base}{'&' if '?' in base else '?'}{extra}{mark}{fragment}" if extra else address)
    return Written(*joined)
