"""Minor changes, ignore rules and edits, through the command: nothing is swallowed."""

import json
import random

import pytest

import webfresh

TEXT = "<p>Boats leave daily, and take bicycles while there is room on deck.</p>" * 4
COUNTED = "<p>Visitors</p><p>{}</p><p>${}</p>"


def with_menu(label):
    return f"<nav><a href=/a>Home</a> <a href=/b>{label}</a></nav><main><h1>Ferries</h1>{TEXT}</main>"


@pytest.fixture
def check(wf, site):
    """Serve a page, and check it. With keys, the job is first written anew."""

    def check(page, **keys):
        url = site.put("/a.html", page)
        if keys:
            wf.jobs({"name": "Ferries", "url": url, "filters": ["content"], **keys})
        return wf.one("--force")

    return check


def test_a_minor_change_is_listed_with_its_rule(wf, check):
    check(with_menu("Winter"), tags=["a"])
    assert (check(with_menu("Spring")).status, wf("--changes").out) == ("unchanged", "")
    assert "(navigation: the site's navigation)" in wf("--changes", "--minor").out
    assert json.loads(wf("--changes", "--minor", "--json").out)["rules"] == ["navigation"]
    with webfresh.History(webfresh.load("jobs.yaml")) as history:
        assert ["Spring" in entry.summary for entry in history.all_minor_changes()] == [True]


def test_minor_changes_push_out_no_version(wf, check):
    check(with_menu("a"), tags=["a"])
    for label in "bcdefghi":
        check(with_menu(label))
    history = wf("--dump-history", 1).out
    assert (history.count("=== version"), history.count("=== a minor change")) == (1, 8)


def test_a_part_that_was_asked_for_alerts(wf, check):
    check(with_menu("Winter"), tags=["a"])
    assert "did you mean" in wf("--tell-me", 1, "navigaton").err
    assert wf("--tell-me", 1, "navigation").status == 0
    assert check(with_menu("Winter")).status == "unchanged"
    assert "+Spring" in check(with_menu("Spring")).diff


def test_what_is_set_aside_is_shown_with_the_reason(wf, check):
    check(with_menu("Winter"), ignore_text=["daily"])
    shown = wf("--test", 1, "--minor").out
    assert "=== navigation: the site's navigation\nHome\nWinter" in shown
    assert "=== ignore_text: daily\nBoats leave daily" in shown


@pytest.mark.parametrize("later", ["12 998", "1.1k", "2,000"])
def test_ignoring_a_counter_leaves_the_price_watched(wf, check, later):
    check(COUNTED.format(1234, 20), tags=["a"])
    check(COUNTED.format(1240, 20))
    assert wf("--ignore-change", 1, "--yes").status == 0
    assert check(COUNTED.format(later, 20)).status == "unchanged"
    assert later in wf("--changes", "--minor").out
    assert "+$25" in check(COUNTED.format(later, 25)).diff


@pytest.mark.parametrize("filters", [["content"], ["html2text"]], ids=str)
@pytest.mark.parametrize("rule", [{"ignore_text": ["[0-9]+"]}, {"ignore_lines": ["[$]"]}], ids=str)
def test_what_a_rule_hid_is_minor_and_is_told_once_the_rule_goes(wf, check, filters, rule):
    check(COUNTED.format("many", 20), filters=filters)
    assert check(COUNTED.format("many", 20), filters=filters, **rule).status == "unchanged"
    assert check(COUNTED.format("many", 25)).status == "unchanged"
    [minor] = map(json.loads, wf("--changes", "--minor", "--json").out.splitlines())
    assert wf("--tell-me", 1, *minor["rules"]).status == 0
    diff = check(COUNTED.format("many", 25)).diff
    assert "-$20" in diff and "+$25" in diff
    assert check(COUNTED.format("many", 25)).status == "unchanged"


def test_removing_a_rule_tells_nothing_twice(check):
    check(COUNTED.format("many", 20), ignore_text=["[0-9]+"])
    assert check(COUNTED.format("few", 25)).status == "changed"
    assert check(COUNTED.format("few", 25), tags=["a"]).status == "unchanged"


