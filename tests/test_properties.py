"""Seeded by default. To search longer: pytest tests/test_properties.py --hypothesis-profile=fuzz"""

import contextlib
import gzip
import json
from itertools import pairwise

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

import webfresh
from webfresh import filters, schedule
from webfresh.cli.arguments import parse_time
from webfresh.compare.difference import difference
from webfresh.compare.examine import examine
from webfresh.config import keys
from webfresh.config.load import read_jobs
from webfresh.config.nodes import Source
from webfresh.decide import CheckContext, decide
from webfresh.extract import numbers
from webfresh.fetch import conditional
from webfresh.fetch.http import transport
from webfresh.fetch.http.compression import decompressed
from webfresh.model import values
from webfresh.model.responses import Body, ResponseInfo
from webfresh.model.results import Failure, Unchanged
from webfresh.model.settings import Display
from webfresh.model.state import State, Stored
from webfresh.store.identity import Identity, match
from webfresh.util.redaction import Secrets
from webfresh.util.text import digest

WORDS = [
    *keys.job_keys(),
    *filters.BUILT_IN,
    "selector",
    "pattern",
    "click",
    "wait",
    "below",
    "name",
    "unified",
    "re",
    "text",
]
SCRAPS = [
    "",
    " ",
    "true",
    "0",
    "-1",
    "1e999",
    "5m",
    "auto",
    "* * * * *",
    "a,b:c",
    "${X}",
    "{",
    "(",
    "'",
    "\0",
    "http://a.test/",
    "//a",
    "²",
    "10%",
]
SCALARS = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(), st.sampled_from(SCRAPS + WORDS), st.text(max_size=8)
)
SHAPES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=2),
    max_leaves=6,
)


def glued(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=12).map("".join)


def accepted_or_explained(make):
    try:
        for job in make().jobs:
            assert job.options_fingerprint() and job.filter_fingerprint()
    except webfresh.ConfigError as error:
        assert all(problem.startswith(("jobs:", "config:")) for problem in error.problems)


@given(st.dictionaries(st.sampled_from(list(keys.job_keys())), SHAPES, max_size=2), st.booleans())
def test_any_job_is_accepted_or_explained(job, in_browser):
    accepted_or_explained(
        lambda: webfresh.build([{"url": "http://a.test/", "use_browser": in_browser} | job], database="db")
    )


@given(
    st.sampled_from(["report", "display", "job_defaults", "differ_defaults", "hosts"]),
    st.sampled_from(["email", "apprise", "ntfy", "shell", "all", "unified", "tz", "text"]),
    SHAPES,
)
def test_any_config_is_accepted_or_explained(section, name, value):
    accepted_or_explained(lambda: webfresh.build(["http://a.test/"], database="db", config={section: {name: value}}))


@given(
    glued(
        "url: http://a.test/",
        "\n",
        "- ",
        "  ",
        "---",
        "filters:",
        "css",
        ": ",
        "#",
        "&a ",
        "*a",
        "<<",
        "[",
        "]",
        "{",
        "}",
        "'",
        "!x ",
        "? ",
        "|",
        "\t",
    )
)
def test_any_yaml_is_accepted_or_explained(text):
    accepted_or_explained(lambda: read_jobs([Source("jobs", None, text.encode())], None, [], "db"))


@given(glued(*filters.BUILT_IN, ":", ",", " ", ".a", "(", "1", "{a}"))
def test_any_filter_string_is_accepted_or_explained(text):
    accepted_or_explained(lambda: webfresh.build([{"url": "http://a.test/", "filter": text}], database="db"))


@given(glued("1", "0", "9" * 20, ".", ",", " ", "-", "h", "m", "kb", "*", "/", "2027-", "ago", "€"))
def test_small_parsers_answer_or_refuse(text):
    for parse in (values.duration, values.size, schedule.parse, parse_time, numbers.read):
        with contextlib.suppress(ValueError, webfresh.WebfreshError):
            assert parse(text) is not None


@given(
    st.integers(0, 99),
    st.integers(0, 99),
    st.integers(0, 99),
    st.sampled_from(["{}d{}h{}m", "{} Days {} hours {} min "]),
)
def test_durations_add_up(days, hours, minutes, form):
    assert values.duration(form.format(days, hours, minutes)) == (days * 24 + hours) * 3600 + minutes * 60


