import json
from unittest.mock import ANY

import pytest

from tests.conftest import changes
from webfresh.compare.entries import memory


def item(name, text="text", guid=True, link=True, date="Mon, 01 Jan 2024 00:00:00 GMT"):
    guid = f"<guid isPermaLink='false'>{name if guid is True else guid}</guid>" if guid else ""
    link = f"<link>http://a.test/{name if link is True else link}</link>" if link else ""
    return f"<item><title>{name}</title>{guid}{link}<pubDate>{date}</pubDate><description>{text}</description></item>"


def rss(*items, built=0):
    return f"<rss version='2.0'><channel><title>T</title><lastBuildDate>{built}</lastBuildDate>{''.join(items)}</channel></rss>"


@pytest.fixture
def news(wf, site):
    """Serve these items, run, and return the titles that are reported."""

    def run(*items, options=None, **keys):
        wf.jobs(
            {"url": site.put("/feed", rss(*items, built=len(site.requests))), "filters": [{"feed": options}], **keys}
        )
        result = wf.one()
        assert result.error is None
        return [entry["title"] + "*" * entry["updated"] for entry in result.entries or ()]

    return run


def test_a_new_entry_as_lines_and_as_data(wf, news, site):
    news(item("old"))
    site.put("/feed", rss(item("new", "&lt;p&gt;Some &lt;b&gt;bold&lt;/b&gt; " + "words " * 80), item("old")))
    result = wf.one()
    summary = "Some bold" + " words" * 38 + "…"
    assert changes(result) == ["+new", "+  http://a.test/new", "+  2024-01-01T00:00:00+00:00", f"+  {summary}"]
    assert result.entries == [
        {
            "id": "new",
            "title": "new",
            "link": "http://a.test/new",
            "date": "2024-01-01T00:00:00+00:00",
            "summary": summary,
            "updated": False,
            "removed": False,
            "author": "",
            "content": ANY,
            "enclosures": [],
        }
    ]
    assert [line for line in wf("--test", 1).out.splitlines() if line[0] != " "] == ["new", "old"]


def test_what_is_no_change(wf, news):
    a, b = item("a"), item("b")
    for items in ((a, b), (a, b), (b, a), (b,), (), (a, b), (a, item("b", date="Tue, 02 Jan 2024 00:00:00 GMT"))):
        assert news(*items) == []
    assert wf.sql("SELECT count(*) FROM versions") == [(1,)]


def test_updates_even_deep_in_the_text_and_back_again(news):
    long = "word " * 200
    assert [news(item("a", long + end)) for end in ("one", "two", "one")] == [[], ["a*"], ["a*"]]
    assert news(item("a", "again"), item("b"), options={"new_only": True}) == ["b"]


def test_identity_is_id_then_link_then_content(news):
    news(item("a"), item("b", guid=None), item("c", guid=None, link=None))
    assert news(
        item("a", link="moved"), item("renamed", guid=None, link="b"), item("c", "other", guid=None, link=None)
    ) == ["a*", "renamed*", "c"]


def test_repeated_ids(news):
    first, second, third = (item(name, guid="same") for name in ("first", "second", "third"))
    only_new = {"options": {"new_only": True}}
    assert [news(*items, **only_new) for items in ((first,), (second, first), (first, second), (third,), (first,))] == [
        [],
        ["second"],
        [],
        ["third"],
        [],
    ]


def test_include_exclude_and_an_edit_to_them(news):
    options = {"include": "(?i)python", "exclude": ["beta"]}
    news(item("a"), options=options)
    items = item("Python 4"), item("Python 5 beta"), item("Perl"), item("b", "on python")
    assert news(*items, options=options) == ["Python 4", "b"]
    assert news(*items, item("Ruby")) == ["Ruby"]


def test_ignore_text_applies_to_entries(news):
    assert [news(item("a", f"{count} points"), ignore_text=r"\d+ points") for count in (1, 2)] == [[], []]


@pytest.mark.parametrize(
    "body",
    [
        "<html><body>Maintenance</body></html>",
        '{"error": 1}',
        "http://127.0.0.1:1/",
        rss(item("a"), item("b"))[:-60],
        "<rss",
        "<rss><error>Try later</error></rss>",
        "<rss><channel><ITEM><title>b</title></ITEM></channel></rss>",
    ],
)
def test_what_is_not_a_feed_is_an_error_and_forgets_nothing(wf, news, site, body):
    news(item("a"))
    site.put("/feed", body)
    assert wf.one().error.startswith("feed: ")
    assert news(item("b"), item("a")) == ["b"]


