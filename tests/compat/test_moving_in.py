import hashlib
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

import webfresh
from tests.conftest import changes

PAGE = "<title>Shop</title><h1>Kettle</h1><ol><li><b>Price:</b> {} &amp; <a href='/{}'>shipping</a></ol><table><tr><td>a<td>b</table>"


def write_history(peer, rows, etag=None):
    """A database as the peer writes it, from (location, text, failures in a row)."""
    with closing(sqlite3.connect("peer.db")) as database, database:
        if peer == "webchanges":
            database.execute("CREATE TABLE webchanges (uuid TEXT, timestamp REAL, msgpack_data BLOB)")
        else:
            database.execute(
                "CREATE TABLE CacheEntry (id INTEGER PRIMARY KEY, guid TEXT, timestamp INTEGER, data TEXT, tries INTEGER, etag TEXT)"
            )
        for time, (location, text, tries) in enumerate(rows, 1_700_000_000):
            guid = hashlib.sha1(location.encode()).hexdigest()
            if peer == "webchanges":
                database.execute(
                    "INSERT INTO webchanges VALUES (?, ?, ?)",
                    (guid, time, msgspec.msgpack.encode({"d": text or "", "t": tries, "e": etag or ""})),
                )
            else:
                database.execute("INSERT INTO CacheEntry VALUES (NULL, ?, ?, ?, ?, ?)", (guid, time, text, tries, etag))


@pytest.mark.parametrize("peer", ["webchanges", "urlwatch"])
def test_history_is_read_whole_once_and_left_untouched(wf, site, peer):
    first, second = site.put("/a", "three") + "#part", site.put("/b", "kept")
    wf.jobs(first, {"url": second, "user_visible_url": "http://shown.test/"})
    write_history(
        peer,
        [
            (first, None, 1),
            (first, "one", 0),
            (first, "one", 1),
            (first, "one", 0),
            (first, "two", 0),
            ("http://shown.test/", "kept", 4),
            ("gone", "x", 0),
        ],
    )
    before = Path("peer.db").read_bytes()
    assert f"Imported 3 versions of 2 jobs from {peer}." in wf("--import-history", "peer.db").out
    assert "Imported 0 versions" in wf("--import-history", "peer.db").out
    assert wf("--dump-history", 1).out.splitlines()[1::2] == ["one", "two"]
    changed, same = wf.results()
    assert (changes(changed), same.status) == (["-two", "+three"], "unchanged")
    assert ("--import-history" in wf("--database", "peer.db").err, Path("peer.db").read_bytes()) == (True, before)
    assert wf("--import-history", "jobs.yaml").status == 2


@pytest.mark.parametrize(
    ("peer", "filters", "body", "theirs"),
    [
        ("webchanges", ["html2text"], PAGE, "# Kettle\n  1. **Price:** 9.50 & [shipping]({}/ship)\n\n\na| b"),
        ("urlwatch", ["html2text"], PAGE, "ShopKettlePrice: 9.50 &amp; shippingab"),
        ("webchanges", ["html2text"], "<table><tr><td>1. Tea<td>{}<tr><td>- Cake", "1\\. Tea| 9.50\n---|---\n\\- Cake"),
        ("webchanges", ["html2text"], "{} <abbr title=euro>EUR</abbr> each", "9.50 EUR each\n  *[EUR]: euro\n"),
        ("webchanges", ["html2text"], "<a href='a b'>{}</a>", "[9.50]({}/a b)"),
        (
            "webchanges",
            ["beautify"],
            "<!doctype html><img src=x>{}",
            '<!DOCTYPE html>\n<html>\n<body>\n<img src="x"/>\n9.50</body></html>',
        ),
        ("urlwatch", [{"css": "b, i"}], "<b>{}</b><i>x</i>", "<b>9.50</b>\n\n<i>x</i>\n"),
        (
            "urlwatch",
            ["format-json"],
            '{{"price": "{}", "name": "é"}}',
            '{{\n    "name": "\\u00e9",\n    "price": "9.50"\n}}',
        ),
    ],
)
@pytest.mark.parametrize(("price", "status"), [("9.50", "unchanged"), ("95.0", "changed")])
def test_another_layout_is_no_change_but_a_real_one_is(wf, site, peer, filters, body, theirs, price, status):
    url = site.put("/a.html", body.format(price, "ship"))
    wf.jobs({"url": url, "filter": filters})
    write_history(peer, [(url, theirs.format(site.origin), 0)])
    wf("--import-history", "peer.db")
    assert wf.statuses() + wf.statuses() == [status, "unchanged"]


