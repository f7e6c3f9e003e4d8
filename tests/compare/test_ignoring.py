import random

import pytest

import webfresh
from webfresh.compare.ignore_rules import NoRule, hidden_by, rule_for
from webfresh.compare.reading import without_noise
from webfresh.model.responses import Body

PAGE = "Our terms\nYou may cancel within 14 days, and need give no reason for it.\n{}\nContact us\nWe answer within 2 days."


def job(**keys):
    return webfresh.build([{"url": "file:x", **keys}], database="unused").jobs[0]


@pytest.mark.parametrize(
    ("old", "new", "later", "real", "description"),
    [
        ("Seen 9 times, costs 5", "Seen 12 times, costs 5", "Seen 1,200 times, costs 5", "Seen 9 times, costs 6", "the figure"),
        ("5 views, costs 7, 1 likes", "6 views, costs 7, 2 likes", "9 views, costs 7, 9 likes", "6 views, costs 8, 2 likes", "the figure"),
        ("As of 2 Jan 2027 10:15", "As of 2 Jan 2027 10:45", "As of 11 Feb 2028 9:00", "Shut 2 Jan 2027 10:15", "the date"),
        ("Built 2027-01-02T10:15:00Z", "Built 2027-01-02T10:16:00Z", "Built 2028-11-12T00:00:01Z", "Failed", "the date"),
        ("Posted an hour ago", "Posted 2 hours ago", "Posted 3 days ago", "Closed 2 hours ago", "the time"),
        ("[Buy](/a?t=9f8e7d6c5b)", "[Buy](/a?t=1a2b3c4d5e)", "[Buy](/a?t=00ff11ee22)", "[Buy](/b?t=1a2b3c4d5e)", "the code"),
        ("Tip: walk more", "Tip: sleep well", "Tip: eat", "Recall: eat nothing", "the text"),
        ("Fees", "Fees\n3 people are looking", "Fees\n7 people are looking", "Fees\nSold out", "lines like"),
        ("Read on\nCats\nDogs", "Read on\nMice", "Read on\nA\nB\nC", "New fee\nRead on\nMice", "everything between"),
    ],
)  # fmt: skip
@pytest.mark.parametrize("keys", [{}, {"ignore_whitespace": True}, {"ignore_text": ["Our "]}], ids=str)
def test_a_rule_hides_its_kind_of_change_and_no_other(old, new, later, real, description, keys):
    watched = job(**keys)
    pages = [PAGE.format(x) for x in (old, new, later, real)] + [PAGE.format(real).replace("14", "7")]
    if "ignore_whitespace" in keys:
        pages = [" " + page.replace(" ", "  ") for page in pages]
    versions = [without_noise(watched.comparison, page) for page in pages]
    rule = rule_for(watched, *versions[:2], Body(pages[1].encode(), "", 0))
    assert rule.description.startswith(description)
    assert hidden_by(watched, rule, versions) == [1, 2]
    assert len({without_noise(rule.added_to(watched.comparison), page) for page in pages[:3]}) == 1


def test_one_rule_outlasts_the_headlines_of_a_news_box():
    def page(first):
        news = "\n".join(
            f"* {day} May\n[What the board said on day {day}](/{day})" for day in range(first, first - 4, -1)
        )
        return f"{'Fares are paid on board. ' * 20}\n" + PAGE.format(f"## News\n{news}")

    versions = [page(5), page(6), page(20), page(20).replace("Contact us", "Contact us\nClosed")]
    assert hidden_by(job(), rule_for(job(), *versions[:2]), versions) == [1, 2]


def test_rows_that_swap_places_under_a_date_stamp_stay_watched():
    def page(day, *rows):
        return PAGE.format("\n".join([f"Updated 2027-01-{day}", *(f"| {row} | in review |" for row in rows)]))

    versions = [page(11, *"ABCD"), page(12, *"ACBD"), page(13, *"DCBA"), page(14, *"DXBA")]
    rule = rule_for(job(), *versions[:2])
    assert rule.description == 'the date in "Updated …"; the order of the lines'
    assert hidden_by(job(), rule, versions) == [1, 2]


@pytest.mark.parametrize("row", ["{} pays 5{}", "{1}{0} pays 5", "| {}{} | 5 |"])
@pytest.mark.parametrize("keys", [{}, {"ignore_whitespace": True}], ids=str)
def test_a_badge_that_moves_among_rows_is_ignored_and_the_rows_stay_watched(row, keys):
    def page(badged, badge="online"):
        badge = f"{badge} " if row.startswith("{1}") else f" {badge}"
        return PAGE.format("\n".join(row.format(name * 3, badge * (name in badged)) for name in "ABCDEFGHIJKLMNOP"))

    versions = [page("ABCDEFGHIJKLMN"), page("P"), page("AO"), page("AO", "retired")]
    rule = rule_for(job(**keys), *versions[:2])
    assert rule.description == '"online" as it comes and goes'
    assert hidden_by(job(**keys), rule, versions) == [1, 2]


def test_a_word_that_one_line_gains_is_ignored_in_that_line_alone():
    old, new = PAGE.format("Tips are taxed"), PAGE.format("Tips are not taxed")
    versions = [old, new, new.replace("may cancel", "may not cancel")]
    assert hidden_by(job(), rule_for(job(), old, new), versions) == [1]


