"""Whether a baseline from another tool says the same as today's text, however it is laid out."""

import contextlib
import html
import json
import re
from collections.abc import Callable
from urllib.parse import unquote, urljoin

from msgspec.structs import replace

from webfresh.compare.reading import without_noise
from webfresh.compat.changedetection import TOOL
from webfresh.errors import CheckError
from webfresh.extract.figures import figure_of
from webfresh.model.job import Job

_LINK_TARGET = re.compile(r'\]\(<?((?:\\.|[^()\s>]| (?!")|\([^()\s]*\))*)>?(?:\s+"[^"\n]*")?\)')
_IMAGE = re.compile(r"!\[[^\]\n]*\]\([^)\n]*\)")
_URL_AS_TEXT = re.compile(r"\[(\S+?)\]\(\1\)")
_LIST_MARK = re.compile(r"^[\s>]*(?:[*+-]|[0-9]+\.) ", re.M)
_TABLE_RULE = re.compile(r"^[-|: >]{3,}$", re.M)
_ABBREVIATION = re.compile(r"^ *\*\[.*\]: (.*)$", re.M)
_ADDRESS = re.compile(r'(?:(?<=href=")|(?<=src=")|(?<=action="))([^"\[]*)')
_MARKDOWN = re.compile(r"[\s*_`#|\\\[\]<>~]+")


def says_the_same(old: str, peer: str, new: str, job: Job, text_of: Callable[[Job], str]) -> bool:
    """`text_of` filters today's body for another job."""
    old = job.secrets.redact(old)
    names = {step.name for step in job.comparison.filters}
    candidates = [new]
    if peer == TOOL:
        if "price" in names:  # it kept no variants, and not always a currency or the stock
            theirs = figure_of(old)
            ours = figure_of(new)
            return old == new or bool(theirs and ours and theirs == ours._replace(currency=theirs.currency))
        old = without_noise(job.comparison, old)  # it keeps the lines that it ignores
        if "jq" in names and _as_json(old) == f"[{_as_json(new)}]":
            return True  # it makes a list of several results
    if peer == "urlwatch" and "html2text" in names:
        # There, html2text strips tags unless told otherwise, and so keeps titles and scripts.
        steps = []
        for step in job.comparison.filters:
            if step.name == "html2text":
                step = replace(step, options={"method": "re"} | step.options)
            steps.append(step)
        with contextlib.suppress(CheckError):
            candidates.insert(0, text_of(replace(job, comparison=replace(job.comparison, filters=tuple(steps)))))
    return any(_match(old, text, job, markdown="html2text" in names, sort="sort" in names) for text in candidates)


def _match(old: str, new: str, job: Job, *, markdown: bool, sort: bool) -> bool:
    if not markdown and _as_json(old) is not None:
        return _as_json(old) == _as_json(new)
    if markdown:  # the peers list the titles of abbreviations at the end
        for title in set(_ABBREVIATION.findall(old)):
            new = new.replace(f" ({title})", "")
        old = _ABBREVIATION.sub("", old)
    else:
        old, new = (_ADDRESS.sub(lambda match: unquote(urljoin(job.url, match[1])), text) for text in (old, new))
    # The peers ignore <meta charset>, and so may hold another decoding of the same bytes.
    forms = {
        new,
        new.encode("utf-8", "replace").decode("latin-1"),
        new.encode("cp1252", "replace").decode("utf-8", "replace"),
    }
    pairs = [(old, form) for form in forms]
    if markdown:
        # Lists may be numbered otherwise, but text may look like a list too, and is escaped only by the peers.
        pairs += [(_LIST_MARK.sub("", old), _LIST_MARK.sub("", form)) for form in forms]
    if not any(_words(theirs, markdown, sort) == _words(ours, markdown, sort) for theirs, ours in pairs):
        return False
    return not markdown or _links(old, job.url) <= _links(new, job.url)


def _as_json(text: str) -> str | None:
    for parts in ([text], text.strip().split("\n")):
        try:
            return json.dumps([json.loads(part) for part in parts], sort_keys=True)
        except (ValueError, RecursionError):
            continue
    return None


def _words(text: str, markdown: bool, sort: bool) -> str:
    text = html.unescape(re.sub(r"(?i)<\?xml[^>]*>|<!doctype[^>]*>", "", text.lstrip("\ufeff")))
    if markdown:
        text = _TABLE_RULE.sub("", _LINK_TARGET.sub("", _URL_AS_TEXT.sub("", _IMAGE.sub("", text))))
        lines = [_MARKDOWN.sub("", line) for line in text.split("\n")]
    else:
        lines = ["".join(line.split()) for line in text.split("\n")]
    if sort:
        lines.sort()
    return "".join(lines)


def _links(text: str, base: str) -> set[str]:
    targets = _LINK_TARGET.findall(_IMAGE.sub("", text))
    return {unquote(urljoin(base, target.replace("\\", ""))).rstrip("/") for target in targets if "[" not in target}
