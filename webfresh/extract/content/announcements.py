"""A site announces a change to its terms where it puts its promotions, and whoever watches the terms wants to know."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content.measures import asks_consent, own_words, size
from webfresh.extract.content.terms import TITLE
from webfresh.extract.content.tree import is_under, keys

_CHANGES = re.compile(
    r"\b(?:chang(?:es|ed|ing)|updat(?:e[sd]|ing)|(?:our|a) new\b|revised|amend|archived|superseded|no longer|outdated"
    r"|neuen?\b|geändert|ändern sich|aktualisier|nicht mehr|nouvelle|évolu|mise? à jour|actualiz|aggiorna)",
    re.I,
)
_BANNERS = (
    ":is(p, [role=alert], [role=status], [class*=banner i], [class*=alert i], [class*=noti i], [class*=announce i])"
)
_LINKS, _LENGTH = 3, 600  # of a banner, at most
_MOST_BANNERS = 30  # each is read whole, and they may hold one another


def announcements(asides: list[Node]) -> Iterator[Node]:
    """Among the blocks that were set aside, and their parts, those that say that the terms have changed or will."""
    for aside in asides:
        if _announces_change(aside):
            yield aside
        elif (parts := _announcing_parts(aside)) and not _is_consent_box(aside):
            found = keys(parts)
            yield from (each for each in parts if not (each.parent and is_under(each.parent, found)))


def _announcing_parts(aside: Node) -> list[Node]:
    parts = filter(_announces_change, aside.css(_BANNERS)[:_MOST_BANNERS])
    # The small print of a newsletter speaks of updates, and of the privacy policy.
    return [each for each in parts if not (each.parent or each).css_first("input[type=email]")]


def _announces_change(block: Node) -> bool:
    if size(block) >= _LENGTH or len(block.css("a")) > _LINKS or block.css_first("input"):
        return False
    is_news = _CHANGES.search(" ".join(own_words(block))) and TITLE.search(block.text(separator=" "))
    return bool(is_news) and not _is_consent_box(block)


def _is_consent_box(block: Node) -> bool:
    """It is there on some visits only, whatever it says. To name the cookie policy is not to ask."""
    text = block.text(separator=" ").lower()
    return "cookie" in text and (asks_consent(block) or "cookie" in TITLE.sub("", text))
