"""`feed`: the entries of an RSS, RDF, Atom or JSON feed."""

from webfresh.extract.payload import Payload
from webfresh.model.entries import Entries
from webfresh.model.values import Regex


def feed(
    payload: Payload, *, new_only: bool = False, include: tuple[Regex, ...] = (), exclude: tuple[Regex, ...] = ()
) -> Entries:
    # The main process imports this module only to check the options.
    from webfresh.extract.feeds.feed_formats import read_feed, time_to_live
    from webfresh.extract.feeds.fields import as_text, chosen
    from webfresh.extract.feeds.sitemaps import unpacked

    # A known entry is only shown, for which the start of its text will do.
    start_only = payload.memory is not None and not (include or exclude)
    source = unpacked(payload).text.strip()
    items = chosen(read_feed(source, payload.url, start_only=start_only), include, exclude)
    return Entries(as_text(items), items, new_only, time_to_live(source))
