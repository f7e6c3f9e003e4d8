"""FORWARDER"""

from webfresh.compare.reading import without_ignored_text as without_ignored_text
from webfresh.compare.reading import without_noise as without_noise
