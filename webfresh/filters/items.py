"""`items`: the entries of a list page, a JSON document or a sitemap."""

import re
from typing import Annotated

from msgspec.structs import replace

from webfresh.errors import CheckError, NothingMatched
from webfresh.extract.feeds.fields import as_text, chosen
from webfresh.extract.feeds.sitemaps import is_sitemap as is_sitemap
from webfresh.extract.feeds.sitemaps import read_sitemap, unpacked
from webfresh.extract.lists.paths import Paths, valid_path
from webfresh.extract.payload import Payload
from webfresh.model.entries import Entries
from webfresh.model.values import Parsed, Regex, Role

Path = Annotated[str, Role("selector"), Parsed(valid_path)]
_JSON = re.compile(r"""\s*(?:\{\s*["}]|\[\s*[-\[\]{"0-9])""")
_FEED = re.compile(r"\s*(?:<[?!][^<>]*>\s*)*<(?:rss|feed|rdf:RDF)[\s>]")


def items(
    payload: Payload,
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
    updates = updates or new_only is False
    try:
        found = _read(unpacked(payload), Paths(selector, title, link, id), updates)
    except NothingMatched:
        if not payload.job.comparison.allow_empty:
            raise
        found = Entries("", [], tells_removed=is_sitemap(payload.data))
    wanted = found.items if found.is_index else chosen(found.items, include, exclude)
    tells_removed = found.tells_removed and not new_only if removed is None else removed
    return replace(found, text=as_text(wanted), items=wanted, new_only=not updates, tells_removed=tells_removed)


def _read(payload: Payload, paths: Paths, updates: bool) -> Entries:
    """Still without their text."""
    payload = replace(payload, content=(source := payload.text))
    if sitemap := read_sitemap(source, payload.url, dated=updates):
        if any(paths):
            raise CheckError("a sitemap takes no selector, title, link or id; narrow it with include and exclude")
        if not sitemap[0]:
            raise NothingMatched("the sitemap is empty")
        return Entries("", sitemap[0], tells_removed=True, is_index=sitemap[1])
    if _JSON.match(source):
        from webfresh.extract.lists.json_lists import read_json

        return read_json(payload, paths)
    if _FEED.match(source):
        raise CheckError("this is a feed; read it with the feed filter")
    from webfresh.extract.lists.html_lists import read_html

    return read_html(payload, paths)


def is_list_page(payload: Payload) -> bool:
    """Whether a list of links is what an HTML page is about, and not just something that it has."""
    from webfresh.extract.lists.main_list import is_subject
    from webfresh.extract.prices.product import is_product_page

    return is_subject(payload) and not is_product_page(payload.text)


def _check(*, new_only: bool = False, updates: bool = False, removed: bool = False, **_: object) -> None:
    if new_only and (updates or removed):
        raise ValueError(f"new_only contradicts {'updates' if updates else 'removed'}")


CHECKS = {items: _check}
