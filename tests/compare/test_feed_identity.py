"""Which entries are news, and how fields are read. The filter and the memory are called directly."""

import gzip
from hashlib import sha256
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

import webfresh
from webfresh.compare.entries.memory import news
from webfresh.errors import CheckError
from webfresh.extract.feeds import fields, marks
from webfresh.extract.feeds.fields import normal_date
from webfresh.extract.payload import Payload
from webfresh.filters.feed import feed


def job(**keys):
    return webfresh.build([{"url": "https://a.test/", "filters": ["feed"], **keys}], database="unused").jobs[0]


def item(title, link="", id="", day=None, text=""):
    date = f"{day:02} Jan 2031 00:00 GMT" if day else ""
    tags = {"title": title, "link": link, "guid": id, "pubDate": date, "description": text}
    return f"<item>{''.join(f'<{name}>{escape(value)}</{name}>' for name, value in tags.items() if value)}</item>"


def rss(*items):
    return f"<rss><channel>{''.join(items)}</channel></rss>"


def read(body):
    return feed(Payload(body, job(), "", "https://a.test/"))


def told(*versions, memory=None, baseline=None, **keys):
    """The titles that each version after the first reports. A star marks an update."""
    reports = []
    for items in versions:
        memory, change, *_ = news(job(**keys), read(rss(*items)), memory, baseline)
        reports.append([entry.title + "*" * entry.updated for entry in change.entries])
        baseline = None
    return reports[1:] if len(versions) > 1 else reports[0]


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize(
    ("link", "id", "old", "new"),
    [
        ("{v}://a.test/{n}", "{v}://a.test/{n}", "http", "https"),
        ("https://{v}/{n}", "https://{v}/?p={n}", "old.test", "www.new.test"),
        ("https://{v}/{n}", "", "old.test", "new.test"),
        ("https://a.test/{n}", "{v}-{n}", "build1", "build2"),
        ("https://a.test/{n}?utm_source={v}", "", "a", "b"),
        ("https://a.test/{n}?token={v}", "", "a1", "b2"),
        ("https://a.test/get?id={n}&Expires={v}&Signature=x{v}", "{n}", "100", "200"),
    ],
)
def test_ids_and_links_that_change_form_are_no_news(link, id, old, new, count, dated):
    def version(v, numbers):
        return [
            item(f"Post {n}", link.format(v=v, n=n), id.format(v=v, n=n), n + 1 if dated else None) for n in numbers
        ]

    assert told(version(old, range(count)), version(new, range(count + 1))) == [[f"Post {count}"]]


@pytest.mark.parametrize("link", ["https://a.test/{n}?odd={v}", "https://a.test/{v}/{n}"])
@pytest.mark.parametrize("id", ["", "{n}", "{v}{n}"])
def test_a_token_of_unknown_form_is_known_by_changing_in_every_link(link, id):
    versions = [[item(f"Post {n}", link.format(v=v, n=n), id.format(v=v, n=n)) for n in range(v)] for v in (3, 4, 5)]
    assert told(*versions) == [["Post 3"], ["Post 4"]]


def test_an_edit_is_seen_while_ids_and_dates_are_regenerated():
    def version(v, text):
        return [item(f"Post {n}", f"https://a.test/{n}", f"{v}-{n}", v, text if n else "same") for n in range(2)]

    assert told(version(1, "a"), version(2, "a"), version(3, "b")) == [[], ["Post 1*"]]


@pytest.mark.parametrize("kept", [1, 2, 3, 9])
@pytest.mark.parametrize(("link", "id"), [("https://a.test/", ""), ("https://a.test/", "{}"), ("", "")])
def test_every_event_of_a_status_feed_is_new(kept, link, id):
    events = [item(("down", "up")[day % 2], link, id.format(day), day) for day in range(1, 8)]
    versions = [events[max(0, end - kept) : end][::-1] for end in range(1, 8)]
    assert told(*versions) == [["down"], ["up"]] * 3


def test_dates_that_are_the_time_of_the_build_are_no_news():
    assert told(*([item(title, "https://a.test/", day=day) for title in "ab"] for day in (1, 2))) == [[]]


def test_a_common_title_under_another_link_is_new():
    versions = ([item("Filing", f"https://a.test/view?id={n}", day=1) for n in (at, at + 1)] for at in (0, 1, 5))
    assert told(*versions) == [["Filing"], ["Filing", "Filing"]]


def test_a_vacancy_that_is_posted_again_is_new():
    other = item("Cook", "https://a.test/cook", "1", 1)
    assert told(*([other, item("Nurse", "https://a.test/nurse", f"{day}", day)] for day in (2, 9))) == [["Nurse"]]


@pytest.mark.parametrize(
    ("old", "new", "is_update"),
    [
        ('<a href="/v1.zip">get</a>', '<a href="/v2.zip">get</a>', True),
        ("<img alt=x src='/a?id=1'>", "<img alt=x src='/a?id=2'>", True),
        ('<a href="https://b.test/">get</a>', '<a href="https://c.test/">get</a>', True),
        ('<a href="/x?a=1&amp;utm_source=a">get</a>', '<a href="https://a.test/x?a=1&amp;utm_source=b">get</a>', False),
        ("<p>2 hours ago</p>", "<div>3 hours ago</div>", False),
    ],
)
def test_addresses_in_the_text(old, new, is_update):
    assert told(*([item("a", "https://a.test/a", text=text)] for text in (old, new))) == [["a*"] * is_update]


