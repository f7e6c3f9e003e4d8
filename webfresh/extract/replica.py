"""FORWARDER"""

from webfresh.extract.preview import numbers_of as numbers_of
from webfresh.extract.preview import preview as preview
from webfresh.extract.preview import selector_at as selector_at
from webfresh.extract.preview import style_sheets as style_sheets

replica = preview
