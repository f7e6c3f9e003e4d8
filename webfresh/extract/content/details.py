"""What a visitor sees or can do that a page's Markdown does not say: pictures, frames, states and labels."""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content.markdown import link_target
from webfresh.extract.page import Page, is_hidden, is_under, lineage, names_of
from webfresh.model.content import Part

_MOST_OWN_PICTURES = 3  # of more, none is what the page is for
_LEAST_WITHHELD = 15  # characters. A shorter hidden text is a control's, such as "Back to top".
_MOST_LABEL_NODES = 30
_LONGEST_LABEL = 60  # characters

_HIDDEN = "[hidden], [style*=none], [style*=hidden], [class*=hid], .d-none"
_STATES = {
    "Disabled": "[disabled], [aria-disabled=true], .disabled",
    "Chosen": "[checked], [selected], [aria-checked=true]",
    "Struck out": "del, s, strike, [style*=line-through], .line-through",
}
_LABELS = ("aria-label", "title", "alt", "placeholder", "value", "action")
_LABELLED = "[aria-label], [title], [placeholder], input[value]:not([type=hidden]), form[action]"
# Scripts show and hide these as the visitor moves about.
_COMES_AND_GOES = re.compile(
    r"\b(?:tabs?|tabpanel|pane|slid\w+|carousel|swiper|accordion|collaps\w+|dropdown|tooltip|popover|modal|dialog"
    r"|popup|loading|loader|spinner|visually|print|mobile|desktop|xs|sm|md|lg)\b"
)
_TINY = re.compile(r"(?<![\w-])(?:height|width): ?[01](?![\d.])")
_BLANK = "i:empty[class], span:empty[class], div:empty[class], td:empty[class]"


def details(page: Page, judged: set[int], minor: set[int]) -> Iterator[Part]:
    """`judged` and `minor` are the blocks that were set aside."""
    for rule, (own, others) in {
        "pictures": _pictures(page, judged | minor),
        "frames": _frames(page, minor),
        "states": _states(page, minor),
        "labels": ([], list(_labels(page))),
    }.items():
        yield Part(rule, "\n".join(own), is_judged=True)
        yield Part(rule, "\n".join(others))


def _address(page: Page, node: Node) -> str:
    """A picture that loads late has its address in `data-src`."""
    get = node.attributes.get
    address = get("data-src") or get("src") or get("data") or (get("srcset") or "").partition(" ")[0]
    return link_target(address, page.base)


def _pictures(page: Page, aside: set[int]) -> tuple[list[str], list[str]]:
    """One of a few pictures in the subject may be what the page is for, such as a menu or a timetable."""
    own: list[str] = []
    others: list[str] = []
    for node in page.body.css("img, source"):
        description = _one_line(node.attrs.get("alt"))
        line = f"![{description}]({_address(page, node)})"
        if description and len(own) <= _MOST_OWN_PICTURES and not is_under(node, aside):
            own.append(line)
        else:
            others.append(line)
    if len(own) > _MOST_OWN_PICTURES:
        return [], own + others
    return own, others


def _frames(page: Page, minor: set[int]) -> tuple[list[str], list[str]]:
    own = []
    others = []
    for node in page.root.css("iframe, frame, embed, object, video, audio"):
        address = _address(page, node) or _address(page, node.css_first("source") or node)
        if not address:
            continue
        line = f"[{_one_line(node.attrs.get('title')) or node.tag}]({address})"
        size = f"height:{node.attrs.get('height')};{node.attrs.get('style')}"
        is_decoration = bool(_TINY.search(size)) or "autoplay" in node.attrs
        is_unseen = any(each.tag == "noscript" or is_hidden(each) for each in lineage(node))
        if is_decoration or is_unseen or is_under(node, minor) or not address.startswith("http"):
            others.append(line)
        else:
            own.append(line)
    return own, others


def _states(page: Page, minor: set[int]) -> tuple[list[str], list[str]]:
    body = page.body
    own = []
    others = [f"{state}: {_label(node)}" for state, selector in _STATES.items() for node in _matches(body, selector)]
    for node in filter(is_hidden, _matches(body, _HIDDEN)):
        words = _words(node)
        if len(words) >= _LEAST_WITHHELD and _is_withheld(node, minor):
            own.append(f"Hidden: {words}")
        elif words:
            others.append(f"Hidden: {words}")
    # An empty element shows what its class draws, such as a traffic light.
    shapes = dict.fromkeys(_one_line(node.attrs.get("class")) for node in body.css(_BLANK))
    return own, others + [f"Drawn: {classes}" for classes in shapes]


def _is_withheld(node: Node, minor: set[int]) -> bool:
    """Whether a hidden block is one that the site may come to show."""
    return not (_COMES_AND_GOES.search(f"{names_of(node)} {node.attrs.get('role')}") or is_under(node, minor))


def _labels(page: Page) -> Iterator[str]:
    for node in _matches(page.body, _LABELLED):
        attributes = node.attributes
        for name in _LABELS:
            label = attributes.get(name)
            if label and name == "action":
                yield f"[form]({link_target(label, page.base)})"
            elif label:
                yield _one_line(label)


def _matches(top: Node, selector: str) -> list[Node]:
    """Each once, however many of the selectors it matches."""
    return top.css(f":is({selector})")


def _words(node: Node) -> str:
    """The first of an element's, to know it by."""
    nodes = islice(node.traverse(include_text=True), _MOST_LABEL_NODES)
    return _one_line(" ".join(each.text_content or "" for each in nodes if each.is_text_node))[:_LONGEST_LABEL]


def _label(node: Node) -> str:
    return _words(node) or _one_line(node.attrs.get("value") or node.attrs.get("name") or node.tag)


def _one_line(text: str | None) -> str:
    return " ".join((text or "").split())
