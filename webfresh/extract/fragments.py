"""FORWARDER"""

from webfresh.extract.page_source import BLOCKS as BLOCKS
from webfresh.extract.page_source import as_page as as_page
from webfresh.extract.page_source import is_selection as is_selection
from webfresh.extract.page_source import require_text as require_text
