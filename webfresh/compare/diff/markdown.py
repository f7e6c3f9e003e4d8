"""FORWARDER"""

from webfresh.compare.diff.edits import Span as Span
from webfresh.compare.diff.edits import is_heading as is_heading
from webfresh.compare.diff.edits import is_rule as is_rule
from webfresh.compare.diff.edits import plain as plain
from webfresh.compare.diff.edits import spans as spans
