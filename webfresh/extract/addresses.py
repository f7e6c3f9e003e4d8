"""FORWARDER"""

from webfresh.extract.page_source import with_plain_addresses as with_plain_addresses
