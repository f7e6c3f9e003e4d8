"""One entry of a job file, with the config's defaults, to a `Job`."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from webfresh import filters
from webfresh.compare import diff
from webfresh.config import calls, keys, rules
from webfresh.config.nodes import Node, Pairs
from webfresh.config.reader import INVALID, Reader, Rule, boolean, is_switched_off, unknown
from webfresh.config.rules import Written, split_cookies
from webfresh.model.job import Call, Each, Job
from webfresh.util.redaction import Secrets, safe_url
from webfresh.util.urls import is_web, without_login_and_query

SCHEMES = ("http://", "https://", "file:")
MAX_PAGES = 1000
_MIRROR_LIMITS = {"timeout": 600, "max_size": 2_000_000_000}  # for a body that goes straight to disk
_PLAIN = {group: kind() for group, kind in keys.GROUPS.items() if group != "head"}


class Layer(NamedTuple):
    """The keys of a job, or of one section of `job_defaults`."""

    values: dict[str, Any]
    places: dict[str, Node]
    secrets: list[tuple[str, str]]


class Defaults(NamedTuple):
    """What the config file gives every job."""

    jobs: dict[str, Layer]
    differs: dict[str, Call]
    channels: frozenset[str]  # the names that `notify` may use


def job_nodes(nodes: Iterable[Node], problems: list[str]) -> Iterator[Node]:
    """Each job of a file as a mapping: lists are opened, and a bare URL is a job."""
    for node in nodes:
        if node.pairs:
            yield node
        elif isinstance(node.value, list):
            yield from job_nodes(node.value, problems)
        elif isinstance(node.value, str) and node.value.strip():
            urls = node.value.split()  # YAML folds the lines of a plain list of URLs into one text
            if not urls[0].lower().startswith((*SCHEMES, "${")):
                problems.append(f"{node.where}: expected a URL, or `key: value` lines with a space after the colon")
                continue
            if not all(url.lower().startswith(SCHEMES) for url in urls):
                urls = [node.value]
            for url in urls:
                yield node.holding(Pairs([(node.holding("url"), node.holding(url))]))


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
            _, field = known[name]
            found = reader.read(value, field.type, written)
            if found is not INVALID:
                layer.values[name] = found
    return layer


def _read_each(reader: Reader, node: Node) -> Layer | None:
    """`true`, or the keys of the pages' job."""
    if boolean(node):
        return Layer({}, {}, [])
    if boolean(node) is False:
        return None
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


ROLES: dict[str, Rule] = rules.ROLES | calls.ROLES | {"each": _read_each}


def build_job(reader: Reader, node: Node, index: int, source: str, defaults: Defaults) -> Job | None:
    """None if the entry has a mistake."""
    before = len(reader.problems)
    reader.needs_variables = not is_switched_off(node)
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
    values, secrets = _merged(kind, defaults, own)
    for name, message in keys.conflicts(own.values, values, kind, defaults.channels):
        reader.complain(own.places.get(name, node), message)
    if len(reader.problems) > before:
        return None
    if not values.get("each"):
        return _assemble(values, kind, defaults, secrets, index, source)
    secrets += _secret_folders(secrets)
    page_values, page_kind = _page_keys(reader, node, values, defaults)
    if len(reader.problems) > before:
        return None
    page = _assemble(page_values, page_kind, defaults, secrets, index, source)
    each = _each(page, values | values["each"].values)
    return replace(_assemble(values, kind, defaults, secrets, index, source), each=each)


def _page_keys(reader: Reader, node: Node, parent: dict[str, Any], defaults: Defaults) -> tuple[dict[str, Any], str]:
    """The keys and the kind of the job that watches each page of a list."""
    own: Layer = parent["each"]
    written = {name: value for name, value in own.values.items() if name not in keys.OF_EACH}
    with_address = written | {"url": Written("http://page", "http://page")}
    kind = _kind(with_address, defaults)
    inherited = {name: value for name, value in parent.items() if name in keys.INHERITED}
    values, _ = _merged(kind, defaults, Layer(inherited, {}, []), own._replace(values=with_address))
    if not values.keys() & {"filters", "screenshot", "differ"}:
        values["filters"] = (Call("content", filters.find("content")),)
    for name, message in keys.conflicts(written, values, kind, defaults.channels):
        reader.complain(own.places.get(name, node), f"each: {message}")
    return values, kind


