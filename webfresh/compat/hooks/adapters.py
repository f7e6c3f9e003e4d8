"""The classes of a peer's hooks file, as webfresh's filters; and what to say of those that are no filters."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from webfresh import filters
from webfresh.compat.hooks.stand_ins import FilterBase, PeerState
from webfresh.extract.payload import Payload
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
    """What the classes of one file come to."""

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
    """A peer's filter class, called as a filter of ours."""

    def __init__(self, source: Any, hooks: Hooks) -> None:
        self.source = source
        self._hooks = hooks
        self.name: str = getattr(source, "__kind__", "") or source.__name__

    def __call__(self, payload: Payload, subfilter: Any = None) -> Any:
        """Without a subfilter, it was chosen by `match`."""
        wants_bytes = getattr(self.source, "__uses_bytes__", False) or (subfilter is None and payload.is_binary)
        mime_type = payload.content_type.partition(";")[0].strip()
        data, new_type = self._run(payload, payload.data if wants_bytes else payload.text, mime_type, subfilter)
        if new_type != mime_type:
            payload.content_type = new_type
        return data

    def matches(self, job: Job) -> bool:
        return bool(self._instance(Payload("", job)).match())

    def subfilter(self, value: Any) -> Any:
        """What the class is given for this value in a job file. Raises ValueError."""
        if value is None:
            return {}
        if getattr(self.source, "__no_subfilter__", False) and value:
            raise ValueError("takes no value")
        if not isinstance(value, dict):
            default = getattr(self.source, "__default_subfilter__", None)
            if default:
                return {default: value}
            return value
        known = getattr(self.source, "__supported_subfilters__", value)
        unknown = value.keys() - known
        if unknown and "<any>" not in known:
            raise ValueError(f"unknown key {min(unknown)!r}; it takes {', '.join(known) or 'none'}")
        return value

    def _run(self, payload: Payload, data: Any, mime_type: str, subfilter: Any) -> tuple[Any, str]:
        method = self._instance(payload).filter
        is_webchanges = self.source.peer == "webchanges"
        if subfilter is None and is_webchanges:
            subfilter = {}
        # Both tools have added an argument over the years, and files of each age are in use.
        count = _arity(method, 3 if is_webchanges else 2)
        arguments = [(), (data,), (data, subfilter), (data, mime_type, subfilter)][count]
        result = method(*arguments)
        if isinstance(result, tuple):
            return result
        return result, mime_type

    def _instance(self, payload: Payload) -> Any:
        state = PeerState(payload.job, partial(self._run_any, payload), partial(self._run_built_in, payload))
        if _arity(self.source, 2) == 2:
            return self.source(state.job, state)
        return self.source(state)

    def _run_any(self, payload: Payload, kind: str, data: Any, mime_type: str, subfilter: Any) -> tuple[Any, str]:
        own = self._hooks.named.get(normal(kind))
        if own:
            return own._run(payload, data, mime_type, subfilter)
        return self._run_built_in(payload, kind, data, mime_type, subfilter)

    def _run_built_in(self, payload: Payload, kind: str, data: Any, mime_type: str, options: Any) -> tuple[str, str]:
        if kind == "html2text" and self.source.peer == "urlwatch" and not options:
            options = "re"  # its default, which the calling code expects
        call = self._hooks.built_in(kind, options or None)
        inner = Payload(data, payload.job, mime_type, payload.url)
        return filters.apply([call], inner, allow_empty=True).text, mime_type


def _arity(function: Callable[..., Any], most: int) -> int:
    parameters = inspect.signature(function).parameters.values()
    if any(each.kind is each.VAR_POSITIONAL for each in parameters):
        return most
    return min(sum(each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters), most)
