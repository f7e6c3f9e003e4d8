"""A tree as plain Markdown, which says nothing of styles: only words, structure and link targets."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from urllib.parse import unquote, urljoin

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content.noise import BREAK, is_date, lines
from webfresh.extract.fragments import BLOCKS
from webfresh.util.relative_times import MARK, without_relative_times
from webfresh.util.tracking import without_tracking

Attributes = Mapping[str, str | None]
IsAside = Callable[[Node, str, Attributes], bool]

_BLOCKS = BLOCKS - {"td", "th", "tr", "tbody", "thead", "tfoot"} | {"text"}
_SPECIAL = frozenset((
    "a", "button", "del", "h1", "h2", "h3", "h4", "h5", "h6", "img", "input", "li", "meter", "option", "pre",
    "progress", "s", "strike", "td", "th", "time", "tr",
))  # fmt: skip
_LAST_SLASH = re.compile(r"^([^?#]*)/(?=[?#]|$)")
_WINDOWS_PATH = re.compile(r"^[^?#(]*\.aspx?(?=[?#]|$)")
_MAIL_BODY = re.compile(r"[?&]body=[^&]*", re.I)  # a draft, which often says when the page was served
_QUERY = re.compile(r"\?[^#]*")
# To judge or lay out an element is to read all that it holds, which is quadratic in the depth. Deeper text just stays.
_MOST_DEPTH = 200
_MOST_CELL_LINES = 12  # a longer cell is a column of the page's layout


class Writer:
    def __init__(self, url: str, is_aside: IsAside) -> None:
        self.aside: list[Node] = []
        self._url, self._is_aside = url, is_aside
        self._origin = "/".join(url.split("/")[:3]) if url.startswith("http") else ""
        self._parts: list[str] = []
        self._numbers: dict[int, int] = {}  # of the next item, by list
        self._in_pre = 0

    def text(self, root: Node) -> str:
        parts, is_aside, add = self._parts, self._is_aside, self._parts.append
        stack: list[tuple[Node | None, str | Callable[[], None]]] = []  # where to go on, and how the element ends
        node = root.first_child
        while node is not None or stack:
            if node is None:
                node, end = stack.pop()
                add(end) if isinstance(end, str) else end()
            elif (tag := node.tag) == "-text":
                text = node.text_content or ""
                add(text.replace("\n", BREAK) if self._in_pre else " " if text.isspace() else text)
                node = node.next
            elif tag is None or tag == "-comment":
                node = node.next
            else:
                attributes = node.attributes
                add(gap := BREAK if tag in _BLOCKS else "")
                end = gap
                if len(stack) < _MOST_DEPTH and is_aside(node, tag, attributes):
                    self.aside.append(node)
                    node = node.next
                else:
                    if tag in _SPECIAL:
                        is_too_deep = len(stack) > _MOST_DEPTH and tag not in ("a", "img")
                        end = BREAK if is_too_deep else self._open(node, tag, attributes)
                    stack.append((node.next, end))
                    node = node.first_child
        return "".join(parts).replace(")[", ") [")

    def _open(self, node: Node, tag: str, attributes: Attributes) -> str | Callable[[], None]:
        add, start = self._parts.append, len(self._parts)
        match tag:
            case "a":
                return partial(self._link, start, attributes)
            case "li":
                return partial(self._prefix, start, self._bullet(node, attributes))
            case "h1" | "h2" | "h3" | "h4" | "h5" | "h6":
                return partial(self._prefix, start, "# " if tag == "h1" else "## ")
            case "td" | "th":
                return partial(self._cell, start)
            case "tr":
                return partial(self._row, start, node)
            case "img" if description := (attributes.get("alt") or "").strip():
                add(f" ![{description}] ")
            case "input" if attributes.get("type") in ("submit", "button") or "readonly" in attributes:
                add(f" {attributes.get('value') or ''} ")
            case "time":
                return partial(self._time, start, (attributes.get("datetime") or "")[:10])
            case "meter" | "progress":
                add(f" {attributes.get('value') or ''} ")
            case "button" | "option":
                add(gap := " " if tag == "button" else BREAK)
                return " (disabled)" * ("disabled" in attributes and bool(node.text(strip=True))) + gap
            case "del" | "s" | "strike" if node.text(strip=True):
                add("~~")
                return "~~"
            case "pre":
                add(BREAK)
                self._in_pre += 1
                return self._leave_pre
        return ""

    def _take(self, start: int) -> str:
        text = "".join(self._parts[start:])
        del self._parts[start:]
        return text

    def _prefix(self, start: int, mark: str) -> None:
        parts = self._parts
        for index in range(start, len(parts)):
            if text := parts[index].lstrip("\0 \t\n\xa0"):
                parts[index] = BREAK + mark + text
                break
        parts.append(BREAK)

    def _bullet(self, item: Node, attributes: Attributes) -> str:
        parent = item.parent
        if parent is None or parent.tag != "ol":
            return "* "
        given = attributes.get("value") or self._numbers.get(parent.mem_id) or parent.attrs.get("start")
        number = int(str(given)[:9]) if str(given).isdecimal() else 1
        self._numbers[parent.mem_id] = number + 1
        return f"{number}. "

    def _link(self, start: int, attributes: Attributes) -> None:
        if not (target := self._target((attributes.get("href") or "").strip())):
            return
        text = self._take(start)
        first, *others = lines(text) or [attributes.get("aria-label") or attributes.get("title") or ""]
        mark = first[: first.find(" ") + 1] if first.startswith(("# ", "## ")) else ""
        link = BREAK.join([f"{mark}[{first[len(mark) :]}]({target})", *others])
        before, after = (BREAK, BREAK) if BREAK in text else (" " * text[:1].isspace(), " " * text[-1:].isspace())
        self._parts.append(before + link + after)

    def _target(self, href: str) -> str:
        if href.startswith(("#!", "#/")):  # a route, not a place on this page
            return href
        if not href or href[0] == "#" or href[:11].lower().startswith(("javascript:", "data:", "blob:")):
            return ""
        if href.startswith("mailto:"):  # with no address, it shares the page
            return "" if href[7:].lstrip().startswith("?") else unquote(_MAIL_BODY.sub("", href)).replace(BREAK, "")
        if href[0] == "/" and href[:2] != "//" and "/." not in href:
            href = self._origin + href
        elif not href.startswith(("https://", "http://")):
            try:
                href = urljoin(self._url, href)
            except ValueError:
                return href
        if ".asp" in href:  # these servers ignore the case of a path, and echo whichever they were asked for
            href = _WINDOWS_PATH.sub(lambda path: path[0].lower(), href)
        if "?" in href:
            href = _QUERY.sub(lambda query: query[0].replace("%20", "+"), href, count=1)
        # Sites add and drop a path's last slash, and redirect from one form to the other.
        href = without_tracking(href)
        return _LAST_SLASH.sub(r"\1", href) if "?" in href or "#" in href else href.removesuffix("/")

    def _time(self, start: int, date: str) -> None:
        text = self._take(start)
        is_same = date and (without_relative_times(text).strip() in ("", MARK) or is_date(text, date))
        self._parts.append(date if is_same else text)

    def _cell(self, start: int) -> None:
        held = lines(self._take(start))
        is_column = len(held) > _MOST_CELL_LINES or any(line.startswith("| ") for line in held)
        self._parts.append(BREAK.join(["", *held, ""]) if is_column else f"| {' '.join(held)} ")

    def _row(self, start: int, row: Node) -> None:
        cells = self._take(start).strip()
        if cells.strip("| "):
            self._parts.append(BREAK + cells + " |" * (not cells.endswith(BREAK)) + BREAK)
            tags = [each.tag for each in row.iter() if each.is_element_node]
            if set(tags) == {"th"}:
                self._parts.append("| --- " * len(tags) + "|" + BREAK)

    def _leave_pre(self) -> None:
        self._in_pre -= 1
        self._parts.append(BREAK)
