"""`items`: the entries of a sitemap."""

from webfresh.errors import CheckError
from webfresh.model.entries import Entries, Item
from webfresh.model.values import Regex
from webfresh.pipeline.entries.feed import _any, lines, summarise
from webfresh.pipeline.entries.sitemaps import is_sitemap as is_sitemap
from webfresh.pipeline.entries.sitemaps import read_sitemap
from webfresh.pipeline.entries.unpacking import unpacked
from webfresh.pipeline.filters.document import Document


def items(document: Document, *, include: tuple[Regex, ...] = (), exclude: tuple[Regex, ...] = ()) -> Entries:
    sitemap = read_sitemap(unpacked(document).text)
    if sitemap is None:
        raise CheckError("this is not a sitemap")
    locations, is_index = sitemap
    found = [
        Item(
            url, title or url, url, "", "", is_index or ((not include or _any(include, url)) and not _any(exclude, url))
        )
        for url, _, title in locations
    ]
    text = "\n".join(lines(summarise(item) for item in found if item.wanted))
    return Entries(text, found, new_only=True, is_index=is_index)