@pytest.mark.parametrize(
    "body",
    [
        "\n <?xml version='1.0' encoding='iso-8859-1'?><rss><channel><item><title>R&D caf\xe9\x0b</title><link>/x?a=1&b=2</link></item></channel></rss>".encode(
            "latin-1"
        ),
        "<rss><channel><item><title><![CDATA[R&D]]> caf&eacute;</title><dc:creator>x</dc:creator><link> /x?a=1&amp;b=2 </link></item></channel></rss><!-- cached -->",
        "<?xml version='1.0' encoding='utf-16'?><rss><channel><item><title>R&amp;D café</title><link>/x?a=1&amp;b=2</link></item></channel></rss>".encode(
            "utf-16"
        ),
        "<feed xmlns='http://www.w3.org/2005/Atom'><entry><id>1</id><title type='html'>R&amp;amp;D &lt;b&gt;café&lt;/b&gt;</title><link href='/x?a=1&amp;b=2'/></entry></feed>",
        "<rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#' xmlns='http://purl.org/rss/1.0/'><channel><title>t</title></channel>"
        "<item rdf:about='u'><title>R&amp;D café</title><link>/x?a=1&amp;b=2</link></item></rdf:RDF>",
        json.dumps(
            {
                "version": "https://jsonfeed.org/version/1.1",
                "items": [{"id": 1, "title": "R&D café", "url": "/x?a=1&b=2"}],
            }
        ),
    ],
    ids=["latin-1", "entities", "utf-16", "atom", "rdf", "json"],
)
def test_formats_sloppy_ones_too(wf, site, body):
    wf.jobs({"url": site.put("/feed", body), "filters": ["feed"]})
    assert wf("--test", 1).out == f"R&D café\n  {site.origin}/x?a=1&b=2\n"


def atom(fields):
    return f"<feed xmlns='http://www.w3.org/2005/Atom' xmlns:m='urn:m'><entry><id>1</id>{fields}</entry></feed>"


def rss_item(fields):
    return rss(f"<item xmlns:m='urn:m'><guid>1</guid>{fields}</item>")


XHTML = "type='xhtml'><div xmlns='http://www.w3.org/1999/xhtml'>a &lt;c&gt; <b>b</b></div"


@pytest.mark.parametrize(
    ("body", "lines"),
    [
        (rss_item("<title>a <i>b</i></title><description>c<br/>d<!-- x --> e</description>"), "a b|c d e"),
        (rss_item("<m:title>x</m:title><title>a</title><m:link rel='related' href='x'/><link>http://l/</link>"), "a|http://l/"),
        (rss_item("<title>a</title><pubDate>Mon, 01 Jan 2024 01:00 +0100</pubDate>"), "a|2024-01-01T00:00:00+00:00"),
        (rss_item("<title>a</title><pubdate>gestern</pubdate><enclosure url='http://e/'/>"), "a|http://e/|gestern"),
        (rss_item(f"<title>a</title><description>{'w' * 90} b</description><m:encoded>{'w' * 90} c</m:encoded>"), f"a|{'w' * 90} b {'w' * 90} c"),
        (rss_item("<title>a</title><description>b […]</description><m:encoded>b c</m:encoded>"), "a|b c"),
        (atom(f"<title {XHTML}></title><summary {XHTML}></summary>"), "a <c> b|a <c> b"),
        (atom("<title>a</title><link rel='self' href='x'/><link href='l'/>").replace("<entry", "<entry xml:base='http://b/'"), "a|http://b/l"),
        (atom("<title>a</title><summary>the &lt;script&gt; tag</summary>"), "a|the <script> tag"),
        (atom("<title>a</title><m:group><m:description>b</m:description></m:group>"), "a|b"),
        (rss(item("a", "", link=None, date="")).replace("</rss>", "<item><title>b</title></item></rss>"), "a|b"),
        ("<r:RDF xmlns:r='urn:r' xmlns='http://my.netscape.com/rdf/simple/0.9/'><item><title>a</title></item></r:RDF>", "a"),
    ],
)  # fmt: skip
@pytest.mark.parametrize("fault", ["", "<note>R&D</note>"])
def test_each_field_is_read_whole_whether_or_not_the_feed_needs_mending(wf, site, body, lines, fault):
    start, mark, end = body.rpartition("</")
    wf.jobs({"url": site.put("/feed", start + fault + mark + end), "filters": ["feed"]})
    assert [line.strip() for line in wf("--test", 1).out.splitlines()] == lines.split("|")


def test_an_entry_with_bad_markup_hides_and_alters_no_other(wf, news, site):
    good = item("good", "R&amp;D &lt;b&gt;news")
    news(good)
    assert news(item("bad", "a<br>b </i> 1 < 2"), item("later"), good) == ["bad", "later"]
    assert news("<item><author><b><i></author><link><title>open</title>", good) == ["open"]
    site.put("/feed", rss(good) + item("outside"))
    assert "only 1 of its 2 entries" in wf.one().error


def test_the_memory_is_bounded(wf, news, monkeypatch):
    monkeypatch.setattr(memory, "REMEMBERED", 5)
    for start in range(0, 12, 3):
        news(*(item(f"e{number}") for number in range(start, start + 3)))
    assert news(item("e0"), item("e6")) == ["e0"]


def test_after_a_rollback_only_what_was_forgotten_is_told_again(wf, news):
    news(item("first"))
    news(item("second"), item("first"))
    wf("--delete-snapshot", 1, "--yes")
    assert news(item("second"), item("first")) == ["second"]
