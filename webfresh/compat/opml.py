"""FORWARDER"""

from webfresh.compat.url_lists import write_opml as write_opml
