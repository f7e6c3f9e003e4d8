import json
from contextlib import nullcontext
from pathlib import Path

import pytest

import webfresh


@pytest.fixture
def alerts(wf, site):
    """Serves each body in turn, and says which of those after the first raise an alert."""

    def run(condition, *bodies, **keys):
        found = []
        for body in bodies:
            wf.jobs({"url": site.put("/a.html", body), "alert_if": condition, **keys})
            result = wf.one()
            found.append(result.status == "changed")
        return found[1:]

    return run


def offer(price, currency="EUR", stock="InStock"):
    product = {
        "@type": "Product",
        "name": "Kettle",
        "offers": {"price": price, "priceCurrency": currency, "availability": stock},
    }
    return f'<h1>Kettle</h1><script type="application/ld+json">{json.dumps(product)}</script>'


def test_present_and_absent(alerts):
    bodies = "soon", "on sale: 120", "on sale: 15", "sold out"
    assert alerts({"present": "on sale"}, *bodies) == [True, True, False]
    assert alerts({"absent": "on sale"}, *bodies) == [False, False, True]


@pytest.mark.parametrize("together", [{"added": "new", "absent": "beta"}, [{"added": "new"}, {"absent": "beta"}]])
def test_all_needs_each(alerts, together):
    assert alerts({"all": together}, "a", "a\nnew beta", "b", "b\nnew") == [False, False, True]


def test_a_sold_out_offer_or_a_zero_is_never_below(alerts):
    bodies = offer(40), offer(30, stock="OutOfStock"), offer(0, stock="https://schema.org/InStock"), offer(30)
    assert alerts({"below": 35}, *bodies, filters=["price"]) == [False, False, True]


@pytest.mark.parametrize("condition", [{"changed_by": "10%"}, {"below": 35}])
def test_a_change_of_currency_is_no_move(alerts, condition):
    bodies = offer(40), offer(30, "GBP"), offer(40), offer(30, "GBP"), offer(20, "GBP")
    assert alerts(condition, *bodies, filters=["price"]) == [False, False, False, True]


def test_a_limit_under_all_that_holds_after_an_edit_is_reported_once(wf, site):
    notices = []
    for limit in (20, 35, 35):
        wf.jobs(
            {
                "url": site.put("/a.html", offer(30)),
                "filters": ["price"],
                "alert_if": {"all": {"below": limit, "present": "InStock"}},
            }
        )
        notices.append(wf.one().notice)
    assert notices == [None, "30 is below 35", None]


def test_in_stock_may_be_written_as_words(alerts):
    bodies = offer(9, stock="OutOfStock"), offer(9), offer(9, stock="OutOfStock")
    assert alerts({"added": "In stock"}, *bodies, filters=["price"]) == [True, False]


JOBS = "Vacancies\nPilot\nOn site\n{}Driver\nOn site\nClerk\nOn site\nBaker\nOn site\n{}"


@pytest.mark.parametrize(
    ("old", "new", "is_added"),
    [
        ("Cook, Remote", "Welder, Remote", True),
        ("Remote: Cook", "Remote: Welder", True),
        ("[Cook](/1) Remote", "[Cook](/2) Remote", True),
        (JOBS.format("", "Cook\nRemote\n"), JOBS.format("Welder\nRemote\n", ""), True),
        ("Desk 42: Remote\nDesk 43: Taken", "Desk 42: Taken\nDesk 43: Remote", True),
        (JOBS.format("", "Cook, Remote\n"), JOBS.format("Cook, Remote\n", ""), False),
        ("2 posts, Remote, 20 an hour", "3 posts, Remote, 22 an hour", False),
        ("We are hiring. Remote is fine. Ask Ann.", "We grow. Remote is fine. Ask Bob.", False),
    ],
)
def test_an_addition_is_not_cancelled_by_a_removal_elsewhere(alerts, old, new, is_added):
    assert alerts({"added": "Remote"}, old, new) == [is_added]


def test_a_rise_that_stays_under_a_limit_says_so(wf, site):
    for price in (40, 20, 25):
        wf.jobs({"url": site.put("/a.html", offer(price)), "filters": ["price"], "alert_if": {"below": 35}})
        said = wf().out
    assert "25 is still below 35" in said


@pytest.mark.parametrize("after", ["strip", {"delete_lines_containing": "Red"}], ids=str)
def test_a_harmless_filter_after_price_changes_no_condition(alerts, after):
    bodies = offer(40), offer(20, stock="OutOfStock"), offer(20)
    assert alerts({"below": 35}, *bodies, filters=["price", after]) == [False, True]


def test_in_stock_matches_after_a_harmless_filter(alerts):
    bodies = offer(20, stock="OutOfStock"), offer(20)
    assert alerts({"present": "in stock"}, *bodies, filters=["price", "strip"]) == [True]


@pytest.mark.parametrize(
    ("body", "filters", "is_saved"),
    [
        ("<p>Now 20", ["content"], True),
        ("<p>Open from 9 to 17", ["content"], False),
        ("<rss><channel><item><title>20</title></item></channel></rss>", ["feed"], False),
    ],
)
def test_a_limit_on_a_job_with_no_figure_is_refused_when_it_is_saved(wf, site, body, filters, is_saved):
    wf.jobs({"url": site.put("/a.html", body), "filters": filters})
    wf()
    listed = webfresh.load("jobs.yaml")
    with nullcontext() if is_saved else pytest.raises(webfresh.ConfigError, match="needs one number"):
        webfresh.Editor("jobs.yaml").change(listed, listed.jobs, {"alert_if": {"below": 35}})
    assert ("below" in Path("jobs.yaml").read_text()) == is_saved
