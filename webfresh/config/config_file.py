"""The config file: settings, defaults for jobs, and channels."""

import re
from typing import Any, NamedTuple

from webfresh import notify
from webfresh.compare import diff
from webfresh.config import calls, keys
from webfresh.config.jobs import Defaults, Layer, read_layer
from webfresh.config.nodes import Node, Pairs, Parser, Source
from webfresh.config.plugins import Plugin
from webfresh.config.reader import INVALID, Field, Reader, fields_of, is_switched_off, unknown, unknown_or_hooked
from webfresh.errors import ConfigError
from webfresh.model.job import Call
from webfresh.model.settings import Settings, Style
from webfresh.model.values import normal
from webfresh.notify.channel import STDOUT, Channel, Custom, Section
from webfresh.util.redaction import Secrets
from webfresh.util.urls import host_of, is_web

_KINDS = {"all": "all", "url": "url", "browser": "browser", "command": "command", "shell": "command"}
# webchanges asks PyPI for updates unless told not to. webfresh never does, so either value is met.
_SECTIONS = ("job_defaults", "differ_defaults", "report", "channels", "footnote", "version_check")
CHANNEL_NAME = re.compile(r"[^\W_](?:[\w .-]{0,58}[^\W_])?")
NAME_RULE = "a channel's name has up to 60 letters and digits, with spaces, dots, hyphens or underscores between"
_Entry = tuple[str, Node, Node]  # a name, its key and its value


class Config(NamedTuple):
    """All that a config file says."""

    settings: Settings
    style: Style
    channels: tuple[Channel, ...]
    defaults: Defaults


def config_document(parser: Parser, source: Source) -> Node | None:
    documents = [node for node in parser.documents(source) if node.value is not None]
    if len(documents) > 1:
        raise ConfigError(f"{documents[1].where}: a config file holds one document; remove the `---` above")
    return next(iter(documents), None)


def read_config(reader: Reader, node: Node | None) -> Config:
    if node is None or node.value is None:
        return Config(Settings(), Style(), (), Defaults({}, {}, frozenset((STDOUT,))))
    entries = _entries(reader, node)
    sections = {name: value for name, _, value in entries if name in _SECTIONS}
    settings = _settings(reader, node, [entry for entry in entries if entry[0] not in _SECTIONS])
    report = _entries(reader, sections.get("report"))
    style = _style(reader, report, sections.get("footnote"))
    channels, names = _channels(reader, report, sections.get("channels"))
    job_defaults = _job_defaults(reader, sections.get("job_defaults"))
    differs = _differs(reader, sections.get("differ_defaults"))
    return Config(settings, style, channels, Defaults(job_defaults, differs, names))


def _entries(reader: Reader, node: Node | None) -> list[_Entry]:
    """Of a section, which may be absent or empty."""
    if node is None or node.value is None:
        return []
    try:
        return list(reader.entries(node))
    except ValueError as error:
        reader.complain(node, str(error))
        return []


def _settings(reader: Reader, node: Node, entries: list[_Entry]) -> Settings:
    homes = dict.fromkeys(keys.job_keys(), "`job_defaults:` and `all:`") | dict.fromkeys(notify.BUILT_IN, "`report:`")
    pairs = {}
    for name, key, value in entries:
        if name in homes:
            reader.complain(key, f"unknown key {name!r}; put it under {homes[name]}")
        else:
            pairs[name] = key, value
    fields = fields_of(Settings) | {name: Field(name, Any) for name in _SECTIONS}  # so that those are suggested too
    found = reader.options(node.holding(Pairs(pairs.values())), fields)
    if found is INVALID:
        return Settings()
    found["hosts"] = {host.lower(): limit for host, limit in found.get("hosts", {}).items()}
    for host in found["hosts"]:
        if "/" in host:
            key, _ = pairs["hosts"]
            reader.complain(key, f"hosts: {host} is a URL; give its host alone")
    return Settings(**found)


def _job_defaults(reader: Reader, node: Node | None) -> dict[str, Layer]:
    layers = {}
    for name, key, value in _entries(reader, node):
        if name not in _KINDS:
            hint = unknown("section", name, _KINDS)
            if name in keys.job_keys():
                hint = f"put {name} under `all:`"
            reader.complain(key, f"job_defaults: {hint}")
        elif _entries(reader, value):
            layer = read_layer(reader, value)
            layers[_KINDS[name]] = layer
            for own, place in layer.places.items():
                if own in keys.IDENTITY or (own == "use_browser" and name != "all"):
                    reader.complain(place, f"{own} cannot be a default for {name} jobs")
    return layers


def _differs(reader: Reader, node: Node | None) -> dict[str, Call]:
    differs = {}
    for name, _, value in _entries(reader, node):
        if not _entries(reader, value):
            continue
        function = diff.find(name)
        if function is None:
            calls.differ_named(reader, name, value)  # which says why
            continue
        # A default need not be complete: the job gives the rest.
        fields = {key: field._replace(required=False) for key, field in calls.differ_options(function).items()}
        options = reader.options(value, fields)
        if options is not INVALID:
            differs[name] = Call(name, function, options)
    return differs


def _looks() -> dict[str, Field]:
    """The sections of `report` that are no channels."""
    return {name: field for name, field in fields_of(Style).items() if name != "footnote"}


