"""The Atom feeds, as a reader or a podcast app gets them."""

import json
import re
from html import escape
from pathlib import Path
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from webfresh.report.atom import as_iri

ATOM = {"a": "http://www.w3.org/2005/Atom"}
ARTICLE = f"<p onclick='a()'>{'Word ' * 200}<a href='../more'>The end</a><script>a()</script><a href='javascript:a()'>.</a></p>"
RSS = f"""<rss><channel><item><title>One</title><link>/posts/1</link><description>Short</description>
    <c:encoded xmlns:c="http://purl.org/rss/1.0/modules/content/">{escape(ARTICLE)}</c:encoded>
    <author>ann@a.test (Ann Lee)</author><pubDate>Fri, 01 Jan 2021 10:00:00 +0100</pubDate>
    <enclosure url="/one two.mp3" type="audio/mpeg" length="1234"/></item></channel></rss>"""
OWN = f"""<feed xmlns="{ATOM["a"]}"><entry><title>One</title><link href="/posts/1"/><content type="html">{escape(ARTICLE)}</content>
    <author><name>Ann Lee</name><email>ann@a.test</email></author><updated>2021-01-01T09:00:00Z</updated>
    <link rel="enclosure" href="/one two.mp3" type="audio/mpeg" length="1234"/></entry></feed>"""
ITEM = {
    "id": "1", "title": "One", "url": "/posts/1", "content_html": ARTICLE, "authors": [{"name": "Ann Lee"}],
    "date_published": "2021-01-01T09:00:00Z", "attachments": [{"url": "/one two.mp3", "mime_type": "audio/mpeg", "size_in_bytes": 1234}],
}  # fmt: skip
JSON = json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": [ITEM]})


@pytest.fixture
def publish(wf, site):
    """Serves each body in turn to a feed job, and returns the feeds of all jobs, of the job and of its tag."""

    def run(*bodies, **keys):
        wf.config(html=str(Path("out").absolute()), atom=str(Path("out/all changes.xml").absolute()), site_url="https://a.test/w")  # fmt: skip
        for body in bodies:
            wf.jobs({"url": site.put("/f", body), "filters": ["feed"], "tags": "news", "treat_new_as_changed": True, **keys})  # fmt: skip
            assert wf().status == 0
        return {path.relative_to("out").as_posix(): etree.parse(path) for path in Path("out").rglob("*.xml")}

    return run


def found(feed, path):
    return feed.xpath(path, namespaces=ATOM)


def rss(numbers):
    return f"<rss><channel>{''.join(f'<item><guid>{each}</guid><title>T{each}</title></item>' for each in numbers)}</channel></rss>"


@pytest.mark.parametrize("source", [RSS, OWN, JSON], ids=["rss", "atom", "json"])
def test_an_entry_is_whole_and_harmless(publish, site, source):
    feeds = publish(source)
    assert len(feeds) == 3
    for feed in feeds.values():
        assert found(feed, "//a:entry/a:author/a:name/text() | //a:published/text()") == ["Ann Lee", "2021-01-01T09:00:00+00:00"]  # fmt: skip
        assert found(feed, "//a:link[@rel='enclosure']/@*") == [f"{site.origin}/one%20two.mp3", "enclosure", "audio/mpeg", "1234"]  # fmt: skip
        (content,) = found(feed, "//a:content/text()")
        assert (content.count("Word"), f'href="{site.origin}/more"' in content, "a()" in content) == (200, True, False)


def test_plain_text_stays_text(publish):
    source = f"""<feed xmlns="{ATOM["a"]}"><entry><id>1</id><summary type="text">the &lt;b&gt;a&lt;/b&gt; tag</summary></entry></feed>"""
    assert {found(feed, "string(//a:content)") for feed in publish(source).values()} == {"the &lt;b&gt;a&lt;/b&gt; tag"}


def test_a_secret_that_an_entry_echoes_is_in_no_feed(publish, monkeypatch):
    monkeypatch.setenv("KEY", "hunter22")
    source = RSS.replace("The end", "hunter22").replace("Ann Lee", "hunter22").replace("one two", "hunter22")
    feeds = publish(source, headers={"A": "${KEY}"})
    assert not any(b"hunter22" in etree.tostring(feed) for feed in feeds.values())


def test_a_burst_reaches_a_reader_that_polls_daily(publish, clock):
    feeds = publish(rss(range(150)), rss(range(150, 300)))
    assert [len(set(found(feed, "//a:entry/a:id/text()"))) for feed in feeds.values()] == [300] * 3
    clock(3 * 86400)
    assert [len(found(feed, "//a:entry")) for feed in publish(rss([300])).values()] == [151] * 3


def test_each_feed_names_its_own_address(publish):
    for name, feed in publish(rss([1])).items():
        assert found(feed, "a:link[@rel='self']/@href") == [f"https://a.test/w/{name.replace(' ', '%20')}"]


@given(st.text(st.characters(codec="utf-8") | st.sampled_from("%#[] ")))
def test_any_link_becomes_an_iri_of_the_same_address(rest):
    iri = as_iri(f"http://[::1]/{rest}").removeprefix("http://[::1]/")
    part = r"(?:[\w.~!$&'()*+,;=:@/?-]|%[0-9A-Fa-f]{2}|[\xa0-\ud7ff\uf900-\ufdcf\ufdf0-\uffef\U00010000-\U000efffd])*"
    assert re.fullmatch(f"{part}(?:#{part})?", iri, re.A) and unquote(iri) == unquote(rest)
