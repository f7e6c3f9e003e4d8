"""What a block holds: a menu, teasers, a notice, or facts of its own."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content.wording import FILE, NOTICE, PRICE
from webfresh.extract.page import FRAME, is_links, size, unlinked_size

# Lengths, in characters.
LABEL = 25  # the links of a menu are shorter on average, and those of a listing longer
HEADLINE = 20  # at least
SENTENCE = 100
PARAGRAPH = 150  # from which a <p> is running text
PROSE = 300  # outside links, from which a block is more than a label or a slogan
BLURB = 350  # beside a headline, at most
_LONGEST_NOTICE = 600
_LONGEST_BUTTON = 50

FEW_LINKS = 3  # more make a menu
_FILE_SHARE = 0.3  # of its links, from which a block is a list of documents
_HEADLINE_WORDS = 5

_ACCEPT = re.compile(
    r"\b(?:accept(?:er|eren|ar)?|agree|allow|reject|decline|got it|ok|akzeptieren|zustimmen|ace[ip]tar|accett[ao]"
    r"|autoriser|einverstanden|verstanden|entendido|vale|acepto|accepte|accord|compris|akkoord|akceptuję|принять)\b",
    re.I,
)
_YEAR = re.compile(r"((?:©|copyright)\D{0,40}(?:[0-9]{4}\W{1,3})?)?(?<![0-9])(?:19|20)[0-9]{2}(?![0-9])", re.I)
ALERTS = "[role=alert], [role=status], .alert"


def own_words(block: Node) -> Iterator[str]:
    """The texts outside links, controls and headings."""
    stack = [block]
    while stack:
        node = stack.pop()
        if node.tag not in ("a", "button", "select", "label", "summary", "svg", "h2", "h3", "h4", "h5", "h6"):
            stack += node.iter(include_text=True)
            text = (node.text_content or "").strip()
            if text:
                yield text


def has_labels(node: Node) -> bool:
    """Whether its links are as short as those of a menu."""
    links = node.css("a")
    return sum(map(size, links)) <= LABEL * len(links)


def has_files(node: Node, share: float = _FILE_SHARE) -> bool:
    links = node.css("a")
    return sum(bool(FILE.search(link.attrs.get("href") or "")) for link in links) > share * len(links)


def has_dates(node: Node) -> bool:
    """Whether a block names a year, other than that of its copyright."""
    return not all(match[1] for match in _YEAR.finditer(node.text(separator=" ")))


def has_facts(node: Node) -> bool:
    return bool(node.css_first("table")) or _has_prices(node) or has_files(node, 0)


def _has_prices(node: Node) -> bool:
    """Among many headlines, one names a sum now and then."""
    prices = len(PRICE.findall(node.text()))
    if not prices:
        return False
    titles = (each.text() for each in node.css("a, :is(h2, h3, h4, h5, h6):not(a *, :has(a))"))
    headlines = [title for title in titles if len(title.split()) >= _HEADLINE_WORDS]
    sums = sum(len(PRICE.findall(headline)) for headline in headlines)
    return sums < prices or 3 * sums > len(headlines)


def has_details(node: Node) -> bool:
    """Whether a block beside the subject holds its particulars: a table, documents, or a price with its button."""
    if node.css_first(f"table, dl, time:not(li time, article time), {FRAME}") or has_files(node):
        return True
    if not node.css_first("button, [type=submit], [class*=price i], [itemprop=price]"):
        return False
    return bool(PRICE.search(node.text())) and unlinked_size(node) > 0 and not is_links(node, 0.3, FEW_LINKS + 1)


def is_notice(node: Node) -> bool:
    """Whether a block warns of something, which a promotion does not."""
    if any(map(size, node.css(f"{ALERTS}, [class*=alert i], [class*=notice i]"))):
        return True
    is_short = len(node.css("a")) < FEW_LINKS and size(node) < _LONGEST_NOTICE
    return is_short and bool(NOTICE.search(node.text(separator=" ")))


def asks_consent(node: Node) -> bool:
    buttons = node.css("button, [role=button], [type=submit], [type=button], a[class], a[href='#']")
    labels = (each.text().strip() or each.attrs.get("value") or "" for each in buttons)
    return any(len(label) < _LONGEST_BUTTON and _ACCEPT.search(label) for label in labels)


def is_cards(node: Node) -> bool:
    """Whether the element's children are two or more of a kind, each a headline that leads to another page."""
    items = [
        child for child in node.iter() if child.is_element_node and child.tag not in ("h2", "h3", "h4", "h5", "hr")
    ]
    if len(items) < 2 or items[0].tag != items[-1].tag or items[0].tag in ("p", "tr", "td", "ul"):
        return False
    return all(map(_is_card, items))


def _is_card(item: Node) -> bool:
    links = item.css("a[href]:not([href^='#'], [href^='tel:'], [href^='mailto:'])")
    if not links or size(item) > BLURB:
        return False
    return max(map(size, links)) >= HEADLINE or bool(item.css_first(":is(h2, h3, h4, h5) a, a :is(h2, h3, h4, h5)"))
