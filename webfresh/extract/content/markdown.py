"""A tree as plain Markdown, which says nothing of styles: only words, structure, states and link targets."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from urllib.parse import unquote

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content.wording import BREAK, is_date, lines
from webfresh.extract.page import Attributes, absolute
from webfresh.extract.page_source import BLOCKS
from webfresh.util.relative_times import MARK, without_relative_times
from webfresh.util.tracking import without_tracking

Ending = str | Callable[[], None]  # what to write, or to do, where an element ends
Divert = Callable[[Node, str, Attributes], str | None]  # what to write in an element's place, if anything

_BLOCKS = BLOCKS - {"td", "th", "tr", "tbody", "thead", "tfoot"} | {"text"}
_STRUCK = ("del", "s", "strike")
_SPECIAL = frozenset((
    "a", "button", "fieldset", "h1", "h2", "h3", "h4", "h5", "h6", "img", "input", "li", "meter", "option", "pre",
    "progress", "select", "td", "th", "time", "title", "tr", *_STRUCK,
))  # fmt: skip
_WITHIN_TEXT = frozenset(("b", "br", "code", "em", "i", "li", "strong", "td", "th", "tr"))  # never set aside, if bare
_ICONS = frozenset(("i", "span", "div", "svg", "td", "em", "abbr"))
_MAIL_BODY = re.compile(r"[?&]body=[^&]*", re.I)  # a draft, which often says when the page was served
_SIGNATURE = re.compile(r"(?:signature|[?&](?:sig|token|hmac))=", re.I)
# To judge or lay out an element is to read all that it holds, which is quadratic in the depth. Deeper text just stays.
MOST_DEPTH = 200
_MOST_CELL_LINES = 12  # a longer cell is a column of the page's layout
_DISABLED = " (disabled)"


class Writer:
    """Writes one element, with BREAK for the ends of lines."""

    def __init__(self, base: str, divert: Divert) -> None:
        self._base = base
        self._divert = divert
        self._parts: list[str] = []
        self._numbers: dict[int, int] = {}  # of the next item, by list
        self._in_pre = 0

    def text(self, root: Node) -> str:
        add = self._parts.append
        divert = self._divert
        # For each open element, where to go on and how it ends.
        stack: list[tuple[Node | None, Ending]] = [(None, self._open(root, root.tag or "", root.attributes))]
        node = root.first_child
        while stack:
            if node is None:
                node, ending = stack.pop()
                if isinstance(ending, str):
                    add(ending)
                else:
                    ending()
                continue
            tag = node.tag
            if tag == "-text":
                text = node.text_content or ""
                if self._in_pre:
                    text = text.replace("\n", BREAK)
                elif text.isspace():  # the source's indentation, which would slow every later step
                    text = " "
                add(text)
            elif tag is not None and tag != "-comment":
                attributes = node.attributes
                stand_in = None
                if (attributes or tag not in _WITHIN_TEXT) and len(stack) < MOST_DEPTH:
                    stand_in = divert(node, tag, attributes)
                if stand_in is None:
                    if len(stack) > MOST_DEPTH and tag not in ("a", "img"):
                        tag = "div"
                    stack.append((node.next, self._open(node, tag, attributes)))
                    node = node.first_child
                    continue
                gap = BREAK * (tag in _BLOCKS)
                add(gap + stand_in + gap)
            node = node.next
        return "".join(self._parts).replace(")[", ") [")

    def _open(self, node: Node, tag: str, attributes: Attributes) -> Ending:
        ending: Ending = ""
        if tag in _BLOCKS:
            self._parts.append(BREAK)
            ending = BREAK
        if tag in _SPECIAL:
            ending = self._open_special(node, tag, attributes)
        if attributes:
            if tag in _ICONS and ("title" in attributes or "aria-label" in attributes) and not node.text(strip=True):
                self._picture(attributes.get("aria-label") or attributes.get("title"))
            if "line-through" in (attributes.get("style") or ""):
                return partial(self._strike, len(self._parts), ending)
        return ending

    def _open_special(self, node: Node, tag: str, attributes: Attributes) -> Ending:
        add = self._parts.append
        start = len(self._parts)
        match tag:
            case "a":
                return partial(self._link, start, attributes)
            case "li":
                return partial(self._prefix, start, self._bullet(node, attributes))
            case "h1":
                return partial(self._prefix, start, "# ")
            case "h2" | "h3" | "h4" | "h5" | "h6":
                return partial(self._prefix, start, "## ")
            case "td" | "th":
                return partial(self._cell, start)
            case "tr":
                return partial(self._row, start, node)
            case "img":
                self._picture(attributes.get("alt"))
            case "title":  # of a drawing
                add(" ![")
                return "] "
            case "input":
                kind = attributes.get("type")
                if kind in ("submit", "button") or "readonly" in attributes:
                    add(f" {attributes.get('value') or ''} ")
                if kind in ("submit", "button", "radio", "checkbox"):
                    add(_state(attributes) + " ")
            case "time":
                return partial(self._time, start, (attributes.get("datetime") or "")[:10])
            case "meter" | "progress":
                add(f" {attributes.get('value') or ''} ")
            case "button":
                add(" ")
                return _state(attributes) * bool(node.text(strip=True)) + " "
            case "option" | "select" | "fieldset":
                return _state(attributes) * bool(node.text(strip=True)) + BREAK
            case "del" | "s" | "strike":
                return partial(self._strike, start, "")
            case "pre":
                self._in_pre += 1
                return self._leave_pre
        return ""

    def _take(self, start: int) -> str:
        text = "".join(self._parts[start:])
        del self._parts[start:]
        return text

    def _picture(self, description: str | None) -> None:
        if description and not description.isspace():
            self._parts.append(f" ![{description.strip()}] ")

    def _strike(self, start: int, ending: Ending) -> None:
        text = self._take(start)
        if lines(text):
            text = f"~~{text.strip(BREAK)}~~"
        self._parts.append(text)
        if isinstance(ending, str):
            self._parts.append(ending)
        else:
            ending()

    def _prefix(self, start: int, mark: str) -> None:
        parts = self._parts
        for index in range(start, len(parts)):
            text = parts[index].lstrip("\0 \t\r\n\xa0")
            if text:
                parts[index] = BREAK + mark + text
                break
        parts.append(BREAK)

    def _bullet(self, item: Node, attributes: Attributes) -> str:
        parent = item.parent
        if parent is None or parent.tag != "ol":
            return "* "
        given = str(attributes.get("value") or self._numbers.get(parent.mem_id) or parent.attrs.get("start"))
        number = 1
        if given.isdecimal():
            number = int(given[:9])
        self._numbers[parent.mem_id] = number + 1
        return f"{number}. "

    def _link(self, start: int, attributes: Attributes) -> None:
        target = link_target(attributes.get("href") or "", self._base)
        if not target:
            self._parts.append(_state(attributes))
            return
        text = self._take(start)
        label, *others = lines(text) or [attributes.get("aria-label") or attributes.get("title") or ""]
        mark = ""
        if label.startswith(("# ", "## ")):  # a card's heading stays one
            mark = label[: label.index(" ") + 1]
        link = f"{mark}[{label[len(mark) :]}]({target}){_state(attributes)}"
        if BREAK in text:
            self._parts.append(BREAK.join(["", link, *others, ""]))
        else:
            self._parts.append(" " * text[:1].isspace() + link + " " * text[-1:].isspace())

    def _time(self, start: int, date: str) -> None:
        text = self._take(start)
        if date and (is_date(text, date) or without_relative_times(text).strip() in ("", MARK)):
            text = date
        self._parts.append(text)

    def _cell(self, start: int) -> None:
        text = self._take(start)
        if BREAK not in text:
            self._parts.append(f"| {text.strip()} ")
            return
        held = lines(text)
        if len(held) > _MOST_CELL_LINES or any(line.startswith(("| ", "# ")) for line in held):
            self._parts.append(BREAK.join(["", *held, ""]))
        else:
            self._parts.append(f"| {' '.join(held)} ")

    def _row(self, start: int, row: Node) -> None:
        cells = self._take(start).strip()
        if not cells.strip("| "):
            return
        self._parts.append(BREAK + cells + " |" * (not cells.endswith(BREAK)) + BREAK)
        tags = [each.tag for each in row.iter() if each.is_element_node]
        if set(tags) == {"th"}:
            self._parts.append("| --- " * len(tags) + "|" + BREAK)

    def _leave_pre(self) -> None:
        self._in_pre -= 1
        self._parts.append(BREAK)


def _state(attributes: Attributes) -> str:
    if "disabled" in attributes or attributes.get("aria-disabled") == "true":
        return _DISABLED
    return _DISABLED * ("disabled" in (attributes.get("class") or "").split())


def link_target(href: str, base: str) -> str:
    """Where a link leads, less its tracking. Empty if it stays on the page."""
    href = href.strip()
    if href.startswith(("#!", "#/")):  # a route, not a place on this page
        return href
    if not href or href[0] == "#" or href[:11].lower().startswith(("javascript:", "data:", "blob:")):
        return ""
    if href.startswith("mailto:"):
        if href[7:].lstrip().startswith("?"):  # with no address, it shares the page
            return ""
        return unquote(_MAIL_BODY.sub("", href)).replace(BREAK, "")
    if href[0] == "/" and href[:2] != "//" and "/." not in href and base.startswith("http"):  # the usual, made fast
        href = _origin(base) + href
    elif not href.startswith(("https://", "http://")):
        href = absolute(base, href) or href
    if " " in href:
        href = href.replace(" ", "%20")
    if "=" in href and _SIGNATURE.search(href):  # it would not work without
        return href
    return without_tracking(href)


@lru_cache(maxsize=16)
def _origin(address: str) -> str:
    return "/".join(address.partition("?")[0].split("/", 3)[:3])
