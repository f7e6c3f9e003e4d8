"""FORWARDER"""

from webfresh.compare.difference import difference as difference
from webfresh.compare.difference import narrow as narrow
from webfresh.compare.examine import examine as examine
