import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import webfresh
from webfresh.compare.diff.summary import LONGEST, described, summary_of
from webfresh.compare.diff.unified import hunks, unified
from webfresh.model.changes import Change, Hunk
from webfresh.model.entries import Entry

TERMS = "# Terms\n\n## 4. Your data\n" + "Filler.\n" * 9 + "We {} sell **your** data.\n## 5. Fees\n{}\n"


def change_of(old, new, **keys):
    job = webfresh.build([{"url": "file:input", **keys}], database="unused").jobs[0]
    differ = job.comparison.differ
    return described(
        differ.function(old, new, job, **differ.options) if differ else unified(old, new, job), old, new, job
    )


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("37.9 EUR\nInStock", "34.9 EUR\nInStock", "37.90 → 34.90 EUR (−8%)"),
        ("40 EUR", "44.5 EUR", "40.00 → 44.50 EUR (+11%)"),
        ("12000 JPY", "11950 JPY", "12,000 → 11,950 JPY (−0.4%)"),
        ("10 EUR", "11 USD", "10 EUR → 11 USD"),
        ("9.5 EUR\nInStock", "9.5 EUR\nOutOfStock", "Sold out at 9.50 EUR"),
        ("10 EUR\nOutOfStock", "8 EUR\nInStock", "10 → 8 EUR (−20%), back in stock"),
        ("10 EUR\nInStock", "0 EUR\nOutOfStock", "Sold out, was 10 EUR"),
        ("OutOfStock", "10 EUR\nInStock", "Back in stock at 10 EUR"),
        ("10 EUR\nInStock\nM: OutOfStock", "10 EUR\nInStock\nM: InStock", "M: OutOfStock → InStock"),
        ("0", "3", "0 → 3"),
    ],
)
def test_prices(old, new, expected):
    assert change_of(old, new, filters=["price"]).summary == expected


def test_an_edit_is_named_with_its_heading():
    old, new = TERMS.format("never", "It is $10 for 3 users."), TERMS.format("may", "It is $12 for 2 users.")
    assert (
        change_of(old, new, filters=["html2text"]).summary
        == 'It is $12 for: "3 users" → "2 users" under 5. Fees, and 2 more edits'
    )


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Now only $10 each", "Now only $12 each", 'Now only: "$10 each" → "$12 each"'),
        ("Ferry\nPlaces left\n12\nPier 4", "Ferry\nPlaces left\n3\nPier 4", 'Places left: "12" → "3"'),
        ("| Pier 2 | daily | open |", "| Pier 2 | daily | shut |", 'Pier 2: "open" → "shut"'),
        ("## Cook\nFull time\n## Pilot\n", "## Welder\nBy the hour, on deck\n## Cook\nFull time\n", 'Added 2 lines: "Welder", and 1 more edit'),
        ("1.9", "1.10", '"1.9" → "1.10"'),
        ("You may not sue", "You may sue", 'Removed "not" after "You may"'),
        ("a\n", "a\n  * **Kettle**\n  * Toaster\n", 'Added 2 lines: "Kettle"'),
        ("a\nb\n", "b\na\n", "1 line moved"),
        ("a b", "a  b", "White space changed"),
        ("a", "a\n", "White space changed"),
        ("See [this](http://a.test/1).", "See [this](http://a.test/2).", 'The link "See this" now leads to 2'),
        ("Updated 3 May 2026\n-\nWe never sell", "Updated 9 May 2026\n-\nWe may sell", '"never" → "may", and 1 more edit'),
        ("情報を第三者に提供します。", "情報を提携企業に提供します。", '"第三者" → "提携企業"'),
        ('{\n "price": 10,\n "a": 1\n}', '{\n "price": 12,\n "a": 1\n}', "price: 10 → 12"),
        ('{"a":1,"state":"open"}', '{"a":1,"state":"shut"}', 'state: "open" → "shut"'),
        (f"1,200 bytes, SHA-256 {'a' * 64}\n", f"2,500,000 bytes, SHA-256 {'b' * 64}\n", "The file changed: 1.2 kB → 2.5 MB"),
    ],
)  # fmt: skip
def test_texts(old, new, expected):
    assert change_of(old, new, filters=["html2text"]).summary == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Ann\nBob\nCy\nDi\nEd", "Ed\nDi\nFlo\nCy\nBob\nAnn", 'Added "Flo"'),
        ("Book (disabled)", "Book", 'Now enabled: "Book"'),
        ("* The race in May", "* ~~The race in May~~", 'Struck out: "The race in May"'),
        ("## (states)\nHidden: Full\nStep: a", "## (states)\nStep: a", 'Now shown: "Full" (states)'),
        ("Tell me when seats go on sale", "Seats are on sale now", '"Tell me when seats go on sale" → "Seats are on sale now"'),
        ("You may buy coins.", "You may buy coins, which cannot be given back later.", 'Added "which cannot be given back later"'),
        ("Cases by county\n-\nWatched: 3 people", "Cases\n-\nWatched: 4 people", 'Watched: "3" → "4", and 1 more edit'),
    ],
)  # fmt: skip
def test_a_page(old, new, expected):
    assert change_of(old, new, filters=["content"]).summary == expected


def test_deepdiff_is_named_by_path():
    old, new = {"items": [{"price": 10}], "a": 1}, {"items": [{"price": 12}], "b": 1}
    summary = change_of(json.dumps(old), json.dumps(new), differ="deepdiff").summary
    assert summary == "items[0].price: 10 → 12, and 2 more edits"


def test_what_a_program_prints_does_not_matter():
    assert change_of("a red door\n", "a blue door\n", diff_tool="diff -u").summary == '"red" → "blue"'


def test_entries_are_counted_by_kind():
    entries = [Entry("", title, "", "", "") for title in ("Old", "Welder wanted", "Cook", "Pilot")]
    entries[0] = replace(entries[0], removed=True)
    assert summary_of(Change(entries=entries)) == "3 new, 1 removed: Welder wanted, Cook, Pilot, …"


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (Change(hunks("37.9 EUR", "34.9 EUR")), "37.90 → 34.90 EUR (−8%)"),
        (Change([Hunk(0, 0, ["--- a", "+++ b", "-a red door", "+a blue door"])], "verbatim"), '"red" → "blue"'),
        (Change(), ""),
    ],
)
def test_a_change_that_was_stored_without_a_summary(change, expected):
    assert summary_of(change) == expected


def test_a_huge_change_is_counted():
    old, new = ("".join(f"row {n} is {word}\n" for n in range(5000)) for word in ("up", "down"))
    assert change_of(old, new).summary == '"up" → "down", and more: 5,000 lines added, 5,000 removed'


def test_an_edit_deep_in_a_huge_line_is_found():
    old, new = (f"{'word ' * 50_000}{word} {'word ' * 50_000}" for word in ("never", "may"))
    assert change_of(old, new).summary == '"never" → "may"'


TEXTS = st.lists(st.sampled_from([*"ab1 \n\n*#_`|\x1b", "# ", ": ", "[a](http://a)", "[](b)", "字"]), max_size=25).map(
    "".join
)


@given(TEXTS, TEXTS, st.booleans())
def test_every_change_gets_one_printable_line(old, new, markdown):
    summary = summary_of(Change(hunks(old, new), markdown=markdown))
    assert (bool(summary), summary.isprintable(), len(summary) <= LONGEST) == (old != new, True, True)
