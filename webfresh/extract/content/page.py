"""From a page's source to its subject and the rest."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser
from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content import noise
from webfresh.extract.content.announcements import announcements
from webfresh.extract.content.articles import is_article
from webfresh.extract.content.layout import Layout
from webfresh.extract.content.markdown import IsAside, Writer
from webfresh.extract.content.places import Head
from webfresh.model.content import Text
from webfresh.util.tracking import without_tracking

_TAG = re.compile(r"<[a-zA-Z!?]")
_TEMPLATE = re.compile(r"<(/?)template\b([^<>]*)>", re.I)
_HIDDEN = ":is([hidden], [style*='display:none'], [style*='display: none'])"
# A hidden <textarea> holds a script's state.
_UNSEEN = f"script, style, template, title, noembed, datalist, svg desc, path, textarea{_HIDDEN}, {_HIDDEN} > textarea"
_MOST_PARTS = 500  # each is looked for in the whole page
_MOST_WARNING = 500  # characters of a <noscript> that only asks for JavaScript


def read(source: str, url: str, *, is_selection: bool) -> Text:
    page = _parse(source)
    title = [each.text() for each in page.css("head > title")]
    if (base := page.css_first("head > base[href^=http]")) is not None:
        url = base.attrs.get("href") or url
    canonical = page.css_first("link[rel=canonical][href^=http]")
    head = Head(" ".join(title), (canonical and canonical.attrs.get("href")) or url, is_article(page))
    _put_streamed_parts_in_place(page)
    for node in reversed({each.mem_id: each for each in page.css(_UNSEEN)}.values()):  # css() repeats a double match
        node.decompose()
    for node in reversed(page.css("noscript")):
        text = node.text(strip=True)  # a page that a browser saved may have its tracking pixel here, as text
        if _TAG.match(text) or (len(text) < _MOST_WARNING and "javascript" in text.lower()):
            node.decompose()
    if (body := page.body) is None:  # a frameset
        return Text("", "")
    layout = Layout(body, head, is_selection=is_selection)
    result = _written(body, url, layout.is_aside, title, is_terms=layout.is_terms)
    if result.aside and all(line.startswith("#") for line in result.text.splitlines()):
        # With nothing else to show, the page is an index, and its links are the subject.
        return _written(body, url, layout.is_aside_of_index if result.text else lambda *_: False, title)
    return result


def _written(body: Node, url: str, is_aside: IsAside, title: list[str], *, is_terms: bool = False) -> Text:
    writer = Writer(url, is_aside)
    subject = writer.text(body)
    banners = announcements(writer.aside) if is_terms else ()
    news = dict.fromkeys(Writer(url, lambda *_: False).text(each) for each in banners)  # small screens may have a copy
    text, counters = noise.without_counters(noise.normalised(noise.BREAK.join([*news, subject])))
    aside = noise.BREAK.join([*title, *(line for node in writer.aside for line in _plain(node)), *_media(body)])
    return Text(text, "\n".join([noise.normalised(aside), *counters]).strip())


def _plain(node: Node) -> Iterator[str]:
    yield node.text(separator=noise.BREAK)
    for link in node.css("a[href]"):
        if not (target := link.attrs.get("href") or "#").startswith(("#", "javascript:", "data:")):
            yield without_tracking(target)


def _media(body: Node) -> Iterator[str]:
    """Sites rename their images as they please, so a new address is a minor change."""
    for node in body.css("img[src], embed[src], video[src], audio[src], source[src]"):
        if not (address := node.attrs.get("src") or "").startswith(("data:", "blob:")):
            yield address.partition("?")[0].partition(";")[0].rpartition("/")[2]


def _parse(source: str) -> LexborHTMLParser:
    if not _TAG.search(source):
        source = f"<pre>{source}"
    # An <iframe> that is left open inside <noscript> would swallow the page. An <embed> holds nothing.
    return LexborHTMLParser(_with_shadow_roots(source).replace("<iframe", "<embed"))


def _put_streamed_parts_in_place(page: LexborHTMLParser) -> None:
    """React sends a slow part of a page last and hidden, and a script swaps it for its placeholder.

    Which parts are slow differs from one request to the next.
    """
    for part in reversed(page.css('body > div[hidden][id^="S:"]')[:_MOST_PARTS]):
        if not (number := str(part.id)[2:]).isalnum():
            continue
        if place := page.css_first(f'template:is([id="B:{number}"], [id="P:{number}"])'):
            for node in _fallback(place) if str(place.id)[0] == "B" else ():
                node.decompose()
            for child in part.iter(include_text=True):
                place.insert_before(child)
            part.decompose()


def _fallback(placeholder: Node) -> list[Node]:
    """What is shown meanwhile, up to the comment that closes it. Some proxies remove comments."""
    nodes, depth = [placeholder], 1
    while depth and (node := nodes[-1].next):
        nodes.append(node)
        if node.is_comment_node:
            depth += {"<!--$": 1, "<!--/$": -1}.get(str(node.html).rstrip("?!~->"), 0)
    return [] if depth else nodes[1:-1]


def _with_shadow_roots(source: str) -> str:
    """The parser keeps a template's content out of the tree. That of a shadow root is on show."""
    if "shadowrootmode" not in source:
        return source
    open_tags: list[str] = []

    def renamed(match: re.Match[str]) -> str:
        if match[1]:
            return f"</{open_tags.pop()}>" if open_tags else match[0]
        open_tags.append("shadow-root" if "shadowrootmode" in match[2] else "template")
        return f"<{open_tags[-1]}{match[2]}>"

    return _TEMPLATE.sub(renamed, source)
