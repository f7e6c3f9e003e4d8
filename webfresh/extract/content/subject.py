"""From a page to its subject, and the parts that are set aside, each with its rule.

Whatever a visitor sees or can do is in one or the other, so that no change goes without a trace.
"""

import re
from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace
from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content import rules, wording
from webfresh.extract.content.details import Aside, details
from webfresh.extract.content.layout import Layout
from webfresh.extract.content.markdown import Writer, link_target
from webfresh.extract.content.wording import BREAK
from webfresh.extract.page import Attributes, Page, landmark, named_region, region_called
from webfresh.model.content import Part, Text
from webfresh.util.relative_times import without_relative_times

_MARKUP = re.compile(r"<[a-zA-Z!?]")
_PICTURES = re.compile(r"(?:!\[[^\]]*\] ?)+")
# Names on these are slugs of their text, or describe data.
_TEXT_TAGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6", "tr", "th", "dt", "dd", "pre", "code", "option", "img"))
_HOLDERS = frozenset(("ul", "ol", "div", "section"))  # of a menu, or of teasers
_MOST_NESTING = 10  # of parts in parts
_MOST_OWN_COUNTERS = 2  # more are those of a list's items


def read(source: str, url: str, *, is_selection: bool = False) -> Text:
    """`is_selection` says that an earlier filter has picked parts of the page."""
    if not _MARKUP.search(source):
        return _Reader(Page(f"<pre>{source}", url), [], []).read()
    page = Page(source, url)
    chosen = []
    if is_selection:
        chosen = list(page.body.iter())
    reader = _Reader(page, chosen, rules.RULES)
    if any(
        landmark(node.tag or "", {}) or region_called(page.attribute(node, "class")) for node in reader.layout.chosen
    ):
        reader = _Reader(page, chosen, [])  # whoever selects a sidebar wants all of it
    result = reader.read()
    # With nothing else to show, the page is an index, and its links are the subject.
    if not result.text:
        result = _Reader(page, chosen, []).read()
    elif all(line.startswith("#") for line in result.text.split("\n")):
        result = _Reader(page, chosen, [rule for rule in rules.RULES if rule.name not in rules.LISTS]).read()
    if is_selection:
        return result
    if reader.layout.terms:
        return replace(result, genre="terms")
    return replace(result, genre="page")


class _Reader:
    """Writes a page once, and sends each block where its rule says."""

    def __init__(self, page: Page, chosen: list[Node], table: list[rules.Rule]) -> None:
        self.layout = Layout(page, chosen)
        self._page = page
        self._table = table
        self._parts: list[Part] = []
        self._aside = Aside(set(), set(), set())
        self._counters: list[str] = []  # in the subject

    def read(self) -> Text:
        subject = self._without_notes(self._write(self._page.body, "", 0), is_subject=True)
        comments = [counter for counter in self._counters if wording.RESPONSES.search(counter)]
        if len(comments) > _MOST_OWN_COUNTERS:
            comments = []
        self._add("comments", comments, is_judged=True)
        self._add("counter", [counter for counter in self._counters if counter not in comments])
        self._add("title", [self._page.title])
        parts = [*self._parts, *map(_ageless, details(self._page, self._aside))]
        return Text(subject, tuple(part for part in parts if part.text))

    def _write(self, node: Node, within: str, depth: int) -> str:
        return Writer(self._page.base, partial(self._divert, within, depth)).text(node)

    def _divert(self, within: str, depth: int, node: Node, tag: str, attributes: Attributes) -> str | None:
        """What stands in the text for an element that a rule applies to. None for any other."""
        layout = self.layout
        marked = landmark(tag, attributes)
        named = None
        if (attributes or "-" in tag) and tag not in _TEXT_TAGS:
            named = named_region(tag, attributes)
        if tag == "td" and named != "sidebar":  # which is a column of the page's layout
            named = None
        may_apply = marked or named or tag == "form" or (within and (tag in _HOLDERS or "role" in attributes))
        if not (may_apply or node.mem_id in layout.marked) or node.mem_id in layout.protected or depth > _MOST_NESTING:
            return None
        block = rules.Block(node, tag, marked, named, layout, within)
        rule = next((rule for rule in self._table if rule.applies(block)), None)
        if rule is None:
            return None
        if rule.fate == "subject":
            return self._write(node, rule.name, depth + 1)
        self._aside.all.add(node.mem_id)
        if rule.fate == "minor" or rule.name in (*rules.LISTS, "header"):
            self._aside.restless.add(node.mem_id)
        if rule.fate == "minor":
            self._aside.minor.add(node.mem_id)
            self._parts.append(Part(rule.name, self._plain(node)))
            return ""
        place = len(self._parts)  # before the parts that it holds
        text = self._write(node, rule.name, depth + 1)
        if rule.name in rules.LISTS:
            text = _heading_above(node) + text
        self._parts.insert(place, Part(rule.name, self._without_notes(text, is_subject=False), is_judged=True))
        return ""

    def _plain(self, node: Node) -> str:
        """A block's words and links, with no layout. Menus can be most of a page, and this is much faster."""
        base = self._page.base
        targets = (link_target(link.attrs.get("href") or "", base) for link in node.css("a[href]"))
        links = [" ".join(f"[]({target})".split()) for target in targets if target]
        return "\n".join(filter(None, [wording.normalised(node.text(separator=BREAK)), *links]))

    def _without_notes(self, text: str, *, is_subject: bool) -> str:
        """The text, less the lines and counters that change while it does not."""
        kept = []
        for line in wording.normalised(text).split("\n"):
            if wording.is_serving_note(line):
                self._parts.append(Part("serving", line))
            elif is_subject and wording.is_copyright(line):
                self._parts.append(Part("footer", line, is_judged=True))
            elif is_subject and self.layout.terms and _PICTURES.fullmatch(line):
                self._parts.append(Part("pictures", line))
            else:
                rest, counters = wording.without_counters(line)
                kept.append(rest)
                if is_subject:
                    self._counters += counters
                else:
                    self._add("counter", counters)
        return "\n".join(filter(None, kept))

    def _add(self, rule: str, lines: Iterable[str], *, is_judged: bool = False) -> None:
        text = BREAK.join(lines)
        if text:
            self._parts.append(Part(rule, wording.normalised(text), is_judged))


def _ageless(part: Part) -> Part:
    """A tooltip or a hidden text may say "3 hours ago" too."""
    if part.rule not in ("labels", "states"):
        return part
    return replace(part, text=without_relative_times(part.text))


def _heading_above(node: Node) -> str:
    heading = Page.previous(node)
    if heading is None or heading.tag not in ("h2", "h3", "h4", "h5", "h6"):
        return ""
    return f"## {heading.text()}{BREAK}"