def _secret_folders(secrets: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """The pages of a list at a secret address often begin with a part of it."""
    found = []
    for name, value in secrets:
        address = without_login_and_query(value)
        if is_web(value) and address.rstrip("/").count("/") > 2:
            found.append((f"{name}_PATH", address))
            if address.count("/") > 3:
                found.append((f"{name}_FOLDER", address.rpartition("/")[0]))
    return found


def _each(page: Job, limits: dict[str, Any]) -> Each:
    sites = [site.lower() for site in limits.get("other_sites", ())]
    if "true" in sites:
        sites[sites.index("true")] = "*"
    return Each(page, limits.get("max_pages", MAX_PAGES), tuple(sites))


def _kind(own: dict[str, Any], defaults: Defaults) -> str:
    if "command" in own:
        return "command"
    use_browser = own.get("use_browser")
    if use_browser is None and "kind" not in own and "all" in defaults.jobs:
        use_browser = defaults.jobs["all"].values.get("use_browser")
    if use_browser or "navigate" in own or own.get("kind") == "browser":
        return "browser"
    if own["url"].value.startswith("file:"):
        return "file"
    return "url"


def _merged(kind: str, defaults: Defaults, *layers: Layer) -> tuple[dict[str, Any], list[tuple[str, str]]]:
    """The values and secrets of these layers, on top of the defaults. Mappings are merged, and the rest replaced."""
    values: dict[str, Any] = {}
    secrets = []
    section = "url" if kind == "file" else kind
    for layer in (defaults.jobs.get("all"), defaults.jobs.get(section), *layers):
        if layer is None:
            continue
        secrets += layer.secrets
        for name, value in layer.values.items():
            if name in keys.UNSUITED[kind]:
                continue
            if name in values and isinstance(value, dict):
                value = values[name] | value
            values[name] = value
    return values, secrets


def _assemble(
    values: dict[str, Any], kind: str, defaults: Defaults, secrets: list[tuple[str, str]], index: int, source: str
) -> Job:
    _fold_request(values)
    _fold_differ(values, defaults)
    if "paginate" in values and filters.result_of(values.get("filters", ())) != "entries":
        del values["paginate"]  # a default, which is meant for lists
    if "file" in values and not values.get("filters") and kind != "browser":
        values = _MIRROR_LIMITS | values
    if isinstance(values.get("use_browser"), str):
        values.setdefault("browser", values["use_browser"])
    written: Written = values.get("url") or values.get("navigate") or Written(values["command"], "")
    url = written
    if "params" in values:
        url = Written(*map(_with_query, written, values["params"]))
    location = safe_url(url.template)
    link = location
    if "user_visible_url" in values:
        link = safe_url(values["user_visible_url"])
    name = values.get("name") or " ".join(link.split())
    if not is_web(link) or "${" in link:
        link = ""
    return Job(
        index=index,
        name=name,
        location=location,
        link=link,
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
        **_groups(values, kind),
    )


def _groups(values: dict[str, Any], kind: str) -> dict[str, Any]:
    """Each key goes to the struct that has a field of its name. Jobs share the structs that they leave alone."""
    known = keys.job_keys()
    grouped: dict[str, dict[str, Any]] = {}
    for name, value in values.items():
        group, _ = known[name]
        grouped.setdefault(group, {})[name] = value
    groups = _PLAIN | {group: keys.GROUPS[group](**own) for group, own in grouped.items() if group in _PLAIN}
    if kind != "browser":
        groups["browser"] = None
    return groups


def _fold_request(values: dict[str, Any]) -> None:
    """Turn the keys that are shorthand into headers, cookies and a body."""
    if "useragent" in values:
        values["headers"] = values.get("headers", {}) | {"User-Agent": values["useragent"].strip()}
    if "data" in values:
        if values.get("data_as_json"):
            content_type = "application/json"
            values["data"] = values["data"].json
        else:
            content_type = "application/x-www-form-urlencoded"
            values["data"] = values["data"].form
        values["headers"] = {"Content-Type": content_type} | values.get("headers", {})
    if "Cookie" in values.get("headers", ()):
        values["headers"] = dict(values["headers"])  # it may be the defaults' own
        values["cookies"] = split_cookies(values["headers"].pop("Cookie")) | values.get("cookies", {})


def _fold_differ(values: dict[str, Any], defaults: Defaults) -> None:
    """Turn `diff_tool` into a differ, and put `differ_defaults` behind the job's own options."""
    if "diff_tool" in values:
        command = diff.find("command")
        assert command
        values["differ"] = Call("command", command, {"command": values["diff_tool"]})
    name = "unified"
    own = {}
    if values.get("differ"):
        name = values["differ"].name
        own = values["differ"].options
    if name not in defaults.differs:
        return
    usual = defaults.differs[name]
    options = usual.options | own
    if "contextlines" in values and "context_lines" not in own:
        options.pop("context_lines", None)
    values["differ"] = Call(name, usual.function, options)


def _with_query(address: str, query: str) -> str:
    if not query:
        return address
    base, mark, fragment = address.partition("#")
    separator = "&" if "?" in base else "?"
    return f"{base}{separator}{query}{mark}{fragment}"
