"""What a visitor sees or can do that a page's Markdown does not say: pictures, frames, states and labels."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content.markdown import link_target
from webfresh.extract.content.wording import NOTICE
from webfresh.extract.page import Page, is_hidden, is_under, is_within, lineage, names_of
from webfresh.model.content import Part

DRAWN = "Drawn"  # stands for the words of an element that has none
PLAIN = "plain"  # and this for the look of one with no class

_MOST_OWN_PICTURES = 3  # of more, one with no description is not what the page is for
_MOST_DESCRIBED_PICTURES = 12  # more are a gallery
_MOST_OWN_GAUGES = 2
_LEAST_WITHHELD = 15  # characters. Beside the subject, a shorter hidden text is a control's.
_MOST_LABEL_NODES = 30
_MOST_SHAPE_NODES = 5  # elements. The colour of a larger block is the page's design.
_MOST_WORDED = 200  # elements of the main content whose classes are all followed
_LONGEST_LABEL = 60  # characters

_HIDDEN = "[hidden], [style*=none], [style*=hidden], [class*=hid], .d-none, .invisible, dialog:not([open])"
_DISABLED = "[disabled], [aria-disabled=true], .disabled"
_CHOSEN = "[checked], [selected], [aria-checked=true], [aria-pressed=true]"
_FIXED = "[disabled], [readonly], [aria-disabled=true], [aria-readonly=true]"
_RANGED = "input:is([min], [max])"
_STRUCK = "del, s, strike, [style*=line-through], [class*=line-through]"
_STRIKING_CLASS = re.compile(r"\.([a-zA-Z][\w-]*)\s*$")
_LABELS = ("aria-label", "title", "alt", "placeholder", "value")
_LABELLED = "[aria-label], [title], [placeholder], input[value]:not([type=hidden]), progress, meter"
_PLACE = re.compile(r"#[^\W\d_]+(?:-[^\W\d_]+)*")  # an id with a figure in it is often new at each visit
_BACKGROUND = re.compile(r"url\(['\"]?([^'\")]+)")
# Scripts show and hide these as the visitor moves about.
_COMES_AND_GOES = re.compile(
    r"\b(?:tabs?|tabpanel|pane|slid\w+|slick|carousel|swiper|feedback|helpful|dropdown|tooltip|popover|modal"
    r"|dialog|popup|loading|loader|spinner|lazy\w*|visually|print|mobile|desktop|xs|sm|md|lg|top|prev\w*|next)\b"
)
_DIALOG = re.compile(r"\b(?:modal|dialog|popup)\b")
_TINY = re.compile(r"(?<![\w-])(?:height|width): ?[01](?![\d.])")
_ADVERT_SIZES = ("300x250", "336x280", "728x90", "970x90", "970x250", "320x50", "320x100", "160x600", "300x600")
_BLANK = ":is(i, span, div, td):empty:is([class], [style*=background]), use, td > img:not([alt]), td > img[alt='']"
_TONED = (
    "[class*=stat], [class*=green], [class*=-red], [class*=success], [class*=danger], [class*=warning], [style*=color],"
    " [style*=background], [bgcolor], font[color], circle[fill], rect[fill], [data-status], [data-state]"
)
_WORDED = "li, tr, td, dd, p, div, span, b, strong, a, button"
_TONE_ATTRIBUTES = ("fill", "bgcolor", "color", "data-status", "data-state")
_COLOUR = re.compile(r"(?:background|color|fill|pointer-events|width(?=: ?\d+%)): ?(#?\w+%?)(?![\w(-])")
_MARKED = (
    "[class*=sold], [class*=available], [class*=cancel], [class*=expired], [class*=booked], [class*=stock],"
    " [class*=-disabled]"
)
_MARK = re.compile(r"\b(?:sold ?out|(?:un|not )?available|cancell?ed|expired|booked|(?:out ?of|in) ?stock|disabled)\b")

Lines = tuple[list[str], list[str]]  # those whose change is judged, and the others


class Aside(NamedTuple):
    """The blocks that were set aside."""

    all: set[int]
    restless: set[int]  # of those, the ones whose parts come and go: menus, teasers and the minor ones
    minor: set[int]


def details(page: Page, aside: Aside) -> Iterator[Part]:
    for rule, (own, others) in {
        "pictures": _pictures(page, aside),
        "frames": _frames(page, aside.minor),
        "states": _states(page, aside),
        "shapes": _shapes(page, aside),
        "labels": _labels(page, aside.all),
    }.items():
        yield Part(rule, "\n".join(own), is_judged=True)
        yield Part(rule, "\n".join(others))


def _address(page: Page, node: Node) -> str:
    """A picture that loads late has its address in `data-src`."""
    get = node.attributes.get
    address = get("data-src") or get("src") or get("data") or (get("srcset") or "").partition(" ")[0]
    return link_target(address, page.base)


def _pictures(page: Page, aside: Aside) -> Lines:
    """A picture may be what the page is for, such as a menu or a timetable. Beside the subject, a link's is not."""
    own: list[str] = []
    others: list[str] = []
    for node in page.body.css("img, source"):
        description = _one_line(node.attrs.get("alt"))
        line = f"![{description}]({_address(page, node)})"
        stands_alone = description and not (is_within(node, "a") or is_under(node, aside.restless))
        if stands_alone or not is_under(node, aside.all):
            own.append(line)
        else:
            others.append(line)
        others += (f"![]({link_target(each, page.base)})" for each in (node.attrs.get("srcset") or "").split()[:1])
    for node in page.body.css("[style*='url(']"):
        others += (f"![]({link_target(each, page.base)})" for each in _BACKGROUND.findall(node.attrs["style"] or ""))
    if len(own) > _MOST_OWN_PICTURES:
        others += (line for line in own if line.startswith("![]"))
        own = [line for line in own if not line.startswith("![]")]
    if len(own) > _MOST_DESCRIBED_PICTURES:
        return [], own + others
    return own, others


