"""FORWARDER"""

from webfresh.compare.entries.memory import as_change as as_change
