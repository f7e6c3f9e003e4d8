"""What a block holds: how much text, how much of it in links, and whether it has facts of its own."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode as Node

_FILE = re.compile(r"\.(?:pdf|docx?|xlsx?|od[ts]|pptx?|csv|zip|gz|xz|exe|dmg|msi)(?:$|[?#])", re.I)
_PRICE = re.compile(r"[$€£¥₹] ?[0-9]|[0-9] ?(?:[€£₽]|kr\b|zł|EUR|USD|CHF)|[0-9][.,][0-9]{2}(?![0-9.])")
_ACCEPT = re.compile(
    r"\b(?:accept(?:er|eren|ar)?|agree|allow|reject|decline|got it|ok|akzeptieren|zustimmen|ace[ip]tar|accett[ao]"
    r"|autoriser|akkoord|akceptuję|принять)\b",
    re.I,
)
_NOTICE = re.compile(
    r"\b(?:closed|closures?|outages?|cancell?ed|postponed|suspended|disruptions?|delays|emergency|evacuat\w+|recall"
    r"|maintenance|sold out|out of stock|geschlossen|gesperrt|störung|abgesagt|ausverkauft|fermée?s?|fermeture"
    r"|annulée?s?|cerrad[oa]s?|cancelad[oa]s?|chius[oa]|annullat[oa]|gesloten|afgelast)\b",
    re.I,
)
_YEAR = re.compile(r"((?:©|copyright)\D{0,40}(?:[0-9]{4}\W{1,3})?)?(?<![0-9])(?:19|20)[0-9]{2}(?![0-9])", re.I)
_LABEL = 25  # characters; the links of a menu are shorter on average, and those of a listing longer
HEADLINE = 20  # characters, at least
BLURB = 350  # characters beside a headline, at most
SENTENCE = 100  # characters
PARAGRAPH = 150  # characters, from which a <p> is running text
FRAME = "[data-webfresh-frame]"


def size(node: Node) -> int:
    return len(node.text(strip=True))


def unlinked(node: Node) -> int:
    return size(node) - sum(map(size, node.css("a, button, select")))


def own_words(block: Node) -> Iterator[str]:
    """The texts outside links, controls and headings, less a copyright line."""
    stack = [block]
    while stack:
        if (node := stack.pop()).tag not in ("a", "button", "select", "h2", "h3", "h4"):
            stack += node.iter(include_text=True)
            if (text := (node.text_content or "").strip()) and not ("©" in text and len(text) < SENTENCE):
                yield text


def is_links(node: Node, share: float, count: int) -> bool:
    links = node.css("a, button, select")
    return len(links) >= count and sum(map(size, links)) >= share * size(node)


def is_month(node: Node) -> bool:
    """Whether a block is a grid of days that at most link to their posts."""
    return 28 <= len(node.css("td")) <= 50 and unlinked(node) < 150 and not node.css_first("button, input, select")


def is_hidden(node: Node) -> bool:
    return "hidden" in node.attrs or "display:none" in (node.attrs.get("style") or "").replace(" ", "")


def has_labels(node: Node) -> bool:
    links = node.css("a")
    return sum(map(size, links)) <= _LABEL * len(links)


def has_files(node: Node, share: float = 0) -> bool:
    links = node.css("a")
    return sum(bool(_FILE.search(link.attrs.get("href") or "")) for link in links) > share * len(links)


def asks_consent(node: Node) -> bool:
    buttons = node.css("button, [role=button], [type=submit], [type=button], a[class], a[href='#']")
    labels = (each.text().strip() or each.attrs.get("value") or "" for each in buttons)
    return any(len(label) < 50 and _ACCEPT.search(label) for label in labels)


def has_dates(node: Node) -> bool:
    """Whether a block names a year, other than that of its copyright."""
    return not all(match[1] for match in _YEAR.finditer(node.text(separator=" ")))


def is_notice(node: Node) -> bool:
    """Whether a short block warns of something, which a promotion does not."""
    return len(node.css("a")) <= 2 and size(node) < 600 and bool(_NOTICE.search(node.text(separator=" ")))


def has_facts(node: Node) -> bool:
    return bool(node.css_first("table") or _has_prices(node) or has_files(node))


def _has_prices(node: Node) -> bool:
    """Among many headlines, one names a sum now and then."""
    if not (prices := len(_PRICE.findall(node.text()))):
        return False
    headlines = [each.text() for each in node.css("a, :is(h2, h3, h4, h5, h6):not(a *, :has(a))")]
    sums = sum(len(_PRICE.findall(each)) for each in headlines if len(each.split()) > 4)
    return sums < prices or 3 * sums > sum(len(each.split()) > 4 for each in headlines)


def has_details(node: Node) -> bool:
    """Whether a block beside the subject holds its particulars: a table, documents, or a price with its button."""
    if node.css_first(f"table, dl, time:not(li time, article time), {FRAME}") or has_files(node, 0.3):
        return True
    is_offer = node.css_first("button, [type=submit], [class*=price i], [itemprop=price]") and _PRICE.search(
        node.text()
    )
    return bool(is_offer) and unlinked(node) > 0 and not is_links(node, 0.3, 4)


def is_substantial(node: Node) -> bool:
    return bool(node.css_first("[role=alert], [role=status], [class*=alert i], [class*=notice i]")) or has_details(node)
