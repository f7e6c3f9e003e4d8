"""Terms and policies are one long text, so what stands around that needs a reason to stay."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content.measures import (
    FRAME,
    PARAGRAPH,
    SENTENCE,
    has_dates,
    has_facts,
    has_files,
    is_hidden,
    is_links,
    own_words,
    size,
    unlinked,
)
from webfresh.extract.content.names import Kind, kind_of, kind_of_node
from webfresh.extract.content.terms import TITLE
from webfresh.extract.content.tree import ancestors, is_within, surroundings

_ON_TERMS = re.compile(
    rf"{TITLE.pattern}|privacy|datenschutz|polic[iy]|agreement|conditions|bedingungen|annex|processor"
    r"|\bversi[oó]|revis|archiv|updated|effective|previous",
    re.I,
)
_SPEAKS_OF_IT = re.compile(
    r"\bth(?:ese|is) (?:\w+ ){0,3}(?:terms|policy|notice|statement|agreement)"
    r"|\b(?:updated?|effective|revis|modified|stand|mise? à jour|aktualisiert|actualiza"
    r"|versi[oó]n(?! [0-9]+\.[0-9]+\.[0-9]))\D{0,30}[0-9]",  # three figures number the site's software
    re.I,
)
_FIGURE = re.compile(r"^(?![\w,]*[0-9]{7}[\w,]*$).*[0-9]", re.S)  # but not the bare id of a server or a request
_TEXT_TAGS = frozenset((
    "p", "h1", "h2", "h3", "h4", "h5", "h6", "li", "ol", "dl", "table", "pre", "blockquote", "address", "a", "b", "i",
    "em", "strong", "span", "font", "u", "small", "time", "br", "hr", "img", "summary", "details", "figure", "button",
))  # fmt: skip
_CHROME = ("edge", "sidebar", "banner", "consent_box", "consent", "sign_in")
_PARTICULARS = f"{FRAME}, table, dl, address, a[href^='mailto:']:not([href^='mailto:?']), a[href^='tel:']"
_VOTES = "[class^=rating i], [class*=-rating i]"
_FIELDS = f"textarea, input:not([type=hidden], [type=checkbox]), {_VOTES}"  # a checkbox may only open a panel
_UNSEEN = re.compile(r"sr-only|visually-?hidden|screen-reader")
_CONTROLS = "button, input, textarea, [role=button], [class*=close i], [class*=btn i], [class*=button i]"
_PLACE = re.compile(r"#[^/!]")  # on this page, and not a route
_YOURS = re.compile(r"\byour (?:data|content|account|rights|subscription)", re.I)
_TAG_PAGE = re.compile(r"/(?:tags?|them(?:a|en|es))/")
_FEW = 3  # links; more make a menu
_LABEL, _SECTION, _LONG = 50, 600, 3000  # characters
_MOST_DEPTH = _MOST_BOXES = 30  # each is read whole, and they may hold one another


def asides(text: Node, protected: set[int], banners: set[int]) -> Iterator[Node]:
    """What is no part of the terms. `protected` blocks hold their title; `banners` stand where the site's do."""
    yield from _controls(text)
    holders = {each.parent.mem_id: each for each in (text, *ancestors(text)) if each.parent}
    for block in surroundings(text):
        if block.parent and _goes_on(holders[block.parent.mem_id], block):
            yield from _controls(block)
        else:
            yield from _foreign_parts(block, protected, banners, is_loose=True)


def _controls(text: Node) -> Iterator[Node]:
    yield from filter(_is_control, text.css("button:not([aria-expanded], [aria-controls], [disabled])"))
    yield from filter(_only_points, text.css(":is(ul, ol):not(li *)"))
    for box in text.css(f"form, dialog, [role=dialog], {_VOTES}")[:_MOST_BOXES]:
        if size(box) < _LONG and (_is_form(box) or _is_chrome(box, kind_of_node(box))):
            yield box


def _goes_on(holder: Node, block: Node) -> bool:
    """Whether a block is running text, or is built like the neighbour that holds the text."""
    if block.parent is None or block.parent.tag == "body":
        return False
    if block.tag == "ul" or block.tag in _TEXT_TAGS:
        return True
    kinds = [(each.tag, (each.attrs.get("class") or "").split()[:1]) for each in (holder, block)]
    is_alike = kinds[0] == kinds[1] and not (kind_of(block.id or "") in _CHROME and is_links(block, 0.1, _FEW + 1))
    return is_alike and not (_is_cards(block) or is_links(block, 0.6, 2 * _FEW))


def _foreign_parts(
    block: Node, protected: set[int], banners: set[int], *, is_loose: bool, depth: int = 0
) -> Iterator[Node]:
    """Links are judged only in a loose block: in a section of the terms, they are the section's."""
    kind = kind_of_node(block)
    if block.mem_id not in protected and (
        _is_chrome(block, kind)
        or _is_form(block)
        or (is_loose and _is_foreign(block, kind))
        or (block.mem_id in banners and not _bears_on_terms(block))
    ):
        yield block
    elif depth < _MOST_DEPTH and block.css_first(f"a, h1, {_CONTROLS}"):
        is_loose = is_loose and is_links(block, 0.25, _FEW + 1) and not _is_on_terms(block)
        for child in block.iter():
            if child.is_element_node and (child.tag not in _TEXT_TAGS or child.css_first("footer")) and size(child):
                yield from _foreign_parts(child, protected, banners, is_loose=is_loose, depth=depth + 1)


