import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import changes
from webfresh.compare.diff import align, words
from webfresh.compare.diff.unified import NO_NEWLINE, hunks, split
from webfresh.model.changes import Change
from webfresh.report import text


@pytest.fixture
def differ(wf, site):
    """Serve each text in turn, and return the results after the first."""

    def run(*texts, **keys):
        results = []
        for body in texts:
            wf.jobs({"url": site.put("/a", body), **keys})
            results.append(wf.one())
        return results[1] if len(results) == 2 else results[1:]

    return run


def applied(old, found):
    lines, result, at, previous = split(old), [], 0, ""
    ends_in_newline = old.endswith("\n")
    for hunk in found:
        result += lines[at : hunk.old_start]
        at = hunk.old_start
        assert len(result) == hunk.new_start
        for line in hunk.lines:
            if line == NO_NEWLINE:
                ends_in_newline = previous == "-"
            elif line[0] != "+":
                assert lines[at] == line[1:]
                at += 1
            result += [line[1:]] if line[0] in " +" else []
            previous = line[0]
    return result + lines[at:], ends_in_newline


TEXTS = st.text("ab\n\n+\\", max_size=60)


@given(TEXTS, TEXTS, st.integers(0, 4))
def test_applying_the_diff_to_the_old_text_gives_the_new(old, new, context):
    found = hunks(old, new, context)
    lines, ends_in_newline = applied(old, found)
    assert (lines, bool(found)) == (split(new), old != new)
    assert not (old and new) or ends_in_newline == new.endswith("\n")


@pytest.mark.parametrize("kinds", [2, 30, 5000])
@pytest.mark.parametrize("seed", range(4))
def test_long_texts_are_cut_up_without_losing_much(monkeypatch, kinds, seed):
    monkeypatch.setattr(align, "_WINDOW", 200)
    rng = random.Random(seed)
    old = [str(rng.randrange(kinds)) for _ in range(4000)]
    new = list(old)
    for _ in range(40):
        at = rng.randrange(len(new))
        new[at : at + rng.randrange(3)] = [str(rng.randrange(kinds)) for _ in range(rng.randrange(3))]
    new.insert(0, new.pop())
    found = hunks("\n".join(old), "\n".join(new))
    assert applied("\n".join(old), found)[0] == new
    assert len(Change(found).marked("+")) <= 90


@given(st.text("ab ,.1", max_size=30), st.text("ab ,.1", max_size=30))
def test_the_pieces_of_two_lines_spell_both(old, new):
    pieces = words.pieces(old, new)
    assert ["".join(part for sign, part in pieces if sign != other) for other in "+-"] == [old, new]


def test_unified_with_context(differ):
    assert (
        differ("1\n2\n3\n4\n5\n", "1\n2\nx\n4\n5\n", contextlines=1).diff
        == "--- old\n+++ new\n@@ -2,3 +2,3 @@\n 2\n-3\n+x\n 4\n"
    )


def test_differ_options_and_their_defaults(wf, differ):
    wf.config(differ_defaults={"unified": {"context_lines": 0, "range_info": False}, "image": {}})
    assert differ("1\n2\n", "1\nx\n").diff == "-2\n+x\n"


def test_changed_words_are_highlighted_in_colour():
    lines = text.diff_lines(Change(hunks("costs 9.50 now", "costs 8.50 now")), text.Paint("true"))
    assert "\x1b[31;7m9.50\x1b[0m" in lines[1] and "\x1b[32;7m8.50\x1b[0m" in lines[2]


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("wdiff", "the [-old red-]{+new blue+} door"),
        ({"name": "table", "tabsize": 2}, f"{'the old red door':58} | the new blue door"),
    ],
)
def test_layouts(wf, site, name, line):
    wf.jobs({"url": site.put("/a", "the old red door"), "differ": name})
    wf()
    site.put("/a", "the new blue door")
    assert wf().out.splitlines()[-1] == line
    assert wf("--test-differ", 1).out.splitlines()[-1] == line


def test_deepdiff(differ):
    old = {"items": [{"id": n, "price": 10} for n in range(4)], "gone": 1, "a b": True}
    new = {
        "a b": 1,
        "items": [{"id": 0, "price": 10}, {"id": 1, "price": 10}, {"id": 2, "price": 10}, {"id": 3, "price": 12}, "é"],
    }
    assert differ(json.dumps(old), json.dumps(new), differ="deepdiff").diff.splitlines() == [
        "items[3].price: 10 -> 12", '+items[4]: "é"', "-gone: 1", '["a b"]: true -> 1',
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("old", "new", "options", "expected"),
    [
        ("a: [1, 2]", "a: [0, 1, 2]", {"data_type": "yaml"}, "+a[0]: 0\n"),
        ("<a x='1'><b>t</b></a>", "<a x='2'><b>t</b></a>", {"data_type": "xml"}, 'a.@x: "1" -> "2"\n'),
        (
            '[1.001, "A", [1, 2]]',
            '[[2, 1], "a", 1.002]',
            {"ignore_order": True, "ignore_string_case": True, "significant_digits": 2},
            None,
        ),
    ],
)
def test_deepdiff_options(differ, old, new, options, expected):
    assert differ(old, new, differ={"name": "deepdiff", **options}).diff == expected


@pytest.mark.parametrize("keys", [{"diff_tool": "diff"}, {"differ": {"name": "command", "command": "diff"}}])
def test_a_command_as_differ(differ, keys):
    assert differ("a\n", "b\n", **keys).diff == "1c1\n< a\n---\n> b\n"


def test_a_differ_that_fails_keeps_the_change_for_later(wf, site, differ):
    assert differ("a", "b", diff_tool="sh -c 'exit 2'").status == "error"
    wf.jobs(site.origin + "/a")
    assert changes(wf.one()) == ["-a", "+b"]


