"""FORWARDER"""

from webfresh.compare.difference import net_change as net_change