def test_what_a_rule_hid_in_a_sidebar_is_told_once_the_rule_goes(check):
    page = with_menu("a") + "<aside>Apply by {} May</aside>"
    check(page.format(3), ignore_text=["[0-9]+"])
    assert check(page.format(9)).status == "unchanged"
    assert "9 May" in check(page.format(9), tags=["a"]).diff


def test_an_edit_swallows_no_change_in_a_sidebar(check):
    page = with_menu("a") + "<aside>Apply by {} May</aside>"
    check(page.format(3), tags=["a"])
    assert "9 May" in check(page.format(9), ignore_text=["never"]).diff


def price(name):
    return [{"css": name}, "html2text"]


@pytest.mark.parametrize("tries", [[], [".regluar"]], ids=["at once", "at the second try"])
def test_a_selector_that_is_mended_compares_with_the_last_good_text(check, tries):
    regular = "<p class=regular>25</p>"
    check(f"{regular}<p class=sale>20</p>", filters=price(".sale"))
    for name in (".sale", *tries):
        assert check(regular, filters=price(name)).status == "error"
    diff = check(regular, filters=price(".regular")).diff
    assert "-20" in diff and "+25" in diff


def test_a_slip_in_a_new_selector_is_no_change(check):
    page = "<p class=regular>25</p><p class=sale>20</p><!-- {} -->"
    check(page.format(1), filters=price(".sale"))
    assert check(page.format(2), filters=price(".regluar")).status == "error"
    assert check(page.format(3), filters=price(".regular")).status == "unchanged"


def test_a_signed_link_works_and_its_signature_is_no_change(check):
    link = "<a href='/files/{0}.pdf?X-Amz-Date=2027010{1}T000000Z&X-Amz-Expires=60&X-Amz-Signature=ab{1}'>{0}</a>"
    check(TEXT + link.format("may", 1), tags=["a"])
    assert (check(TEXT + link.format("may", 2)).notice, check(TEXT + link.format("may", 3)).diff) == (None, None)
    assert "june.pdf?X-Amz-Date=20270104T000000Z&X-Amz-Expires=60&X-Amz-Signature=ab4" in (
        check(TEXT + link.format("june", 4)).diff
    )


def test_links_resolve_against_the_base_and_text_stays_as_written(wf, site, check):
    check("<base href=/files/><p><a href=a.pdf>A</a> <textarea><iframe src=x></textarea>", tags=["a"])
    assert wf("--test", 1).out.split() == [f"[A]({site.origin}/files/a.pdf)", "<iframe", "src=x>"]


def whole_site(wf, site, each):
    page = site.put("/a.html", with_menu("Winter"))
    sitemap = site.put("/sitemap.xml", f"<urlset><url><loc>{page}</loc></url></urlset>")
    wf.jobs({"url": sitemap, "filters": ["items"], "each": each})


def test_a_part_that_was_asked_for_alerts_on_each_page(wf, site):
    whole_site(wf, site, True)
    wf()
    assert wf("--tell-me", 1, "navigation").status == 0
    site.put("/a.html", with_menu("Spring"))
    assert "+Spring" in wf().out


def test_a_part_cannot_be_asked_for_over_the_list_under_each(wf, site):
    whole_site(wf, site, {"never_minor": ["footer"]})
    done = wf("--tell-me", 1, "navigation")
    assert (done.status, "under `each`" in done.err) == (2, True)


def test_a_part_cannot_be_asked_for_without_content(wf, check):
    check(with_menu("Winter"), filters=["html2text"])
    done = wf("--tell-me", 1, "navigation")
    assert (done.status, "a rule of the content filter" in done.err) == (2, True)


def feed(*entries):
    items = (
        f"<item><title>{title}</title><link>https://a.test/{title[0]}</link><description>{text}</description></item>"
        for title, text in entries
    )
    return f"<rss version='2.0'><channel><title>Ferries</title>{''.join(items)}</channel></rss>"


def minor_summaries(wf):
    return [json.loads(line)["summary"] for line in wf("--changes", "--minor", "--json").out.splitlines()]


