"""The classes of a peer's hooks file, as webfresh's filters; and what to say of those that are no filters."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from webfresh import filters
from webfresh.compat.hooks.classes import FilterBase, PeerState
from webfresh.extract.document import Document
from webfresh.model.job import Call, Job
from webfresh.model.values import normal

BuiltIn = Callable[[str, Any], Call]  # a built-in filter, from its name and options as a job file has them

_INSTEAD = {
    "reporters": """Write a channel in its place:
    def send(message, **options):  # options: the keys of this section
        ...  # message.subject, message.text, message.events
    CHANNELS = {{"{kind}": send}}""",
    "jobs": """Move its retrieve() to a script that prints the content, and watch that:
    command: python fetch.py
  A login needs no code: see initialization_url, cookie_file and a browser job's steps.""",
    "differs": """Move it to a script that is given the old and the new file:
    differ: {{command: python compare.py}}""",
}


class Refused(NamedTuple):
    """A reporter, job or differ class. It is an error only where it is used."""

    part: str
    kind: str
    required: frozenset[str]  # a job with these keys is of this class, even without `kind`
    message: str


class Hooks:
    def __init__(self, file: str, classes: Iterable[Any], built_in: BuiltIn) -> None:
        self.built_in = built_in
        self.named: dict[str, ClassFilter] = {}
        self.refused: list[Refused] = []
        unnamed = []
        for each in classes:
            kind = getattr(each, "__kind__", "")
            if issubclass(each, FilterBase) and kind:
                self.named[normal(kind)] = ClassFilter(each, self)
            elif issubclass(each, FilterBase):
                unnamed.append(ClassFilter(each, self))
            elif kind and each.part in _INSTEAD:
                message = f"{each.__name__} in {file} is a {each.part[:-1]} class, which only {each.peer} can run. "
                message += _INSTEAD[each.part].format(kind=kind)
                self.refused.append(
                    Refused(each.part, normal(kind), frozenset(map(normal, each.__required__)), message)
                )
        in_order = [*(self.named[kind] for kind in sorted(self.named)), *unnamed]
        self.automatic = [each for each in in_order if each.source.match is not FilterBase.match]


class ClassFilter:
    def __init__(self, source: Any, hooks: Hooks) -> None:
        self.source, self._hooks = source, hooks
        self.name: str = getattr(source, "__kind__", "") or source.__name__

    def __call__(self, document: Document, subfilter: Any = None) -> Any:
        """Without a subfilter, it was chosen by `match`."""
        wants_bytes = getattr(self.source, "__uses_bytes__", False) or (subfilter is None and document.is_binary)
        mime_type = document.content_type.partition(";")[0].strip()
        data, new_type = self._run(document, document.data if wants_bytes else document.text, mime_type, subfilter)
        if new_type != mime_type:
            document.content_type = new_type
        return data

    def matches(self, job: Job) -> bool:
        return bool(self._instance(Document("", job)).match())

    def subfilter(self, value: Any) -> Any:
        """What the class is given for this value in a job file. Raises ValueError."""
        if value is None:
            return {}
        if getattr(self.source, "__no_subfilter__", False) and value:
            raise ValueError("takes no value")
        if not isinstance(value, dict):
            default = getattr(self.source, "__default_subfilter__", None)
            return {default: value} if default else value
        known = getattr(self.source, "__supported_subfilters__", value)
        if "<any>" not in known and (unknown := value.keys() - known):
            raise ValueError(f"unknown key {min(unknown)!r}; it takes {', '.join(known) or 'none'}")
        return value

    def _run(self, document: Document, data: Any, mime_type: str, subfilter: Any) -> tuple[Any, str]:
        method, is_webchanges = self._instance(document).filter, self.source.peer == "webchanges"
        if subfilter is None and is_webchanges:
            subfilter = {}
        # Both tools have added an argument over the years, and files of each age are in use.
        count = _arity(method, 3 if is_webchanges else 2)
        result = method(data, mime_type, subfilter) if count == 3 else method(*(data, subfilter)[:count])
        return result if isinstance(result, tuple) else (result, mime_type)

    def _instance(self, document: Document) -> Any:
        state = PeerState(document.job, partial(self._run_any, document), partial(self._run_built_in, document))
        return self.source(state.job, state) if _arity(self.source, 2) == 2 else self.source(state)

    def _run_any(self, document: Document, kind: str, data: Any, mime_type: str, subfilter: Any) -> tuple[Any, str]:
        if own := self._hooks.named.get(normal(kind)):
            return own._run(document, data, mime_type, subfilter)
        return self._run_built_in(document, kind, data, mime_type, subfilter)

    def _run_built_in(self, document: Document, kind: str, data: Any, mime_type: str, options: Any) -> tuple[str, str]:
        if kind == "html2text" and self.source.peer == "urlwatch" and not options:
            options = "re"  # its default, which the calling code expects
        call = self._hooks.built_in(kind, options or None)
        inner = Document(data, document.job, mime_type, document.url)
        return filters.apply([call], inner, allow_empty=True).text, mime_type


def _arity(function: Callable[..., Any], most: int) -> int:
    parameters = inspect.signature(function).parameters.values()
    if any(each.kind is each.VAR_POSITIONAL for each in parameters):
        return most
    return min(sum(each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters), most)
