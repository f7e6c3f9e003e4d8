"""FORWARDER"""

from webfresh.compat.changedetection.versions import import_history as import_history
