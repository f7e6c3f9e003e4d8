"""Users' Jinja templates: checked at load, run in a sandbox, and with every value escaped for where it stands."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import msgspec

from webfresh.compare.diff.unified import as_text
from webfresh.errors import ChannelDown
from webfresh.model.changes import Change, Hunk
from webfresh.model.entries import Entry
from webfresh.model.events import Event
from webfresh.report.times import iso

if TYPE_CHECKING:
    import jinja2

Escape = Callable[[Any, str], str]  # a value, and the quotes that are open where it stands

_SLOT = "\0"
_ENTRY = Entry("1", "A title", "https://example.org/1", "2000-01-01", "A summary")
_CHANGE = Change([Hunk(0, 0, ["-a", "+b"])], entries=[_ENTRY])
SAMPLE = Event("changed", "A job", "https://example.org/", 0, note="A note", tags=("a",), change=_CHANGE)
_LOOP = ("index", "index0", "revindex", "revindex0", "first", "last", "length", "previtem", "nextitem", "cycle")


class Trusted(str):
    """Text that is the user's own, or that is fit for the channel's chat markup already."""


class Json(str):
    """What the `tojson` filter gives."""


class TemplateError(ValueError):
    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


def event_fields(event: Event) -> dict[str, Any]:
    """An event as JSON webhooks and templates get it."""
    from webfresh.compare.diff.summary import summary_of

    change = event.change
    return {
        "status": event.kind,
        "name": event.name,
        "location": event.location,
        "link": event.link or None,
        "time": iso(event.time),
        "tags": list(event.tags),
        "note": event.note or None,
        "message": event.message or None,
        "summary": summary_of(change) if change else None,
        "diff": as_text(change) if change else None,
        "entries": msgspec.to_builtins(change.entries) if change and change.entries else None,
    }


def template_fields(event: Event) -> dict[str, Any]:
    """With empty values for null, so that filters and loops work on every kind of event."""
    fields = event_fields(event)
    return {name: value or "" for name, value in fields.items()} | {
        name: fields[name] or [] for name in ("tags", "entries")
    }


class Template:
    """`fields` are samples of what it may use. `constants` are put in as they are, and never read as Jinja."""

    def __init__(self, source: str, where: str, fields: Mapping[str, Any], constants: Mapping[str, str]) -> None:
        from jinja2 import TemplateSyntaxError, meta

        if _SLOT in source:
            raise TemplateError("a template cannot hold a NUL character")
        self._where, self._constants = where, {name: Trusted(value) for name, value in constants.items()}
        try:
            tree = _environment().parse(source)
            self.names = meta.find_undeclared_variables(tree) - constants.keys()
            for line, problem in _problems(tree, self.names - fields.keys(), fields):
                raise TemplateError(problem, line)
            self._template = _environment().from_string(tree)
        except TemplateSyntaxError as error:
            raise TemplateError(f"not a valid template: {error.message}", error.lineno) from None
        except RecursionError:
            raise TemplateError("the template is nested too deep") from None
        self._run(fields, lambda value, _: "")

    def render(self, fields: Mapping[str, Any], escape: Escape) -> str:
        try:
            return self._run(fields, escape)
        except TemplateError as error:
            raise ChannelDown(f"{self._where}: {error}") from None

    def _run(self, fields: Mapping[str, Any], escape: Escape) -> str:
        values: list[Any] = []
        try:
            before, *texts = self._template.render({**fields, **self._constants, _SLOT: values}).split(_SLOT)
            parts, seen = [before], _Position(before)
            for value, text in zip(values, texts, strict=True):
                parts += [escape(value, seen.open), text]
                seen.advance(text)
        except Exception as error:  # whatever the user's expressions raise
            raise TemplateError(f"the template failed: {error}") from None
        return "".join(parts)


class _Position:
    """Which quotes the template's own text has left open: `"` for a JSON string, a backtick for code."""

    def __init__(self, text: str) -> None:
        self.open = ""
        self.advance(text)

    def advance(self, text: str) -> None:
        text = text.replace("\\\\", "").replace('\\"', "")
        self.open = "".join(mark for mark in '"`' if (text.count(mark) + (mark in self.open)) % 2)


@cache
def _environment() -> "jinja2.Environment":
    from jinja2 import ChainableUndefined, Undefined, pass_context
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    @pass_context
    def set_aside(context: Any, value: Any) -> str:
        context[_SLOT].append(None if isinstance(value, Undefined) else value)
        return _SLOT

    environment = ImmutableSandboxedEnvironment(
        finalize=set_aside, undefined=ChainableUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals.clear()
    del environment.filters["safe"]  # nothing is let past the escaping
    environment.filters["tojson"] = lambda value: Json(json.dumps(value, ensure_ascii=False, default=lambda _: None))
    return environment


def _problems(tree: Any, unknown: set[str], fields: Mapping[str, Any]) -> Iterator[tuple[int, str]]:
    from jinja2 import nodes

    # These read other files, or pass on output before its values are in it.
    statements = (nodes.Output, nodes.If, nodes.For, nodes.Assign, nodes.With)
    members = {*template_fields(SAMPLE), *Entry.__struct_fields__, *_LOOP, "items", "keys", "values", "get"}
    members |= {name for name in dir(str) if not name.startswith("_")}
    for node in tree.find_all(nodes.Node):
        if isinstance(node, nodes.Stmt) and not isinstance(node, statements):
            yield node.lineno, "of Jinja's statements, a template takes if, for, with and `set name = value`"
        elif isinstance(node, nodes.Name) and node.name in unknown:
            yield node.lineno, _unknown(node.name, fields)
        elif isinstance(node, nodes.Filter) and node.name not in _environment().filters:
            yield node.lineno, f"unknown filter {node.name!r}"
        elif isinstance(node, nodes.Test) and node.name not in _environment().tests:
            yield node.lineno, f"unknown test {node.name!r}"
        elif isinstance(name := _member(node), str) and name not in members:
            yield node.lineno, _unknown(name, {*template_fields(SAMPLE), *Entry.__struct_fields__})


def _member(node: Any) -> object:
    """The name in `a.name`, `a["name"]` or `attribute="name"`."""
    from jinja2 import nodes

    if isinstance(node, nodes.Getattr):
        return node.attr
    if isinstance(node, nodes.Keyword) and node.key == "attribute":
        return getattr(node.value, "value", None)
    return getattr(node.arg, "value", None) if isinstance(node, nodes.Getitem) else None


def _unknown(name: str, known: Any) -> str:
    return f"unknown field {name!r}; expected {', '.join(sorted(known))}"