@pytest.mark.parametrize("peer", ["webchanges", "urlwatch"])
def test_the_same_etag_vouches_for_a_text_that_cannot_be_compared(wf, site, peer):
    urls = [site.put(f"/{number}.html", "<p>text", etag=f'"{tag}"') for number, tag in enumerate("aba")]
    jobs = [{"url": url, "filter": ["html2text", "sha1sum"]} for url in urls]
    wf.jobs(*jobs[:2], jobs[2] | {"no_conditional_request": True})
    write_history(peer, [(url, "f" * 40, 0) for url in urls], etag='"a"')
    wf("--import-history", "peer.db")
    assert wf.statuses() + wf.statuses() == ["unchanged", "changed", "changed"] + ["unchanged"] * 3


def test_a_link_that_changed_in_between_is_reported(wf, site):
    url = site.put("/a.html", "<a href=/v2>Download</a>")
    wf.jobs({"url": url, "filter": ["html2text"]})
    write_history("webchanges", [(url, f"[Download]({site.origin}/v1)", 0)])
    wf("--import-history", "peer.db")
    assert wf.statuses() == ["changed"]


def test_a_peers_config_loads_with_its_disabled_sections(wf):
    unused = {
        name: {"enabled": False, "anything": "${UNSET}"}
        for name in ("xmpp", "github_issue", "browser", "telegram", "shell")
    }
    email = {
        "enabled": True,
        "from": "a@a.test",
        "to": "b@a.test",
        "reply_to": "",
        "smtp": {"user": "", "insecure_password": "", "utf_8": True},
    }
    wf.config(
        display={"empty-diff": True}, footnote=None, version_check={"enabled": True}, database={"engine": "sqlite3", "max_snapshots": 4},
        job_defaults={"_note": "remark", "all": {"_note": "remark"}, "shell": {}}, differ_defaults={"_note": "remark", "ai_google": {}},
        report={**unused, "email": email, "tz": None, "stdout": {"color": True}, "text": {"line_length": 75}, "html": {"diff": "table"}},
    )  # fmt: skip
    wf.jobs(
        {"kind": "url", "url": "http://a.test/"},
        {"kind": "shell", "command": "date"},
        {"kind": "browser", "navigate": "http://a.test/"},
    )
    assert wf("--test").out == "3 jobs and 1 channel: no mistakes found.\n"


OPML = """<?xml version="1.0" encoding="{}"?>
<opml><body><outline text="Café"><outline text="Inner">
<outline text="no" xmlUrl="http://a.test/?a=1&b=${{HOME}}"/></outline></outline>
<outline title="B: b" XMLURL=" feed://b.test/ " category="/x"/><outline text="Twin" xmlUrl="http://b.test/"/>
<outline text="no feed"/></body></opml>"""


@pytest.mark.parametrize("encoding", ["utf-8", "iso-8859-1", "utf-16"])
def test_opml_in_and_out(wf, encoding):
    Path("in.opml").write_bytes(OPML.format(encoding).encode(encoding))
    assert [wf("--import-opml", "in.opml").out for _ in range(2)] == [
        "Added 2 feeds to jobs.yaml.\n",
        "Added 0 feeds to jobs.yaml; 2 there already.\n",
    ]
    wf("--export-opml", "out.opml"), wf("--import-opml", "out.opml", "--jobs", "again.yaml")
    for path in ("jobs.yaml", "again.yaml"):
        assert [(job.name, job.url, job.tags, job.comparison.filters[0].name) for job in webfresh.load(path).jobs] == [
            ("no", "http://a.test/?a=1&b=$%7BHOME}", ("Café", "Inner"), "feed"), ("B: b", "http://b.test/", ("x",), "feed"),
        ]  # fmt: skip


def test_headers_pasted_from_a_browser_are_accepted_and_the_true_length_is_sent(wf, site):
    wf.jobs({"url": site.put("/a", "a"), "data": "a=1", "headers": {"content-length": "99", "If-None-Match": '"x"'}})
    assert wf.statuses() == ["new"]
    assert (site.requests[0].headers["Content-Length"], site.requests[0].headers["If-None-Match"]) == ("3", None)


def test_a_format_may_say_enabled(wf):
    wf.config(report={name: {"enabled": False} for name in ("text", "markdown", "html")})
    wf.jobs("http://a.test/")
    assert wf("--test").status == 0


def test_webchanges_text_files_are_imported(wf, site):
    url = site.put("/a", "new")
    Path("snapshots").mkdir()
    Path("snapshots", hashlib.sha1(url.encode()).hexdigest()).write_text("old")
    wf.jobs(url)
    wf("--import-history", "snapshots")
    assert changes(wf.one()) == ["-old", "+new"]


def test_another_database_engine_says_how_to_go_on(wf):
    wf.jobs("http://a.test/")
    assert "or go on without" in wf("--import-history", "redis://127.0.0.1:9").err
    wf.config(database={"engine": "redis"})
    assert "--import-history" in wf("--test").err
