"""The timeline across jobs, and channels that wait for their time."""

import json
import time

import pytest

import webfresh

HOUR = 3600


@pytest.fixture
def digest(wf, site, clock):
    """Serves each body in turn, an hour apart, and returns the messages of the day after."""

    def run(*bodies, every="1d", **keys):
        wf.config(
            display={"new": False},
            report={"webhook": {"webhook_url": site.answer("/hook", 200), "format": "json", "every": every}},
        )
        for body in bodies:
            wf.jobs({"url": site.put("/a", body), **keys}, site.put("/b", "b" if body == bodies[0] else "B"))
            assert (wf().status, site.asked("/hook")) == (0, [])
            clock(HOUR)
        clock(24 * HOUR)
        assert [wf().err for _ in range(2)] == ["", ""]
        return [json.loads(request.body)["events"] for request in site.asked("/hook")]

    return run


def feed(*entries):
    return f"<rss><channel>{''.join(f'<item><guid>{each[0]}</guid><title>{each}</title><link>/{each[0]}</link></item>' for each in entries)}</channel></rss>"


def test_a_digest_is_one_message_with_each_jobs_net_change(digest):
    ((other, net),) = digest("a\n1\n", "a\n2\n", "a\n3\n", "a\n4\n")
    assert (net["diff"].splitlines()[-2:], net["message"], other["diff"][-3:]) == (
        ["-1", "+4"],
        "Changed 3 times.\nCame and went: “2”, “3”",
        "+B\n",
    )


def test_a_digest_outlasts_a_short_history(digest, monkeypatch, wf):
    monkeypatch.setattr(wf, "config", lambda wrote=wf.config, **keys: wrote(database={"max_snapshots": 2}, **keys))
    assert digest("1", "2", "3", "4", "5")[0][-1]["diff"].endswith("-1\n+5\n")


@pytest.mark.parametrize(
    ("usual", "passing", "remark"),
    [
        ("Gig\n", "Gig\nReturned tickets on sale\n", "Came and went: “Returned tickets on sale”"),
        ("Gig\nSold out\n", "Gig\n", "Went and came back: “Sold out”"),
    ],
)
def test_changes_that_undo_each_other_say_what_passed(digest, usual, passing, remark):
    net = digest(usual, passing, usual)[0][0]
    assert (net["diff"], net["message"]) == (None, f"Changed 2 times, and is as it was before.\n{remark}")


def test_a_counter_does_not_crowd_out_what_came_and_went(digest):
    bodies = [f"Visitors {count}\n" + "On sale\n" * (count == 12) for count in range(14)]
    assert "Came and went: “On sale”, “Visitors 1”" in digest(*bodies, additions_only=True)[0][-1]["message"]


def test_a_digest_counts_the_minor_changes_to_its_own_jobs(wf, site, clock):
    wf.config(channels={"a": {"url": site.answer("/hook", 200), "every": "1d"}})
    for count in range(3):
        page = f"<nav><a href=/{count}>Link {count}</a></nav><main><h1>Terms</h1><p>{'We keep all. ' * 30}</p></main>"
        keys = {"url": site.put("/a.html", page), "filters": ["content"]}
        wf.jobs(keys, keys | {"name": "Another's", "notify": []})
        wf()
        clock(10 * HOUR)
    wf()
    assert b"2 minor changes to 1 job raised no alert." in site.asked("/hook")[0].body


def test_a_digest_has_each_new_entry_once(digest):
    net = digest(feed("a"), feed("b", "a"), feed("c", "b revised", "a"), filters=["feed"])[0][-1]
    assert [(entry["title"], entry["updated"]) for entry in net["entries"]] == [("c", False), ("b revised", False)]


def test_a_digest_by_cron(digest):
    assert len(digest("1", "2", every=f"0 {(time.localtime().tm_hour + 12) % 24} * * *")) == 1


