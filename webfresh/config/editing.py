"""Changes a job file and leaves the rest of it as it is, byte for byte."""

import codecs
import re
from collections.abc import Callable, Sequence
from typing import Any

import yaml

from webfresh import mirror
from webfresh.config.nodes import Node, Pairs, Parser, Source
from webfresh.errors import CheckError, ConfigError

Verify = Callable[[Source], object]  # raises ConfigError for a file that must not be saved


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)  # as people write lists


def dump(job: dict[str, Any]) -> str:
    return yaml.dump(job, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10**6)


def append_jobs(path: str, jobs: Sequence[dict[str, Any]], verify: Verify) -> None:
    source = Source.open_or_new(path)
    codec, text = _text(source)
    documents = [node for node in Parser().documents(source) if node.value is not None]
    dumped = [dump(job) for job in jobs]
    if documents and (dash := _open_list(source, documents[-1])):
        addition = "".join(dash + job.rstrip("\n").replace("\n", "\n" + " " * len(dash)) + "\n" for job in dumped)
    else:
        addition = "---\n" * bool(documents) + "---\n".join(dumped)
    if text.removeprefix("\ufeff") and not text.endswith(("\n", "\r")):
        addition = "\n" + addition
    save(source, source.data + (addition.replace("\n", "\r\n") if "\r\n" in text else addition).encode(codec), verify)


def replace_location(path: str, old: str, new: str, which: int, verify: Verify) -> bytes:
    """The file with the `which`th mention of `old` as a job's location changed. It is not saved."""
    source = Source.open(path)
    codec, text = _text(source)
    places = [node for entry in Parser().items(source) for node in _locations(entry) if str(node.value).strip() == old]
    lines = re.split("(?<=[\n\x85\u2028\u2029])|(?<=\r)(?!\n)", text)
    if which >= len(places) or (node := places[which]).source is not source or old not in lines[node.line - 1]:
        raise ConfigError(
            f"{path}: the job's location is not written out in this file; give the job an id, run once, then edit it"
        )
    lines[node.line - 1] = lines[node.line - 1].replace(old, new, 1)
    data = "".join(lines).encode(codec)
    verify(Source(source.name, source.path, data))
    return data


def save(source: Source, data: bytes, verify: Verify | None = None) -> None:
    if verify:
        verify(Source(source.name, source.path, data))
    try:
        mirror.write(source.name, data)
    except CheckError as error:
        raise ConfigError(str(error)) from None


def _open_list(source: Source, last: Node) -> str:
    """How an item starts, if the file ends in a block list that can simply go on."""
    first, *rest = source.lines[last.line - 1 :]
    dash = re.match(r" *- ", f"{first} ")
    is_open = isinstance(last.value, list) and not any(line.startswith(("---", "...")) for line in rest)
    return dash[0] if dash and is_open else ""


def _locations(entry: Node) -> list[Node]:
    if isinstance(entry.value, Pairs):
        return [value for key, value in entry.value if str(key.value).lower() in ("url", "uri", "navigate", "command")]
    return [entry]


def _text(source: Source) -> tuple[str, str]:
    """The encodings that YAML allows are told apart by their first bytes."""
    codec = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(source.data[:2], "utf-8")
    return codec, source.data.decode(codec, "replace")
