import re

from hypothesis import given
from hypothesis import strategies as st

from webfresh.extract.figures import figure_of
from webfresh.model.state import Version
from webfresh.report.history import chart_of
from webfresh.report.site_files import tag_key

TEXTS = ["1 EUR", "2.5 EUR", "2.5 EUR\nOutOfStock", "0 EUR\nOutOfStock", "3 USD", "-4", "gone"]
KINDS = ["changed", "changed", "refiltered", "imported"]


@given(st.lists(st.tuples(st.sampled_from(TEXTS), st.sampled_from(KINDS), st.integers(1, 1000)), min_size=1))
def test_a_chart_has_one_currency_and_ends_as_the_history_does(steps):
    versions, time = [], 0
    for number, (text, kind, gap) in enumerate(steps, 1):
        time, figure = time + gap, figure_of(text)
        versions.append(Version(number, time, kind, text, figure and figure.value))
    chart, last = chart_of(versions), figure_of(versions[-1].text)
    assert bool(chart and not chart.gone_since) == bool(last)
    if chart:
        assert len({point.label.partition(" ")[2] for point in chart.points}) == 1
        assert all(0 <= point.x <= 100 and 0 <= point.y <= 100 for point in chart.points)
        assert not last or float(chart.points[-1].label.split()[0]) == last.value


@given(st.lists(st.text("aA-_ /.é", min_size=1, max_size=4)))
def test_each_tag_has_a_file_name_of_its_own(tags):
    keys = set(map(tag_key, tags))
    assert len(keys) == len(set(map(str.casefold, tags)))
    assert all(re.fullmatch("[a-z0-9_-]+", key) for key in keys)
