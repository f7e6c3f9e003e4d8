"""FORWARDER"""

from webfresh.compare.diff.unified import SAFEGUARD as SAFEGUARD
from webfresh.compare.diff.unified import hunks as hunks
from webfresh.compare.diff.unified import split as split
