"""`feed`: the entries of an RSS, RDF, Atom or JSON feed."""

from webfresh.extract.document import Document
from webfresh.model.entries import Entries
from webfresh.model.values import Regex


def feed(
    document: Document, *, new_only: bool = False, include: tuple[Regex, ...] = (), exclude: tuple[Regex, ...] = ()
) -> Entries:
    # The main process imports this module only to check the options.
    from webfresh.compare.entries.listing import as_text, chosen
    from webfresh.extract.feeds.feed_formats import read_feed
    from webfresh.extract.feeds.unpacking import unpacked

    # A known entry is only shown, for which the start of its text will do.
    start_only = document.memory is not None and not (include or exclude)
    items, ttl = read_feed(unpacked(document).text.strip(), document.url, start_only=start_only)
    items = chosen(items, include, exclude)
    return Entries(as_text(items), items, new_only, ttl)
