"""FORWARDER"""

from webfresh.extract.error_pages import is_stand_in as is_stand_in
from webfresh.extract.error_pages import recognise as recognise