def test_an_entry_that_is_left_out_is_a_minor_change(wf, check):
    check(feed(("Fares", "Up")), filters=["feed"], ignore_lines=["Sponsored"])
    assert check(feed(("Sponsored: hotels", "Stay"), ("Fares", "Up"))).status == "unchanged"
    assert check(feed(("Fares", "Up"))).status == "unchanged"
    [summary] = minor_summaries(wf)
    assert "Sponsored: hotels" in summary


def test_text_that_is_ignored_in_an_entry_is_a_minor_change(wf, check):
    check(feed(("Fares", "Up. 3 points")), filters=["feed"], ignore_text=["[0-9]+ points"])
    assert check(feed(("Fares", "Up. 9 points"))).status == "unchanged"
    assert check(feed(("Times", "New. 1 points"), ("Fares", "Up. 9 points"))).status == "changed"
    [summary] = minor_summaries(wf)
    assert "9 points" in summary


def test_removing_a_rule_tells_no_entry_twice(check):
    check(feed(("Fares", "Up")), filters=["feed"], ignore_lines=["Sponsored"])
    assert check(feed(("Times", "New"), ("Fares", "Up"))).status == "changed"
    assert check(feed(("Times", "New"), ("Fares", "Up")), filters=["feed"]).status == "unchanged"


def test_an_entry_that_was_left_out_is_told_once_the_rule_goes(check):
    later = feed(("Sponsored: hotels", "Stay"), ("Fares", "Up"))
    check(feed(("Fares", "Up")), filters=["feed"], ignore_lines=["Sponsored"])
    assert check(later).status == "unchanged"
    diff = check(later, filters=["feed"]).diff
    assert "Sponsored: hotels" in diff and "Fares" not in diff
    assert check(later + " ").status == "unchanged"


def test_what_a_rule_hid_in_an_entry_is_told_once_the_rule_goes(check):
    check(feed(("Fares", "Now $20")), filters=["feed"], ignore_text=["[0-9]+"])
    assert check(feed(("Fares", "Now $25"))).status == "unchanged"
    assert "$25" in check(feed(("Fares", "Now $25")), filters=["feed"]).diff


def test_a_rule_that_stays_keeps_its_entries_out_when_another_goes(check):
    later = feed(("Advert: cars", "Drive"), ("Sponsored: hotels", "Stay"), ("Fares", "Up"))
    check(feed(("Fares", "Up")), filters=["feed"], ignore_lines=["Sponsored", "Advert"])
    check(later)
    diff = check(later, filters=["feed"], ignore_lines=["Advert"]).diff
    assert "Sponsored" in diff and "Advert" not in diff


def test_an_entry_that_was_told_before_the_rule_came_is_not_told_again(check):
    both = feed(("Sponsored: hotels", "Stay"), ("Fares", "Up"))
    check(feed(("Fares", "Up")), filters=["feed"])
    assert check(both).status == "changed"
    assert check(both + " ", filters=["feed"], ignore_lines=["Sponsored"]).status == "unchanged"
    assert check(both, filters=["feed"]).status == "unchanged"


def test_in_an_entry_too_a_pattern_hides_only_its_ignore_group(check):
    check(feed(("Fares", "$20, 3 views")), filters=["feed"], ignore_text=[r"\$[0-9]+, (?P<ignore>[0-9]+) views"])
    assert check(feed(("Fares", "$20, 8 views"))).status == "unchanged"
    assert "$25" in check(feed(("Fares", "$25, 9 views"))).diff


@pytest.mark.parametrize("seed", range(3))
def test_as_rules_come_and_go_each_entry_is_told_at_most_once_and_none_in_plain_view_is_missed(check, seed):
    rng = random.Random(seed)
    entries = [("0 Fares", "Up")]
    check(feed(*entries), filters=["feed"])
    told = []
    for letter in "abcdefghijklmn":
        kind = rng.choice(["Advert", "Sponsored", "News"])
        rules = rng.sample(["Advert", "Sponsored"], rng.randrange(3))
        entries = [(f"{letter} {kind}", f"About {letter}"), *entries[:4]]
        diff = check(feed(*entries), filters=["feed"], ignore_lines=rules).diff or ""
        told += [title for title, _ in entries if title in diff]
        assert (entries[0][0] in told) == (kind not in rules)
    assert len(told) == len(set(told))