def _frames(page: Page, minor: set[int]) -> Lines:
    own = []
    others = []
    for node in page.root.css("iframe, frame, embed, object, video, audio"):
        address = _address(page, node) or _address(page, node.css_first("source") or node)
        if not address:
            continue
        line = f"[{_one_line(node.attrs.get('title')) or node.tag}]({address})"
        size = f"height:{node.attrs.get('height')};{node.attrs.get('style')}"
        is_advert = f"{node.attrs.get('width')}x{node.attrs.get('height')}" in _ADVERT_SIZES
        is_decoration = is_advert or bool(_TINY.search(size)) or "autoplay" in node.attrs
        is_unseen = any(each.tag == "noscript" or is_hidden(each) for each in lineage(node))
        if is_decoration or is_unseen or is_under(node, minor) or not address.startswith("http"):
            others.append(line)
        else:
            own.append(line)
    return own, others


def _states(page: Page, aside: Aside) -> Lines:
    own = []
    others = [f"Read only: {_label(node)}" for node in page.body.css("[readonly]")]
    for line, is_judged in chain(_marks(page, aside), _choices(page), _gauges(page), _hidden(page, aside)):
        if is_judged:
            own.append(line)
        else:
            others.append(line)
    return own, others


def _marks(page: Page, aside: Aside) -> Iterator[tuple[str, bool]]:
    """What is disabled, struck out, or has a class such as "sold-out"."""
    for state, selector in (("Disabled", _DISABLED), ("Struck out", ", ".join([_STRUCK, *_striking_classes(page)]))):
        for node in _matches(page.body, selector):
            if _is_in_markdown(node, state) and not is_under(node, aside.all):
                continue
            is_restless = is_under(node, aside.restless) and not _is_button_with_words(node)
            yield f"{state}: {_label(node)}", not (is_restless or _comes_and_goes(node))
    for node in _matches(page.body, _MARKED):
        mark = _MARK.search(names_of(node))
        if mark:
            is_restless = is_under(node, aside.restless) or _comes_and_goes(node)
            yield f"{mark[0].capitalize()}: {_label(node)}", not is_restless


def _choices(page: Page) -> Iterator[tuple[str, bool]]:
    """What the visitor cannot choose, the site states. The days that can be chosen often move on with the calendar."""
    fixed = {node.mem_id for node in page.body.css(f":is({_CHOSEN}):is({_FIXED})")}
    for node in _matches(page.body, _CHOSEN):
        yield f"Chosen: {_label(node)}", node.mem_id in fixed and node.tag != "option"
    for node in page.body.css("[aria-current=step]"):
        yield f"Step: {_label(node)}", True
    for node in _matches(page.body, _RANGED):
        yield f"{_label(node)}: from {node.attrs.get('min') or 'any'} to {node.attrs.get('max') or 'any'}", False


def _gauges(page: Page) -> Iterator[tuple[str, bool]]:
    gauges = page.body.css("[aria-valuenow]")
    for node in gauges:
        yield f"Filled: {node.attrs.get('aria-valuenow')}", len(gauges) <= _MOST_OWN_GAUGES


def _hidden(page: Page, aside: Aside) -> Iterator[tuple[str, bool]]:
    for node in _matches(page.body, _HIDDEN):
        is_shut = node.tag == "dialog" and "open" not in node.attrs
        if not (is_shut or is_hidden(node)):
            continue
        words = _words(node)
        if not words:
            continue
        may_be_control = node.tag in ("a", "button", "label") or is_under(node, aside.restless)
        is_control = may_be_control and len(words) < _LEAST_WITHHELD
        is_passing = (is_shut or _comes_and_goes(node)) and not _is_announcement(node)
        is_minor = is_under(node, aside.minor) and not _is_notice_in_menu(node)
        yield f"Hidden: {words}", not (is_control or is_passing or is_minor)


