"""FORWARDER"""

from webfresh.config.editing import with_apprise_urls
from webfresh.config.nodes import Source


def with_urls(source: Source, urls: dict[str, str]) -> bytes:
    return with_apprise_urls(source, urls).data