def test_a_rule_reads_well():
    rule = rule_for(job(), PAGE.format("Visitors: 41"), PAGE.format("Visitors: 42"))
    assert rule.description == 'the figure in "Visitors: …"'
    assert rule.keys["ignore_text"][0].startswith(r"^Visitors: (?P<ignore>\d+")


@pytest.mark.parametrize(
    "page",
    [
        "Visitors\n{count}\n${price}",
        "{count}\nVisitors\n${price}",
        "Price\n${price}\n{count}\nVisitors",
        "| Visitors | {count} |\n| Price | {price} |",
        "| Kettle | {price} | {count} |\n| Toaster | 30 | 77 |",
        "| Visitors | Price |\n| --- | --- |\n| {count} | {price} |",
        "Room 12: {count} visitors\nRoom 13: {price} visitors",
        "Visitors {count}, price {price}",
    ],
)
@pytest.mark.parametrize("keys", [{}, {"ignore_whitespace": True}], ids=str)
def test_a_counter_is_hidden_in_every_spelling_and_its_neighbour_is_not(page, keys):
    steps = [
        (998, 20),
        (999, 20),
        ("1,002", 20),
        ("12 998", 20),
        ("13\u202f004", 20),
        ("1.1k", 20),
        ("1.1k", 25),
        ("2M", 25),
    ]
    versions = [page.format(count=count, price=price) for count, price in steps]
    assert hidden_by(job(**keys), rule_for(job(**keys), *versions[:2]), versions) == [1, 2, 3, 4, 5, 7]


def test_a_column_of_counters_takes_one_rule():
    def page(views, price=5):
        rows = (f"| Part {'x' * at} | {price} | {views + at} |" for at in range(30))
        return "\n".join(["| Name | Price | Views |", "| --- | --- | --- |", *rows])

    versions = [page(100), page(200), page(5000), page(5000, price=6)]
    rule = rule_for(job(), *versions[:2])
    assert (rule.description, hidden_by(job(), rule, versions)) == ('the figures in the column "Views"', [1, 2])


def test_no_block_takes_in_a_figure_that_stayed():
    old, new = (PAGE.format(f"$20\n{name}\n$20") for name in ("Cats", "Mice\n- - -\nRats"))
    with pytest.raises(NoRule):
        rule_for(job(), old, new)


def test_a_rule_is_not_added_twice():
    old, new = PAGE.format("Visitors: 41"), PAGE.format("Visitors: 42")
    with pytest.raises(NoRule, match="already"):
        rule_for(job(**rule_for(job(), old, new).keys), old, new)


def test_one_pattern_serves_many_lines():
    old, new = ("\n".join(f"Post {'x' * at}, {at + age} hours ago" for at in range(30)) for age in (2, 3))
    assert len(rule_for(job(), old, new).keys["ignore_text"]) == 1


@pytest.mark.parametrize(("new", "key"), [("two\none", "ignore_order"), ("one \n two", "ignore_whitespace")])
def test_a_change_of_order_or_spacing(new, key):
    assert rule_for(job(), "one\ntwo", new).keys == {key: True}


@pytest.mark.parametrize(
    ("keys", "old", "new", "said"),
    [
        ({}, "19.99", "24.99", "hide most"),
        ({}, "Open", "Closed", "hide most"),
        ({}, "", "Sale", "hide most"),
        ({}, "News\nOne long story\nAnd more", "News\nSomething else entirely", "hide most"),
        ({}, "a", "a", "the same"),
        ({"filters": ["feed"]}, "a 1", "a 2", "entries"),
        ({"alert_if": {"below": 5}}, "Costs 7", "Costs 6", "one figure"),
        ({"differ": "deepdiff"}, '{"time": 1, "fee": 2}', '{"time": 2, "fee": 2}', "narrow the job's filters"),
        ({}, f"1 bytes, SHA-256 {'a1' * 32}\n", f"1 bytes, SHA-256 {'b2' * 32}\n", "as a whole"),
    ],
)
def test_no_rule(keys, old, new, said):
    with pytest.raises(NoRule, match=said):
        rule_for(job(**keys), old, new)


def test_any_rule_is_quiet_and_leaves_something():
    rng, found = random.Random(1), 0
    words = ["fee", "tax", "due", "(a)", "$", "^", "\\", "[x]", "5", "1.50", "10:15", "May 2", "é", "|", "", "*"]

    def line():
        return " ".join(rng.choices(words, k=rng.randint(0, 6)))

    for watched in [job(), job(ignore_whitespace=True), job(ignore_order=True)] * 100:
        old = [line() for _ in range(12)]
        new, at = old.copy(), rng.randrange(12)
        new[at : at + rng.randint(0, 2)] = rng.choice([[], [line()], [old[at].replace("5", "6")]])
        old, new = "\n".join(old), "\n".join(new)
        try:
            rule = rule_for(watched, *(without_noise(watched.comparison, x) for x in (old, new)))
        except NoRule:
            continue
        found += 1
        before, after = (without_noise(rule.added_to(watched.comparison), x) for x in (old, new))
        assert before.split() == after.split() != [], rule
    assert found > 100
