"""FORWARDER"""

from webfresh.compat.changedetection.datastore import Files as Files
