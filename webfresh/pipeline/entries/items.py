"""`items`: the entries of a list page, a JSON document or a sitemap."""

import re
from typing import Annotated

from webfresh.errors import CheckError, NothingMatched
from webfresh.model.entries import Entries, Item
from webfresh.model.values import Parsed, Regex, Role
from webfresh.pipeline.entries.listing import as_text, chosen
from webfresh.pipeline.entries.paths import Paths, valid_path
from webfresh.pipeline.entries.sitemaps import is_sitemap as is_sitemap
from webfresh.pipeline.entries.sitemaps import read_sitemap
from webfresh.pipeline.entries.unpacking import unpacked
from webfresh.pipeline.filters.document import Document

Path = Annotated[str, Role("selector"), Parsed(valid_path)]
_JSON = re.compile(r"""\s*(?:\{\s*["}]|\[\s*[-\[\]{"0-9])""")
_FEED = re.compile(r"\s*(?:<[?!][^<>]*>\s*)*<(?:rss|feed|rdf:RDF)[\s>]")


def items(
    document: Document,
    selector: Path | None = None,
    *,
    title: Path | None = None,
    link: Path | None = None,
    id: Path | None = None,
    updates: bool = False,
    removed: bool | None = None,
    new_only: bool | None = None,
    include: tuple[Regex, ...] = (),
    exclude: tuple[Regex, ...] = (),
) -> Entries:
    source, paths = unpacked(document).text, Paths(selector, title, link, id)
    updates = updates or new_only is False
    is_index = False
    other_links: list[str] = []
    sitemap = read_sitemap(source, document.url, dated=updates)
    found: list[Item] = []
    try:
        if sitemap:
            if any(paths):
                raise CheckError("a sitemap takes no selector, title, link or id; narrow it with include and exclude")
            found, is_index = sitemap
            if not found:
                raise NothingMatched("the sitemap is empty")
        elif _JSON.match(source):
            from webfresh.pipeline.entries.json_lists import read_json

            found = read_json(source, document.url, paths)
        elif _FEED.match(source):
            raise CheckError("this is a feed; read it with the feed filter")
        else:
            from webfresh.pipeline.entries.html_lists import read_html

            found, other_links = read_html(source, document.url, paths)
    except NothingMatched:
        if not document.job.comparison.allow_empty:
            raise
    found = found if is_index else chosen(found, include, exclude)
    tells_removed = bool(sitemap and not new_only) if removed is None else removed
    return Entries(as_text(found), found, not updates, 0, tells_removed, is_index, other_links)


def is_list_page(document: Document) -> bool:
    """Whether a list of links is what an HTML page is about, and not just something that it has."""
    from webfresh.pipeline.entries.main_list import is_subject
    from webfresh.pipeline.filters.dom import Dom
    from webfresh.pipeline.filters.price import is_product_page

    text = document.text
    return is_subject(Dom(text), document.url) and not is_product_page(text)


def _check(*, new_only: bool = False, updates: bool = False, removed: bool = False, **_: object) -> None:
    if new_only and (updates or removed):
        raise ValueError(f"new_only contradicts {'updates' if updates else 'removed'}")


CHECKS = {items: _check}