@given(st.dictionaries(
    st.sampled_from(["etag", "last-modified", "date", "expires", "age", "cache-control", "retry-after"]),
    glued("Mon, ", "01 Jan ", "2024 ", "99999 ", "00:00:00 ", "GMT", "+9999", "max-age=", "9" * 400, '"', "-1", "\r\n"),
))  # fmt: skip
def test_any_header_value_gives_a_sane_answer(headers):
    assert 0 <= conditional.fresh_for(headers, 1e9) <= conditional.DAY
    assert 0 <= (conditional.retry_after(headers, 1e9) or 0) <= conditional.DAY
    for value in conditional.request_headers(conditional.received("u", headers, 1e9), "GET", "u", 1e9).values():
        assert value in map(str.strip, headers.values()) and "\n" not in value


@given(st.from_regex(transport._READY_URL, fullmatch=True))
def test_a_url_that_skips_preparation_needs_none(url):
    assert requests.Request("GET", url).prepare().url == url


@given(st.binary(max_size=300), st.lists(st.integers(0, 400)))
def test_decompression_does_not_depend_on_where_chunks_end(data, cuts):
    packed = gzip.compress(data, mtime=0) * 2
    chunks = [packed[a:b] for a, b in pairwise([0, *sorted(cuts), len(packed)]) if packed[a:b]]
    assert b"".join(decompressed(chunks, "gzip")) == data * 2


@given(st.text(min_size=6), st.text("ab "), st.text("ab "))
def test_a_hidden_secret_is_gone_and_can_be_put_back(secret, before, after):
    secrets = Secrets.of([("N", secret)])
    hidden = secrets.redact(before + secret + after)
    assert secret not in hidden or secret in before + "${N}" + after
    assert secrets.expand(hidden) == before + secret + after


@given(st.permutations(range(6)), st.integers(0, 5), st.integers(0, 4))
def test_jobs_on_one_url_keep_their_rows_through_any_order_and_one_edit(order, edited, trait):
    rows = {row: Identity("url", "", "file", ",".join([str(row)] * 5)) for row in range(6)}
    traits = [["new" if (row, at) == (edited, trait) else str(row) for at in range(5)] for row in order]
    jobs = [Identity("url", "", "file", ",".join(each)) for each in [["added"] * 5, *traits]]
    assert match(jobs, rows, lambda _: True) == [None, *order]


@pytest.mark.parametrize("max_tries", [1, 3])
@given(st.lists(st.sampled_from(["A", "B", "C", "fail", "same"])))
def test_deciding_tells_each_change_and_each_outage_once(max_tries, steps):
    (job,) = webfresh.build([{"url": "http://a.test/", "max_tries": max_tries}], database="db").jobs
    state, baseline, text, failures = State(), None, None, 0
    for now, step in enumerate(steps, 1):
        if step in ("fail", "same"):
            seen = Failure("down") if step == "fail" else Unchanged(ResponseInfo())
        else:
            seen = examine(job, Stored(state, baseline), Body(step.encode(), digest(step.encode()), 1), ResponseInfo())
        outcome = decide(job, state, seen, CheckContext(now, now, "", ""), Display())
        expected = ["recovered"] * (step != "fail" and failures >= max_tries)
        failures = failures + 1 if step == "fail" else 0
        expected += ["error"] * (failures == max_tries)
        if len(step) == 1 and step != text:
            expected.append("changed" if text else "new")
            assert text is None or outcome.change.hunks[0].lines == [f"-{text}", f"+{step}"]
            text, baseline = step, outcome.versions[-1].snapshot.content
        assert [event.kind for event in outcome.notified] == expected
        state = outcome.state
        assert state.digest == (digest(text.encode()) if text else "")


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers(0, 2) | st.text("a", max_size=1),
        lambda x: st.lists(x) | st.dictionaries(st.text("ab", max_size=1), x),
        max_leaves=6,
    )
    .map(json.dumps)
    .flatmap(lambda one: st.tuples(st.just(one), st.sampled_from([one, "[]", "{}", "[0]", '{"a": 1}', "true"])))
)
def test_deepdiff_is_empty_only_for_equal_data(pair):
    (job,) = webfresh.build([{"url": "http://a.test/", "differ": "deepdiff"}], database="db").jobs
    assert bool(difference(job, *pair).hunks) == (pair[0] != pair[1])
