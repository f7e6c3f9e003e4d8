"""`items`: the entries of a list page, a JSON document or a sitemap."""

from typing import Annotated

from msgspec.structs import replace

from webfresh.errors import CheckError, NothingMatched
from webfresh.extract.feeds.fields import as_text, chosen
from webfresh.extract.feeds.sitemaps import is_sitemap as is_sitemap
from webfresh.extract.feeds.sitemaps import read_sitemap, unpacked
from webfresh.extract.json_data import valid_query
from webfresh.extract.lists import Choice, Paths, is_feed, split_attribute
from webfresh.extract.payload import Payload
from webfresh.extract.selecting import valid_css
from webfresh.model.entries import Entries
from webfresh.model.values import Parsed, Regex, Role


def _valid_path(path: str) -> str:
    """Whether it has to be CSS or jq is known only when the content is there."""
    try:
        valid_css(split_attribute(path)[0] or "*")
    except ValueError as as_css:
        try:
            valid_query(path)
        except ValueError:
            raise ValueError(f"{as_css}; nor is it a jq path") from None
    return path


Path = Annotated[str, Role("selector"), Parsed(_valid_path)]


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
    listed = found.items
    if not found.is_index:
        listed = chosen(listed, include, exclude)
    if removed is None:
        removed = found.tells_removed and not new_only
    return replace(found, text=as_text(listed), items=listed, new_only=not updates, tells_removed=removed)


def _read(payload: Payload, paths: Paths, updates: bool) -> Entries:
    """Still without their text."""
    source = payload.text
    sitemap = read_sitemap(source, payload.url, dated=updates)
    if sitemap:
        if any(paths):
            raise CheckError("a sitemap takes no selector, title, link or id; narrow it with include and exclude")
        if not sitemap.items:
            raise NothingMatched("the sitemap is empty")
        return Entries("", sitemap.items, tells_removed=True, is_index=sitemap.is_index)
    # The main process imports this module only to check the options.
    if is_feed(source):  # a sitemap index may name feeds
        from webfresh.extract.feeds.feed_formats import read_feed

        if any(paths):
            raise CheckError("a feed takes no selector, title, link or id; narrow it with include and exclude")
        return Entries("", read_feed(source.strip(), payload.url))
    from webfresh.extract.lists.sources import Source

    return Source(replace(payload, content=source)).entries(paths)


def lists_in(payload: Payload) -> list[Choice]:
    """The list that `items` finds in a page or in JSON, and then any others that may be meant."""
    from webfresh.extract.lists.sources import Source

    payload = unpacked(payload)
    if is_sitemap(payload.data) or is_feed(payload.text):
        return []
    try:
        return Source(payload).choices()
    except CheckError:
        return []


def is_list_page(payload: Payload) -> bool:
    """Whether a list is what an HTML page is about, and not just something that it has."""
    from webfresh.extract.lists.sources import Source
    from webfresh.extract.prices.product import is_product_page

    return Source(payload).is_subject() and not is_product_page(payload.text)


def _check(*, new_only: bool = False, updates: bool = False, removed: bool = False, **_: object) -> None:
    if new_only and updates:
        raise ValueError("new_only contradicts updates")
    if new_only and removed:
        raise ValueError("new_only contradicts removed")


CHECKS = {items: _check}