def test_a_digest_that_fails_is_tried_at_the_next_run(wf, site, clock):
    wf.config(report={"webhook": {"webhook_url": site.answer("/hook", 503), "every": "1d"}})
    wf.jobs(site.put("/a", "a"))
    wf(), clock(25 * HOUR)
    assert wf().status == 1
    site.answer("/hook", 200)
    assert (wf().status, site.asked("/hook")[-1].status) == (0, 200)


@pytest.fixture
def three_days(wf, site, clock):
    for number in range(4):
        clock(23 * HOUR)
        wf.jobs(
            {"name": "a", "url": site.put("/a", f"a {number}"), "tags": ["x"]},
            {"name": "b", "url": site.put("/b", f"{number}"), "filters": ["number"], "alert_if": {"above": 2}},
        )
        wf("a"), wf("b")


@pytest.mark.usefixtures("three_days")
def test_changes_are_listed_newest_first(wf):
    def listed(*args):
        return [
            (each["name"], each["version"])
            for each in map(json.loads, wf("--json", "--changes", *args).out.splitlines())
        ]

    assert listed() == [("b", 4), ("a", 4), ("b", 3), ("a", 3)]
    assert listed("1w", "--tags", "x") == listed("1w", "a") == [("a", 4), ("a", 3), ("a", 2)]
    assert listed("b") == [("b", 4), ("b", 3)]
    assert wf("--changes", "b").out.splitlines()[1].endswith("(no alert: alert_if is not met)")


def test_the_library_pages_through_a_long_timeline(site):
    site.fallback = lambda request: request.reply("a")
    jobs = webfresh.build(
        [{"url": f"{site.origin}/{n}", "treat_new_as_changed": True} for n in range(70)], database="db"
    )
    summaries = {result.summary for result in webfresh.run(jobs)}
    with webfresh.History(jobs) as history:
        found = list(history.changes())
    assert ({each.index for each in found}, {each.summary for each in found}) == (set(range(1, 71)), summaries)
    assert [each.time for each in found] == sorted((each.time for each in found), reverse=True)


def daily(wf, site, **settings):
    hook = {"webhook_url": site.answer("/hook", 200), "format": "json", "every": "1d"}
    wf.config(display={"new": False}, report={"webhook": hook}, **settings)


def next_day(wf, site, clock):
    clock(25 * HOUR), wf()
    return [event for request in site.asked("/hook") for event in json.loads(request.body)["events"]]


def test_the_alert_of_a_removed_job_is_not_taken_for_a_new_jobs(wf, site, clock):
    daily(wf, site)
    for name in "ab":
        for body in "12":
            wf.jobs({"name": name, "url": site.put(f"/{name}", body)}), wf()
        if name == "a":
            wf.jobs(), wf("--gc-database", "--yes")
    assert [event["name"] for event in next_day(wf, site, clock)] == ["a", "b"]


def test_an_edit_to_the_filters_is_no_change_in_a_digest_however_little_is_kept(wf, site, clock):
    daily(wf, site, database={"max_snapshots": 1})
    for letter, number in ("a1", "a2", "b2", "b3", "b4"):
        wf.jobs({"url": site.put("/a", f"a{number}\nb{number}\n"), "filters": [{"grep": letter}]}), wf()
    assert [event["diff"].split()[-2:] for event in next_day(wf, site, clock)] == [
        ["-a1", "+a2"], ["-b2", "+b3"], ["-b3", "+b4"],
    ]  # fmt: skip


def test_an_entry_that_came_and_went_is_told_both_ways(digest):
    lists = ('[{"id": 1, "title": "a"}]', '[{"id": 1, "title": "a"}, {"id": 2, "title": "b"}]')
    ((_, net),) = digest(*lists, lists[0] + " ", filters=[{"items": {"removed": True}}])
    assert [(entry["title"], entry["removed"]) for entry in net["entries"]] == [("b", True), ("b", False)]


def test_a_digest_lists_a_feeds_entries_as_the_feed_does(digest):
    ((_, net),) = digest(feed("a"), feed("c", "b", "a"), feed("e", "d", "c"), filters=["feed"])
    assert [entry["title"] for entry in net["entries"]] == ["e", "d", "c", "b"]
