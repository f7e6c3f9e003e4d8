"""FORWARDER"""

from webfresh.extract.payload import Payload

Document = Payload