def _is_announcement(node: Node) -> bool:
    """A dialog that asks for nothing, or that warns."""
    if not _DIALOG.search(f"{node.tag} {names_of(node)} {node.attrs.get('role')}"):
        return False
    return bool(NOTICE.search(node.text()) or (node.css_first("p") and not node.css_first("input, img, iframe")))


def _is_notice_in_menu(node: Node) -> bool:
    return is_within(node, "nav") and not node.css_first("li, a, input")


def _is_button_with_words(node: Node) -> bool:
    """Unless it is a form's, which scripts enable as the visitor types."""
    is_button = node.tag == "button" or (node.tag == "a" and "btn" in names_of(node))
    return is_button and bool(_words(node)) and not is_within(node, "form")


def _is_in_markdown(node: Node, state: str) -> bool:
    if state == "Disabled":
        return node.tag in ("a", "button", "option") and bool(_words(node))
    return node.tag in ("del", "s", "strike") or "line-through" in (node.attrs.get("style") or "")


def _striking_classes(page: Page) -> set[str]:
    """The selectors of the classes that the page's own style sheets strike out. On a link, that marks it as dead."""
    sheets = (sheet for sheet in page.styles if "line-through" in sheet)
    rules = (rule.rpartition("{") for sheet in sheets for rule in sheet.split("}"))
    names = (_STRIKING_CLASS.search(head[-_LONGEST_LABEL:]) for head, _, body in rules if "line-through" in body)
    return {f".{name[1]}:not(a)" for name in names if name and name[1].isascii()}


def _comes_and_goes(node: Node) -> bool:
    return bool(_COMES_AND_GOES.search(f"{names_of(node)} {node.attrs.get('role')}"))


def _shapes(page: Page, aside: Aside) -> Lines:
    """What a class or a style draws: an empty element such as a traffic light, or the look of a few words."""
    own: list[str] = []
    others: list[str] = []
    worded = (page.body.css_first("main, [role=main]") or page.body).css(_WORDED)
    if len(worded) > _MOST_WORDED:
        worded = []
    worded = [node for node in worded if not is_under(node, aside.all)]
    for node in {each.mem_id: each for each in worded + _matches(page.body, f"{_BLANK}, {_TONED}")}.values():
        if sum(1 for _ in islice(node.traverse(), _MOST_SHAPE_NODES + 1)) > _MOST_SHAPE_NODES:
            continue
        words, look = _words(node), _shape(node)
        if not (words or look):
            continue
        line = f"{words or DRAWN}: {look or PLAIN}"
        is_of_item = is_under(node, aside.restless) and is_within(node, "li", "article")
        if is_of_item or _comes_and_goes(node):
            others.append(line)
        else:
            own.append(line)
    return own, list(dict.fromkeys(others))


def _shape(node: Node) -> str:
    get = node.attributes.get
    if node.tag == "use":
        return (get("href") or get("xlink:href") or "").rpartition("#")[2]
    if node.tag == "img":
        return (get("src") or "").partition("?")[0].rpartition("/")[2].partition(".")[0]
    tones = filter(None, map(get, _TONE_ATTRIBUTES))
    return " ".join([*(get("class") or "").split(), *_COLOUR.findall(get("style") or ""), *tones])


def _labels(page: Page, aside: set[int]) -> Lines:
    """Scripts fill in a field's text, and a picture's tooltip is its credit."""
    own: list[str] = []
    others: list[str] = []
    for node in _matches(page.body, _LABELLED):
        attributes = node.attributes
        labels = [_one_line(attributes[name]) for name in _LABELS if attributes.get(name)]
        if node.tag in ("input", "textarea", "img", "iframe") or is_under(node, aside) or _comes_and_goes(node):
            others += labels
        else:
            own += labels
    for node in page.body.css("form[action], area[href], a[href^='#']"):
        target = node.attrs.get("action") or node.attrs.get("href") or ""
        if node.tag != "a":
            others.append(f"[{node.tag}]({link_target(target, page.base)})")
        elif _PLACE.fullmatch(target):
            others.append(target)
    return own, others


def _matches(top: Node, selector: str) -> list[Node]:
    """Each once, however many of the selectors it matches."""
    return top.css(f":is({selector})")


def _words(node: Node) -> str:
    """The first of an element's, to know it by."""
    nodes = islice(node.traverse(include_text=True), _MOST_LABEL_NODES)
    return _one_line(" ".join(each.text_content or "" for each in nodes if each.is_text_node))[:_LONGEST_LABEL]


def _label(node: Node) -> str:
    get = node.attrs.get
    return _words(node) or _one_line(get("aria-label") or get("value") or get("name") or node.tag)


def _one_line(text: str | None) -> str:
    return " ".join((text or "").split())