def _style(reader: Reader, report: list[_Entry], footnote: Node | None) -> Style:
    style = {}
    for name, _, value in report:
        if name in ("text", "markdown", "html") and isinstance(value.value, Pairs):
            # These send nothing, so `enabled` means nothing there to the peers either.
            value = value.holding(Pairs(pair for pair in value.value if pair[0].value != "enabled"))
        if name in _looks() and value.value is not None:
            style[name] = reader.read(value, _looks()[name].type, name)
    if footnote and footnote.value:
        style["footnote"] = reader.read(footnote, str, "footnote")
    return Style(**{name: value for name, value in style.items() if value is not INVALID})


def _channels(reader: Reader, report: list[_Entry], named: Node | None) -> tuple[tuple[Channel, ...], frozenset[str]]:
    """Those that are switched on, and all the names that a job may use."""
    channels: list[Channel] = []
    names = {STDOUT}
    for kind, key, value in report:
        if kind not in _looks():
            channels += _parts(reader, kind, kind, key, value)
            names.add(kind)
    names.update(*(channel.names for channel in channels))
    for normal_name, key, value in _entries(reader, named):
        name = str(key.value).strip()
        if not CHANNEL_NAME.fullmatch(name):
            reader.complain(key, NAME_RULE)
        elif normal_name in names:
            reader.complain(key, f"channels: {name} is the name of a channel under `report` already")
        else:
            channels += _parts(reader, name, "", key, value)
            names.add(normal_name)
    names.update(*(channel.names for channel in channels))
    return tuple(channels), frozenset(names)


def _parts(reader: Reader, name: str, kind: str, key: Node, node: Node) -> list[Channel]:
    """The channels of one section. Without a `kind`, the section says which it is."""
    if is_switched_off(node):
        return []
    reader.secrets = []
    reader.context = f"{name}: "
    try:
        if not kind:
            kind, node = _with_kind(reader, node)
        parts = _section(reader, kind, node)
    except ValueError as error:
        reader.complain(key, str(error))
        return []
    finally:
        reader.context = ""
    if name != kind and len(parts) == 1:  # the user's name says it all
        parts = dict.fromkeys([""], *parts.values())
    return [Channel.of(name, kind, part, section, Secrets.of(reader.secrets)) for part, section in parts.items()]


def _with_kind(reader: Reader, node: Node) -> tuple[str, Node]:
    """The kind of a named channel, and its section as it would stand under `report`."""
    if isinstance(node.value, str):
        node = node.holding(Pairs([(node.holding("url"), node)]))
    entries = {name: (key, value) for name, key, value in _entries(reader, node)}
    if "kind" in entries:
        _, kind = entries.pop("kind")
        return normal(str(kind.value)), node.holding(Pairs(entries.values()))
    if "url" not in entries or not isinstance(entries["url"][1].value, str):
        raise ValueError("expected a webhook's address or an Apprise URL, or a `kind` with its keys")
    key, url = entries["url"]
    kind_name = kind_of(reader.expand(str(url.value)).strip())
    entries["url"] = key.holding("urls" if kind_name == "apprise" else "webhook_url"), url
    return kind_name, node.holding(Pairs(entries.values()))


def kind_of(url: str) -> str:
    """The kind of channel that takes this address."""
    if not is_web(url):
        return "apprise"
    if re.fullmatch(r"(\w+\.)?discord(app)?\.com", host_of(url)):
        return "discord"
    if host_of(url) == "hooks.slack.com":
        return "slack"
    return "webhook"


def _section(reader: Reader, name: str, node: Node) -> dict[str, Section]:
    """A hooks file's channel goes before a built-in one, and that before an installed one."""
    plugin = reader.plugins.hooked("channels", name)
    if not plugin:
        kind = notify.find(name)
        if kind:
            return _built_in(reader, name, kind, node)
        plugin = reader.plugins.installed("channels", name)
    if plugin:
        return _custom(reader, plugin, node)
    if name == "browser":
        raise ValueError("webfresh does not support this channel; the nearest thing is `html: FOLDER`")
    known = [*notify.BUILT_IN, *fields_of(Style)]
    raise ValueError(keys.unsupported(name) or unknown_or_hooked("channel", name, known))


def _custom(reader: Reader, plugin: Plugin, node: Node) -> dict[str, Section]:
    common = fields_of(Section)
    options = reader.options(node, fields_of(plugin.function, 1) | common, others=plugin.takes_any_option)
    if options is INVALID:
        return {}
    settings = {name: options.pop(name) for name in options.keys() & common}
    for name, value in options.items():
        if isinstance(value, str):
            options[name] = reader.expand(value)
    return {"": Custom(function=plugin.function, options=options, **settings)}


def _built_in(reader: Reader, name: str, kind: type[Section], node: Node) -> dict[str, Section]:
    fields = fields_of(kind)
    has_options = any(normal(str(key.value)) in fields for key, _ in node.pairs)
    if name == "apprise" and not has_options:
        node = node.holding(Pairs([(node.holding("urls"), node)]))
    found = reader.options(_in_use(node), fields)
    if found is INVALID:
        return {}
    return kind(**found).parts()


def _in_use(node: Node) -> Node:
    """The peers' files have '' for each key that is not in use."""
    if not isinstance(node.value, Pairs):
        return node
    return node.holding(Pairs((key, _in_use(value)) for key, value in node.value if value.value != ""))
