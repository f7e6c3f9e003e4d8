from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import webfresh
from webfresh.compat.url_lists import read_list
from webfresh.errors import ConfigError


def jobs(text, path="list.txt", encoding="utf-8"):
    return read_list(text.encode(encoding), path)[0]


def opml(*outlines):
    return "\n".join(("<?xml version='1.0'?>", "<opml><body>", *outlines, "</body></opml>"))


GOOD = '<outline text="Good" xmlUrl="https://a.test/feed"/>'


@pytest.mark.parametrize("url", ["newsletter:1:a@b.test", "www.c.test/rss", "file:///etc/passwd", "http://c.test:x/"])
@pytest.mark.parametrize("fault", ["", "<!-- \n --><note\n>R&D</note>"])
def test_an_odd_entry_is_named_and_the_rest_imported(wf, url, fault):
    Path("in.opml").write_text(opml(GOOD + fault, f'<outline text="Odd" xmlUrl="{url}"/>'))
    done = wf("--import-opml", "in.opml")
    assert (done.status, done.out) == (0, "Added 1 feed to jobs.yaml; 1 passed over.\n")
    assert done.err.startswith(f"in.opml:{6 if fault else 4}: passed over Odd ({url})")
    assert [job.name for job in webfresh.load("jobs.yaml").jobs] == ["Good"]


@pytest.mark.parametrize("words", ["The <b>best</b>", 'The "best" one', '<a href="x">a</a> & 1 < 2', 'Say "hi"'])
def test_unescaped_markup_in_an_attribute(words):
    found = jobs(opml(f'<outline text="{words}" xmlUrl="https://b.test/?a=1&b=2"/>', GOOD))
    assert [(job["name"], job["url"]) for job in found] == [
        (words, "https://b.test/?a=1&b=2"),
        ("Good", "https://a.test/feed"),
    ]


def test_an_outline_that_is_left_open_is_no_folder():
    assert [job.get("tags") for job in jobs(opml('<outline text="B" xmlUrl="https://b.test/">', GOOD))] == [None, None]


def test_a_feed_that_cannot_be_read_is_not_lost_in_silence():
    _, remarks = read_list(opml('<outline = xmlUrl="https://b.test/"/>', GOOD).encode(), "f")
    assert remarks == ["f:3: passed over a feed: its markup cannot be read"]


def test_a_remark_shows_no_secret():
    _, (remark,) = read_list(b"https://a.test/\nhttp://me:hun/ter2@b.test:x/?key=hunter3", "f")
    assert "hun" not in remark


@pytest.mark.parametrize(
    "text", ["", opml(), opml(GOOD)[:-20], "<html><a href='https://a.test/'>", '{"a": 1}', "words"]
)
def test_a_file_with_nothing_to_import_is_an_error(wf, text):
    Path("in.opml").write_text(text)
    done = wf("--import-opml", "in.opml")
    assert (done.status, done.err[:8], Path("jobs.yaml").exists()) == (2, "in.opml:", False)


def test_newsboat():
    text = (
        '# mine\nhttps://a.test/x news "cool stuff" "~The A" !hidden\n"query:Unread:unread = \\"yes\\""\nexec:~/x.sh\n'
    )
    found, remarks = read_list(text.encode(), "exported")
    assert found == [{"name": "The A", "url": "https://a.test/x", "tags": ["news", "cool stuff"], "filters": ["feed"]}]
    assert [remark.split(":")[1] for remark in remarks] == ["3", "4"]
    assert jobs("https://a.test/x", ".newsboat/urls")[0]["filters"] == ["feed"]


@pytest.mark.parametrize(
    "text",
    [
        "https://a.test/\nhttps://b.test/x,y",
        "\ufeffMy pages\r\n\r\n  https://a.test/  # first\r\nb.test/x,y\r\nhttps://a.test/\r\n",
        '- <https://a.test/>\r2. "https://b.test/x,y";',
        'sep=,\nName,URL\n,https://a.test/\n,\n,"https://b.test/x,y"',
        "url;note\nhttps://a.test/;x\nhttps://b.test/x,y;y",
        "[A](https://a.test/)\nB: https://b.test/x,y one, two",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_list_as_people_save_it(text, encoding):
    assert [job["url"] for job in jobs(text, encoding=encoding)] == ["https://a.test/", "https://b.test/x,y"]


def test_the_form_of_a_url_chooses_the_filter():
    paths = ("feed/", "releases.atom", "?feed=rss2", "sitemap.xml.gz", "a.json", "feedback", "")
    found = jobs("\n".join(f"https://a.test/{path}" for path in paths))
    assert [job.get("filters") for job in found] == [["feed"]] * 3 + [["items"], None, ["content"], ["content"]]


@given(st.lists(st.sampled_from([*"\"'<>\n ,~!#:[\x01é", "https://a.test/", "http://", "${HOME}", "url", "x"])))
def test_whatever_is_imported_is_a_valid_job(parts):
    try:
        found = jobs("".join(parts), "urls")
    except ConfigError:
        return
    assert len(webfresh.build(found, database="unused").jobs) == len(found)


@pytest.mark.parametrize(
    "text",
    [
        "URLs\nhttp://a.test/a news\nhttp://a.test/b # mine\n",
        "Name,Website,Tags\nShop,http://a.test/a,news\nShop,http://a.test/b,\n",
        "http://a.test/a;Shop A;news\nhttp://a.test/b;Shop B;news\n",
        'name,notes,url\n#1 shop,,http://a.test/a\nB,"Two\r\nlines",http://a.test/b\n',
        'My feeds\n<opml><body><outline xmlUrl="http://a.test/a"/><outline xmlUrl="http://a.test/b"/></body></opml>',
    ],
)
def test_a_list_gives_its_urls_whatever_stands_around_them(wf, text):
    Path("list.txt").write_bytes(text.encode())
    wf("--import-urls", "list.txt")
    assert [job.url for job in webfresh.load().jobs] == ["http://a.test/a", "http://a.test/b"]