@given(
    st.lists(st.lists(st.integers(0, 12), unique=True), min_size=2, max_size=5), st.sampled_from(["", "{n}", "{v}-{n}"])
)
def test_each_entry_is_reported_once_whatever_comes_and_goes(windows, id):
    versions = [
        [item(f"Post {n}", f"https://a.test/{n}?utm_id={v}", id.format(v=v, n=n), n + 1) for n in window]
        for v, window in enumerate(windows)
    ]
    first = [
        [f"Post {n}" for n in window if not any(n in each for each in windows[:at])]
        for at, window in enumerate(windows)
    ]
    assert told(*versions) == first[1:]


def test_a_known_entry_is_not_cleaned_again(monkeypatch):
    old = item("old", "https://a.test/old", text="word " * 99)
    memory, cleaned = news(job(), read(rss(old)), None, None).memory, []
    monkeypatch.setattr(marks, "whole_text", lambda item: cleaned.append(item.title) or "")
    news(job(), read(rss(item("new", "https://a.test/new", text="word " * 99), old)), memory, None)
    assert set(cleaned) == {"new"}


@given(
    st.lists(st.sampled_from(["<p>", "</p>", "<a href='x'>", "&amp;", "word " * 30, "  ", "<script>x</script>", "é"]))
)
def test_the_start_of_a_text_is_that_of_the_whole(parts):
    (entry,) = read(rss(item("a", text="".join(parts)))).items
    assert entry.text[:241] == fields.whole_text(entry)[:241]


def test_conditions_get_the_whole_entry_less_ignored_text():
    entries = read(rss(item("a", text="<p>7 points " + "word " * 90 + "<a href='/CVE-2'>CVE-1</a>")))
    (added,) = news(job(ignore_text=r"^\d+ points"), entries, b"", None).added
    assert ("CVE-1" in added, "CVE-2" in added, "points" in added) == (True, True, False)


def imported(*entries):
    outlines = b"".join(sha256(part.encode()).digest()[:8] for entry in entries for part in entry)
    return marks.Memory(imported=outlines).encode()


def test_imported_outlines_last_through_later_checks():
    memory = imported(("https://a.test/1", "a", "see https://a.test/x"), ("https://a.test/2", "b", "old"))
    left = item("a", "https://a.test/1", "1", text="see https://a.test/x")
    edited = item("b", "https://a.test/2", "2")
    assert told([], [item("c")], [left, edited], [left, edited], memory=memory) == [["c"], ["b*"], []]


def test_imported_outlines_do_not_hide_an_event_that_recurs():
    link = "https://a.test/"
    memory, up = imported((link, "up", ""), (link, "down", "")), item("up", link, day=2)
    assert told([item("down", link, day=3), up], memory=memory, baseline=read(rss(up))) == ["down"]


@pytest.mark.parametrize(
    ("written", "utc"),
    [
        ("Fri, 05 Sep 2031 15:45:00 GMT+7", "2031-09-05T08:45"),
        ("Fri, 05 Sep 2031 15:45:00 -0130", "2031-09-05T17:15"),
        ("Sat, Oct 25 2031 08:28:00 PM", "2031-10-25T20:28"),
        ("October 5th, 2031 at 12:05 a.m. EDT", "2031-10-05T04:05"),
        ("Tue, 18 Mar 2031 20:21:00 America/Los_Angeles", "2031-03-19T03:21"),
        ("3 Jun 31 13:03 CEST", "2031-06-03T11:03"),
        ("Tue, 03 Jun 2031 13:03:00 +05:30 (IST)", "2031-06-03T07:33"),
        ("2031/6/3 13:03:00 UTC-3", "2031-06-03T16:03"),
        ("03 Jun 2031 13:03 IST", None),
        ("03 Jun 2031 13:03 Mars/Olympus", None),
        ("31 Feb 2031", None),
        ("01/02/2031", None),
    ],
)
def test_dates(written, utc):
    assert normal_date(written) == (f"{utc}:00+00:00" if utc else written)


def atom(inner):
    return f"<entry xmlns='http://www.w3.org/2005/Atom'><id>1</id>{inner}</entry>"


TWO = item("a"), item("b")


@pytest.mark.parametrize(
    ("body", "lines"),
    [
        (gzip.compress(rss(*TWO).encode(), mtime=0), "a|b"),
        (f"<html><head><title>x</title></head><body>{rss(*TWO)}</body></html>", "a|b"),
        (rss(*TWO).removesuffix("</rss>"), "a|b"),
        (rss("<category text='x'>", *TWO), "a|b"),
        (rss(*TWO).replace("<title>a", "<script async src=x></script><ins class=ad><title>a"), "a|b"),
        (rss(*TWO).replace(">a<", ">&#55357;&#xDE00;&#1;<"), "😀|b"),
        (rss(item("a", text="&lt;p&gt;Hello&lt;/p&gt;")), "a|Hello"),
        (rss("<item><title>a</title><guid isPermaLink='false'>http://b.test/</guid></item>"), "a"),
        (atom("<title type='text'>&lt;a&gt;b&lt;/a&gt; &amp;amp;</title>"), "<a>b</a> &amp;"),
        (atom("<title>a</title><summary>?x&amp;region=1</summary>"), "a|?x&region=1"),
        (atom("<title>a</title><link xml:base='/b/' href='c'/>"), "a|https://a.test/b/c"),
    ],
)
def test_odd_feeds_are_read(body, lines):
    assert [line.strip() for line in read(body).text.split("\n")] == lines.split("|")


def test_a_page_that_quotes_a_feed_is_none():
    with pytest.raises(CheckError, match="a web page"):
        read(f"<html><body><p>For example:</p>{rss(*TWO)}</body></html>")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_feed_that_is_cut_anywhere_is_an_error(pack):
    whole = pack(rss(item("a"), "<item><description><![CDATA[</channel></rss>]]></description></item>").encode())
    for end in range(len(whole) - len("</rss>")):
        with pytest.raises(CheckError):
            read(whole[:end])
