"""Adds named Apprise URLs to a config file, and leaves the rest of it as it is."""

import codecs
import re
import textwrap
from typing import Any

from webfresh.config import editing
from webfresh.config.nodes import Node, Pairs, Parser, Source
from webfresh.errors import ConfigError
from webfresh.model.values import normal


def with_urls(source: Source, urls: dict[str, str]) -> bytes:
    """The file's new content."""
    node = next((each for each in Parser().documents(source) if each.value is not None), None)
    addition: dict[str, Any] = dict(urls)
    missing, key = ["report", "apprise"], None
    while missing and (pair := _entry(node, missing[0])):
        (key, node), missing = pair, missing[1:]
    if not missing and (pair := _entry(node, "urls")):
        key, node = pair
    for name in reversed(missing):
        addition = {name: addition}
    codec = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(source.data[:2], "utf-8")
    text = source.data.decode(codec, "replace")
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = text.removesuffix(newline).split(newline) if text else []
    if key is None or node is None:
        place, indent = len(lines), ""
    else:
        is_block = node.value is None or isinstance(node.value, Pairs)
        if not (is_block and node.source is source and re.search(r":\s*(#.*)?$", lines[key.line - 1])):
            raise ConfigError(
                f"{key.where}: channels cannot be added here; write {key.value} as indented `name: value` lines,"
                " and repeat the import"
            )
        model = lines[node.line - 1] if node.value else f"  {lines[key.line - 1]}".replace("\ufeff", "")
        place, indent = key.line, model[: len(model) - len(model.lstrip(" "))]
    lines[place:place] = textwrap.indent(editing.dump(addition), indent).splitlines()
    return (newline.join(lines) + newline).encode(codec)


def _entry(node: Node | None, name: str) -> tuple[Node, Node] | None:
    pairs = node.value if node and isinstance(node.value, Pairs) else ()
    return next((pair for pair in pairs if normal(str(pair[0].value)) == name), None)
