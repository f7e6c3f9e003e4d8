"""A dated story or post is finished once it is written, while the teasers for other stories around it come and go."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser
from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content.measures import BLURB, HEADLINE, PARAGRAPH, has_facts, size, unlinked
from webfresh.extract.content.tree import ancestors, common_ancestor, is_under, keys, surroundings

_TYPE = re.compile(r'"@type"\s*:[\s\[]*"(?:(?:\w*News)?Article|BlogPosting)"')
_MARKS = "meta[property='article:published_time'], body.single-post"
_BYLINE = "[rel=author], [class*=byline i], [itemprop=author], [itemprop=datePublished]"
_LEAST_TEXT = 1500
_MOST_TEASERS = 30
_MOST_HOLDERS = 300  # each is read whole, and they may hold one another
_OTHER_STORIES = re.compile(
    r"^(?:(?:related|recent|latest|popular|more|other|top|similar|featured) (?:\w+ )?(?:post|stor|news|art|read|blog)"
    r"|more from|read (?:more|also)|you (?:may|might)|up next|previous)"
    r"|side-?bar|teaser|recirc|(?:related|recent)[-_]?(?:post|art)",
    re.I,
)


def is_article(page: LexborHTMLParser) -> bool:
    """Whether a page says that it is an article. Many a list has that `og:type` too."""
    return bool(
        page.css_first(_MARKS)
        or any(_TYPE.search(each.text()) for each in page.css("script[type='application/ld+json']"))
        or (page.css_first("meta[property='og:type'][content=article]") and page.css_first(_BYLINE))
    )


def teasers(body: Node, main: Node, url: str) -> Iterator[Node]:
    """Blocks around an article's text that hold little but headlines of the site's other pages."""
    holders = list(_holders_of_headlines(body, _host(url)))
    if len(holders) > _MOST_HOLDERS:
        return
    lists = [block for block, count in holders if _is_teaser_list(block, count)]
    blurbs = keys(each for block in lists for each in block.css("p"))
    text = [each for each in main.css("p") if size(each) >= PARAGRAPH and each.mem_id not in blurbs]
    if not lists or (length := sum(map(size, text))) < _LEAST_TEXT:
        return
    spare = len(text) // 4  # those at the ends may be a banner, the author's portrait, comments or a footer
    holder = common_ancestor(text[spare], text[-1 - spare])
    around = keys(surroundings(holder))
    yield from (each for each in lists if is_under(each, around) and size(each) < length)


def _holders_of_headlines(body: Node, site: str) -> Iterator[tuple[Node, int]]:
    """Each with how many pages it leads to."""
    holders: dict[int, tuple[Node, set[str]]] = {}
    for link in body.css("a[href]:not([href*='#'])"):
        if size(link) >= HEADLINE and _host(target := link.attrs.get("href") or "") in ("", site):
            for block in ancestors(link):
                targets = holders.setdefault(block.mem_id, (block, set()))[1]
                if target in targets or len(targets) > _MOST_TEASERS:
                    break
                targets.add(target)
    return ((block, len(targets)) for block, targets in holders.values() if 1 < len(targets) <= _MOST_TEASERS)


def _is_teaser_list(block: Node, headlines: int) -> bool:
    """A list of the subject's own documents has no pictures, and does not call itself related or recent."""
    if unlinked(block) > BLURB * headlines or any(size(each) > BLURB for each in block.css("p")) or has_facts(block):
        return False
    label = f"{block.text(strip=True)[:30]} {block.id} {block.attrs.get('class')}"
    return len(block.css("img")) >= headlines / 2 + 1 or bool(_OTHER_STORIES.search(label))


def _host(url: str) -> str:
    try:
        return urlsplit(url).netloc.removeprefix("www.")
    except ValueError:
        return url
