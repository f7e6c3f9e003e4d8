"""FORWARDER"""

from webfresh.extract.xpath import css_to_xpath as css_to_xpath
