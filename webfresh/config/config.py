"""The config file: settings, defaults for jobs, and channels."""

from typing import Any, NamedTuple

from msgspec.structs import replace

from webfresh import notify
from webfresh.compare import diff
from webfresh.config import keys, pipelines
from webfresh.config.build import Defaults, Layer, read_layer
from webfresh.config.nodes import Node, Pairs
from webfresh.config.reader import INVALID, Field, Reader, boolean, fields_of, unknown, unknown_or_hooked
from webfresh.model.job import Call
from webfresh.model.settings import Settings, Style
from webfresh.model.values import normal
from webfresh.notify.channel import Channel, Custom, Section
from webfresh.util.redaction import Secrets

_KINDS = {"all": "all", "url": "url", "browser": "browser", "command": "command", "shell": "command"}
# webchanges asks PyPI for updates unless told not to. webfresh never does, so either value is met.
_SECTIONS = ("job_defaults", "differ_defaults", "report", "footnote", "version_check")


class Config(NamedTuple):
    settings: Settings
    style: Style
    channels: tuple[Channel, ...]
    defaults: Defaults


def read_config(reader: Reader, node: Node | None) -> Config:
    if node is None or node.value is None:
        return Config(Settings(), Style(), (), Defaults({}, {}, frozenset(("stdout",))))
    entries = _entries(reader, node)
    sections = {name: value for name, _, value in entries if name in _SECTIONS}
    fields = fields_of(Settings) | {name: Field(name, Any) for name in _SECTIONS}
    homes = dict.fromkeys(keys.job_keys(), "`job_defaults:` and `all:`") | dict.fromkeys(notify.BUILT_IN, "`report:`")
    for name, key, _ in entries:
        if name in homes:
            reader.complain(key, f"unknown key {name!r}; put it under {homes[name]}")
    rest = Pairs((key, value) for name, key, value in entries if name not in (*_SECTIONS, *homes))
    found = reader.options(Node(rest, node.source, node.line), fields)
    settings = Settings() if found is INVALID else Settings(**found)
    settings = replace(settings, hosts={host.lower(): limit for host, limit in settings.hosts.items()})
    for host in settings.hosts:
        if "/" in host:
            reader.complain(
                next(key for name, key, _ in entries if name == "hosts"), f"hosts: {host} is a URL; give its host alone"
            )
    style, channels, names = _report(reader, sections.get("report"))
    if (
        (note := sections.get("footnote"))
        and note.value
        and (text := reader.read(note, str, "footnote")) is not INVALID
    ):
        style = replace(style, footnote=text)
    defaults = Defaults(
        _job_defaults(reader, sections.get("job_defaults")), _differs(reader, sections.get("differ_defaults")), names
    )
    return Config(settings, style, channels, defaults)


def _entries(reader: Reader, node: Node | None) -> list[tuple[str, Node, Node]]:
    try:
        return list(reader.entries(node)) if node and node.value is not None else []
    except ValueError as error:
        assert node
        reader.complain(node, str(error))
        return []


def _job_defaults(reader: Reader, node: Node | None) -> dict[str, Layer]:
    layers = {}
    for name, key, value in _entries(reader, node):
        if name not in _KINDS:
            hint = f"put {name} under `all:`" if name in keys.job_keys() else unknown("section", name, _KINDS)
            reader.complain(key, f"job_defaults: {hint}")
        elif _entries(reader, value):
            layers[_KINDS[name]] = layer = read_layer(reader, value)
            for own in layer.places.keys() & (keys.IDENTITY if name == "all" else keys.IDENTITY | {"use_browser"}):
                reader.complain(layer.places[own], f"{own} cannot be a default for {name} jobs")
    return layers


def _differs(reader: Reader, node: Node | None) -> dict[str, Call]:
    differs = {}
    for name, _, value in _entries(reader, node):
        if not _entries(reader, value):
            continue
        if function := diff.find(name):
            # A default need not be complete: the job gives the rest.
            fields = {key: field._replace(required=False) for key, field in fields_of(function, 3).items()}
            if (options := reader.options(value, fields)) is not INVALID:
                differs[name] = Call(name, function, options)
        else:
            pipelines.differ_named(reader, name, value)
    return differs


def _report(reader: Reader, node: Node | None) -> tuple[Style, tuple[Channel, ...], frozenset[str]]:
    looks = {name: field for name, field in fields_of(Style).items() if name != "footnote"}
    style: dict[str, Any] = {}
    channels: list[Channel] = []
    names = {"stdout"}
    for name, key, value in _entries(reader, node):
        if name in ("text", "markdown", "html") and isinstance(value.value, Pairs):
            # These send nothing, so `enabled` means nothing there to the peers either.
            value = replace(value, value=Pairs(pair for pair in value.value if pair[0].value != "enabled"))
        if name in looks:
            if value.value is not None and (found := reader.read(value, looks[name].type, name)) is not INVALID:
                style[name] = found
            continue
        names.add(name)
        if not _is_disabled(value):
            reader.secrets = []
            reader.context = f"{name}: "
            try:
                parts = _section(reader, name, key, value)
                secrets = Secrets.of(reader.secrets)
                channels += [Channel.of(name, part, section, secrets) for part, section in parts.items()]
            except ValueError as error:
                reader.complain(key, str(error))
            reader.context = ""
    names.update(part for channel in channels for part in (channel.name, *channel.name.split("/")))
    return Style(**style), tuple(channels), frozenset(names)


def _is_disabled(node: Node) -> bool:
    pairs = node.value if isinstance(node.value, Pairs) else ()
    return any(normal(str(key.value)) == "enabled" and boolean(value) is False for key, value in pairs)


def _section(reader: Reader, name: str, key: Node, node: Node) -> dict[str, Section]:
    plugin = reader.plugins.hooked("channels", name)
    kind = None if plugin else notify.find(name)
    if kind:
        return _built_in(reader, name, kind, node)
    if not (plugin := plugin or reader.plugins.installed("channels", name)):
        if name == "browser":
            raise ValueError("webfresh does not support this channel; the nearest thing is `html: FOLDER`")
        known = [*notify.BUILT_IN, *fields_of(Style)]
        raise ValueError(keys.unsupported(name) or unknown_or_hooked("channel", name, known))
    common = fields_of(Section)
    found = reader.options(node, fields_of(plugin.function, 1) | common, others=plugin.takes_any_option)
    if found is INVALID:
        return {}
    options = {
        name: reader.expand(value) if isinstance(value, str) else value
        for name, value in found.items()
        if name not in common
    }
    return {
        "": Custom(function=plugin.function, options=options, **{name: found[name] for name in found.keys() & common})
    }


def _built_in(reader: Reader, name: str, kind: type[Section], node: Node) -> dict[str, Section]:
    fields = fields_of(kind)
    if name == "apprise" and not (
        isinstance(node.value, Pairs) and any(normal(str(key.value)) in fields for key, _ in node.value)
    ):
        node = Node(Pairs([(Node("urls", node.source, node.line), node)]), node.source, node.line)
    found = reader.options(_in_use(node), fields)
    return {} if found is INVALID else kind(**found).parts()


def _in_use(node: Node) -> Node:
    """The peers' files have '' for each key that is not in use."""
    if not isinstance(node.value, Pairs):
        return node
    return Node(Pairs((key, _in_use(value)) for key, value in node.value if value.value != ""), node.source, node.line)
