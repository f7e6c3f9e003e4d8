"""Users' Jinja templates: checked at load, run in a sandbox, and with every value escaped for where it stands."""

import html
import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote_plus

from webfresh.compare.diff.unified import as_text
from webfresh.errors import ChannelDown
from webfresh.model.changes import Change, Event, Hunk
from webfresh.model.entries import Entry
from webfresh.report.text import defuse, escape_for_slack
from webfresh.report.times import iso
from webfresh.util.text import encode, one_line, printable

if TYPE_CHECKING:
    import jinja2

Escape = Callable[[Any, str], str]  # a value, and the quotes that are open where it stands

_SLOT = "\0"  # stands for a value in a template's output, until that has been escaped
_MARKDOWN = re.compile(r"(?P<url>https?://[^\s<>()\[\]`]+)|[\\`*_~|#\[\]<>]|^[-+](?= )", re.M)
_ENTRY_FIELDS = ("id", "title", "link", "date", "summary", "author", "updated", "removed")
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

    fields: dict[str, Any] = {
        "status": event.kind,
        "name": event.name,
        "location": event.location,
        "link": event.link or None,
        "diff_url": event.diff_url or None,
        "time": iso(event.time),
        "tags": list(event.tags),
        "note": event.note or None,
        "message": event.message or None,
        "summary": None,
        "diff": None,
        "entries": None,
    }
    if event.change:
        fields["summary"] = summary_of(event.change)
        fields["diff"] = as_text(event.change)
        fields["entries"] = [_entry_fields(entry) for entry in event.change.entries] or None
    return fields


def _entry_fields(entry: Entry) -> dict[str, Any]:
    return {name: getattr(entry, name) for name in _ENTRY_FIELDS}


def template_fields(event: Event) -> dict[str, Any]:
    """With empty values for null, so that filters and loops work on every kind of event."""
    fields = {name: value or "" for name, value in event_fields(event).items()}
    for name in ("tags", "entries"):
        fields[name] = fields[name] or []
    return fields


class Template:
    """`fields` are samples of what it may use. `constants` are put in as they are, and never read as Jinja."""

    def __init__(self, source: str, where: str, fields: Mapping[str, Any], constants: Mapping[str, str]) -> None:
        from jinja2 import TemplateSyntaxError, meta

        if _SLOT in source:
            raise TemplateError("a template cannot hold a NUL character")
        self._where = where
        self._constants = {name: Trusted(value) for name, value in constants.items()}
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
            parts = [before]
            quotes = _open_quotes(before, "")
            for value, text in zip(values, texts, strict=True):
                parts += [escape(value, quotes), text]
                quotes = _open_quotes(text, quotes)
        except Exception as error:  # whatever the user's expressions raise
            raise TemplateError(f"the template failed: {error}") from None
        return "".join(parts)


def _open_quotes(text: str, were_open: str) -> str:
    """Which quotes the template's own text leaves open: `"` for a JSON string, a backtick for code."""
    text = were_open + text.replace("\\\\", "").replace('\\"', "")
    return "".join(mark for mark in '"`' if text.count(mark) % 2)


@cache
def _environment() -> "jinja2.Environment":
    from jinja2 import ChainableUndefined, Undefined, pass_context
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    @pass_context
    def set_aside(context: Any, value: Any) -> str:
        if isinstance(value, Undefined):
            value = None
        context[_SLOT].append(value)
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
    own_members = {*template_fields(SAMPLE), *_ENTRY_FIELDS}
    members = {*own_members, *_LOOP, "items", "keys", "values", "get"}
    members |= {name for name in dir(str) if not name.startswith("_")}
    for node in tree.find_all(nodes.Node):
        member = _member(node)
        if isinstance(node, nodes.Stmt) and not isinstance(node, statements):
            yield node.lineno, "of Jinja's statements, a template takes if, for, with and `set name = value`"
        elif isinstance(node, nodes.Name) and node.name in unknown:
            yield node.lineno, _unknown(node.name, fields)
        elif isinstance(node, nodes.Filter) and node.name not in _environment().filters:
            yield node.lineno, f"unknown filter {node.name!r}"
        elif isinstance(node, nodes.Test) and node.name not in _environment().tests:
            yield node.lineno, f"unknown test {node.name!r}"
        elif isinstance(member, str) and member not in members:
            yield node.lineno, _unknown(member, own_members)


def _member(node: Any) -> object:
    """The name in `a.name`, `a["name"]` or `attribute="name"`."""
    from jinja2 import nodes

    if isinstance(node, nodes.Getattr):
        return node.attr
    if isinstance(node, nodes.Keyword) and node.key == "attribute":
        return getattr(node.value, "value", None)
    if isinstance(node, nodes.Getitem):
        return getattr(node.arg, "value", None)
    return None


def _unknown(name: str, known: Any) -> str:
    return f"unknown field {name!r}; expected {', '.join(sorted(known))}"


# How a value is written in each format, so that a site's text stays text. Each is an `Escape`.


def as_plain(value: Any, quotes: str = "") -> str:
    if value is None:
        return ""
    if isinstance(value, list):
        return ", ".join(map(as_plain, value))
    return printable(str(value))


def as_chat(value: Any, quotes: str = "") -> str:
    if isinstance(value, Trusted):
        return value
    return defuse(as_plain(value))


def as_markdown(value: Any, quotes: str) -> str:
    if isinstance(value, Trusted):
        return value
    if "`" in quotes:  # in code, where a backslash would show
        return as_chat(value).replace("`", "\u02cb")
    return _MARKDOWN.sub(lambda match: match["url"] or f"\\{match[0]}", as_chat(value))


def as_slack(value: Any, quotes: str) -> str:
    if isinstance(value, Trusted):
        return value
    return escape_for_slack(as_chat(value))


def as_header(value: Any, quotes: str) -> str:
    if isinstance(value, Trusted) and value.isprintable():
        return value
    return one_line(as_plain(value), 1000)


def as_data(value: Any, quotes: str) -> str:
    """For a program, which gets text exactly as the site wrote it."""
    if isinstance(value, str):
        return value
    return as_plain(value)


def escape_for_body(content_type: str, markup: Escape) -> Escape:
    """For a request's body of this type, whose texts are in this markup."""

    def throughout(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: throughout(each) for name, each in value.items()}
        if isinstance(value, list | tuple):
            return [throughout(each) for each in value]
        if isinstance(value, int | float | None):
            return value
        return markup(value, "")

    def as_json(value: Any, quotes: str) -> str:
        if '"' in quotes:
            return json.dumps(markup(value, quotes), ensure_ascii=False)[1:-1]
        if isinstance(value, Json):
            value = json.loads(value)
        return json.dumps(throughout(value), ensure_ascii=False)

    kind = content_type.partition(";")[0].strip().lower()
    if is_json(kind):
        return as_json
    if kind == "application/x-www-form-urlencoded":
        return lambda value, quotes: quote_plus(encode(markup(value, quotes)))
    if kind.endswith(("xml", "/html")):
        return lambda value, quotes: html.escape(printable(markup(value, quotes)))
    if kind == "text/markdown":
        return as_markdown
    if kind == "text/plain":
        return markup
    raise ValueError(f"text cannot be escaped for {kind}; the body can be JSON, a form, XML, HTML, Markdown or plain")


def is_json(content_type: str) -> bool:
    return content_type.partition(";")[0].strip().lower().endswith("json")