def _is_chrome(block: Node, kind: Kind | None) -> bool:
    """Whether a block is the site's header, footer, sidebar or pop-up, whatever else it has to say.

    The terms have headers, notes and closed panels too, but those come without a menu or a form.
    """
    if not kind and size(block) < _LONG and _has_copyright_line(block):
        kind = "edge"
    if not (kind in _CHROME or is_hidden(block)):
        return False
    if not _is_built_as(block, kind) or unlinked(block) > _LONG or has_files(block, 0.3):
        return False
    if _lists_versions(block) or (kind in ("sidebar", None) and (_is_on_terms(block) or block.css_first(FRAME))):
        return False
    return not _speaks_of_it(block)


def _has_copyright_line(block: Node) -> bool:
    text = block.text().lower()
    if not ("©" in text or "copyright " in text) or not block.css_first("a"):
        return False
    return unlinked(block) < _SECTION / 2 and not has_dates(block)


def _is_built_as(block: Node, kind: Kind | None) -> bool:
    if kind in ("edge", "sidebar"):
        return len(block.css("a")) > _FEW or bool(block.css_first("input")) or "©" in block.text()
    is_teaser = kind and unlinked(block) < PARAGRAPH and block.css_first("a")
    return bool(is_teaser or kind == "consent_box" or block.css_first(_CONTROLS))


def _is_form(block: Node) -> bool:
    """Whether a block only asks the reader to sign in, subscribe, search or vote."""
    if not block.css_first(_FIELDS) or block.css_first(f"{FRAME}, :is(ul, ol, dl, address):not(form *)"):
        return False
    if unlinked(block) >= _SECTION or has_facts(block) or has_dates(block) or _speaks_of_it(block):
        return False
    return all(unlinked(each) < SENTENCE for each in block.css("p:not(form p)"))


def _is_foreign(block: Node, kind: Kind | None) -> bool:
    """Whether a block only leads elsewhere or names a control, and says nothing of its own."""
    is_menu = len(block.css("a")) > _FEW
    if (has_files(block, 0.3) if is_menu else has_facts(block)) or _is_on_terms(block):
        return False
    is_apart = kind in ("sidebar", "edge", "menu", "banner") and (is_menu or block.css_first("input"))
    if block.css_first(f"{FRAME}, table" if is_apart else _PARTICULARS):
        return False
    is_list = is_apart or (is_menu and is_links(block, 0.6, 1))
    if is_list and not (_lists_versions(block) or any(map(_ON_TERMS.search, own_words(block)))):
        return True
    if _is_cards(block):
        return all(unlinked(each) < 2 * PARAGRAPH for each in block.css("p"))
    own = list(own_words(block))
    if has_dates(block) or any(len(each) >= SENTENCE or (not is_menu and _FIGURE.search(each)) for each in own):
        return False
    if block.css_first("a[href]:not([href^='#'])"):
        if any(
            unlinked(each) > 20 and (each.css_first("a") or _ON_TERMS.search(each.text()))
            for each in block.css("p, li")
        ):
            return False
        return unlinked(block) < PARAGRAPH or is_links(block, 0.5, _FEW + 1)
    return not own or (not block.css_first("p, li, h2, h3, h4") and max(map(len, own)) < 30)


def _bears_on_terms(block: Node) -> bool:
    """A site shows its news and warnings on every page. Those that say nothing of the terms are not theirs."""
    if _UNSEEN.search(block.attrs.get("class") or ""):
        return False  # it reads out the <title>
    if block.css_first(f"{FRAME}, table, address") or has_files(block, 0.3) or _lists_versions(block):
        return True
    if len(block.css("a")) <= _FEW and (has_dates(block) or has_facts(block) or _YOURS.search(block.text())):
        return True
    own = set(own_words(block))  # there may be a copy for small screens
    is_date = size(block) < _LABEL and any(map(_FIGURE.search, own))
    is_section = sum(len(each) for each in own if len(each) >= SENTENCE) >= _SECTION
    return is_date or is_section or _is_on_terms(block) or any(map(_ON_TERMS.search, own)) or _speaks_of_it(block)


def _is_control(button: Node) -> bool:
    """A button may also be a heading that opens its section, or a word of a sentence that explains itself."""
    label, holder = button.text(strip=True), button.parent
    if len(label) > 40 or any(map(str.isdigit, label)) or button.css_first("h2, h3, h4, h5, h6") or holder is None:
        return False
    return not (holder.text(deep=False).strip() or is_within(button, "p", "td", "dt", "h2", "h3", "h4", "h5", "h6"))


def _only_points(items: Node) -> bool:
    """Whether a list is the table of contents, or the tags that a newspaper gives any of its pages."""
    links = items.css("a[href]")
    if len(links) < 2 or unlinked(items) > 3 * len(links):
        return False
    targets = [each.attrs.get("href") or "" for each in links]
    return all(map(_PLACE.match, targets)) or all(map(_TAG_PAGE.search, targets))


def _is_cards(block: Node) -> bool:
    return len(block.css("a img")) >= 3


def _is_on_terms(block: Node) -> bool:
    """Every footer links to the terms too, so of a menu only its one heading counts."""
    headings = block.css("h2, h3, h4")
    if len(block.css("a")) <= _FEW:
        return bool(_ON_TERMS.search(block.text(separator=" ")))
    return len(headings) == 1 and bool(_ON_TERMS.search(headings[0].text()))


def _speaks_of_it(block: Node) -> bool:
    return bool(_SPEAKS_OF_IT.search(" ".join(reversed(list(own_words(block))))))


def _lists_versions(block: Node) -> bool:
    """Headlines have dates too, but a version has little else."""
    items = (block.css("li") or block.css("a")) if has_dates(block) else []
    return 3 * sum(has_dates(each) and size(each) < _LABEL for each in items) >= len(items) > 0