@pytest.mark.parametrize(
    ("keys", "quiet", "loud", "reported"),
    [
        ({"ignore_lines": ["^seen"]}, "a\nb\nseen 2", "a\nc\nseen 3", ["-b", "+c"]),
        ({"ignore_text": r" \d$"}, "a\nb\nseen 2", "a\nb\nsaw 3", ["-seen", "+saw"]),
        ({"ignore_whitespace": True}, " a b\n\nseen  1\n", "a\nb\nseen1", ["-seen 1", "+seen1"]),
        ({"ignore_order": True}, "seen 1\nb\na\n", "c\nb\nseen 1", ["-a", "+c"]),
        ({"additions_only": True}, "seen 1\na", "a\nseen 1\nc", ["+c"]),
        ({"deletions_only": True}, "seen 1\na\nb\nc", "c\nb\nseen 1", ["-a"]),
        ({"diff_filters": [{"grep": "^[@ ]|^.*!"}]}, "a\nc\nseen 1", "a\nc!\nseen 1", ["+c!"]),
    ],
)
def test_less_noise(differ, keys, quiet, loud, reported):
    first, second = differ("a\nb\nseen 1", quiet, loud, **keys)
    assert (first.status, first.diff, changes(second)) == ("unchanged", None, reported)


def test_an_empty_diff_sends_nothing_unless_asked(wf, site, differ):
    differ("a\nb\nc\nd", "a\nb\nc", additions_only=True)
    site.put("/a", "a\nb")
    assert wf().out == ""
    wf.config(display={"empty-diff": True})
    site.put("/a", "a")
    assert "The diff is empty" in wf().out


def test_additions_only_still_shows_that_nearly_all_is_gone(differ):
    assert "-long text" in changes(differ("long text\nx", "x", additions_only=True))
    assert differ("long text\nx", "x", additions_only="disable_safeguard").diff is None


def test_compared_versions(differ):
    assert [result.status for result in differ("A", "B", "A", "B", "C", "A", compared_versions=2)] == [
        "changed",
        "unchanged",
        "unchanged",
        "changed",
        "changed",
    ]


def test_treat_new_as_changed(wf, site):
    wf.jobs({"url": site.put("/a", "a"), "treat_new_as_changed": True})
    assert changes(wf.one()) == ["+a"]


@pytest.mark.parametrize(
    ("condition", "values", "alerts"),
    [
        ({"below": 100}, ["120", "100", "99.5", "$98", "1,300.00"], [0, 1, 1, 0]),
        ({"below": 5, "above": 10}, ["7", "11", "8", "4"], [1, 0, 1]),
        ({"changed_by": "10%"}, ["100", "94", "90", "95", "99"], [0, 1, 0, 1]),
        ({"changed_by": 0.1}, ["0.2", "0.25", "0.3"], [0, 1]),
        ({"added": "In stock"}, ["Sold out", "Soon", "In stock: 1", "In stock: 2"], [0, 1, 0]),
        ({"removed": "Sold out"}, ["Sold out", "Sold out!", "Buy"], [0, 1]),
        ({"added": "In"}, ["A In\nB Out", "A Out\nB In", "B In\nA Out", "A Out 1\nB In 1"], [1, 0, 0]),
    ],
)
def test_conditions(wf, differ, condition, values, alerts):
    filters = [] if {"added", "removed"} & set(condition) else ["number"]
    assert [
        int(result.status == "changed") for result in differ(*values, alert_if=condition, filters=filters)
    ] == alerts
    assert wf.sql("SELECT count(*) FROM versions") == [(len(values),)]


@pytest.mark.parametrize("keys", [{"filters": ["format-json"]}, {"filters": ["feed"]}, {"differ": "deepdiff"}])
def test_half_an_emoji_is_spelt_out(wf, site, keys):
    for title in ("whole", "cut \ud83d"):
        feed = {"version": "https://jsonfeed.org/version/1", "items": [{"id": 1, "title": title}]}
        wf.jobs({"url": site.put("/a.json", json.dumps(feed)), **keys})
        done = wf()
    assert (done.status, "cut \\ud83d" in done.out) == (0, True)


@pytest.mark.parametrize("keys", [{"differ": "deepdiff"}, {"diff_tool": "diff"}, {"additions_only": True}])
@pytest.mark.parametrize("condition", [{"added": "Buy"}, {"removed": "Gone"}])
def test_a_pattern_is_looked_for_in_the_text_and_not_in_the_diff(differ, keys, condition):
    versions = [f'{{"a": "{stock}"}}\n{{"b": {other}}}' for stock, other in (("Gone", 1), ("Gone", 2), ("Buy", 2))]
    assert [each.status for each in differ(*versions, alert_if=condition, **keys)] == ["unchanged", "changed"]


def test_a_condition_that_is_met_from_the_start_is_told(wf, site):
    wf.config(display={"new": False})
    wf.jobs({"url": site.put("/a", "Only 9,50 €"), "alert_if": {"below": 10}})
    assert "9.5 is below 10" in wf().out


def test_a_condition_on_several_numbers_is_an_error(wf, site):
    wf.jobs({"url": site.put("/a", "Kettle 3000, $50"), "alert_if": {"below": 35}})
    assert "several numbers" in wf.one().error


def test_a_limit_edited_so_that_it_holds_is_told_once(wf, site):
    reports = []
    for limit in (10, 35, 35):
        wf.jobs({"url": site.put("/a", "20"), "alert_if": {"below": limit}})
        reports.append("20 is below 35" in wf().out)
    assert reports == [False, True, False]
