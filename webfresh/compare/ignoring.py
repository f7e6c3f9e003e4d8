"""FORWARDER"""

from webfresh.compare.ignore_rules import NoRule as NoRule
from webfresh.compare.ignore_rules import Rule as Rule
from webfresh.compare.ignore_rules import hidden_by as hidden_by
from webfresh.compare.ignore_rules import rule_for as rule_for
