"""`feed`: the entries of an RSS, RDF, Atom or JSON feed."""

import re

from webfresh.model.entries import Entries, Item, Written
from webfresh.model.values import Regex
from webfresh.pipeline.entries.cleaning import text_of, title_of
from webfresh.pipeline.entries.dates import normal_date
from webfresh.pipeline.entries.links import absolute
from webfresh.pipeline.entries.listing import as_text, chosen
from webfresh.pipeline.entries.unpacking import unpacked
from webfresh.pipeline.filters.document import Document

_TTL = re.compile(r"<ttl>\s*([0-9]{1,9})\s*</ttl>")


def feed(
    document: Document, *, new_only: bool = False, include: tuple[Regex, ...] = (), exclude: tuple[Regex, ...] = ()
) -> Entries:
    from webfresh.pipeline.entries.feed_formats import entries

    source = unpacked(document).text.strip()
    items = chosen([_item(entry, document.url) for entry in entries(source)], include, exclude)
    ttl = _TTL.search(source, 0, 10_000)
    return Entries(as_text(items), items, new_only, int(ttl[1]) * 60 if ttl else 0)


def _item(entry: Written, url: str) -> Item:
    link = absolute(absolute(url, entry.base) if entry.base else url, entry.link)
    title, date, start = title_of(entry), normal_date(entry.date), text_of(entry, start_only=True)
    return Item(entry.id or link, title, link, date, start, id_by="source" if entry.id else "link", written=entry)
