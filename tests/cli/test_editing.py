import codecs
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import webfresh
from webfresh.config import editing
from webfresh.config.nodes import Source

SHAPES = {
    "documents": "# head\nurl: http://a.test/ # a\n---\n# above\nname: B é😀  # b\nurl: http://b.test/\n---\nurl: http://c.test/ # c\n",
    "list": "# head\n- url: http://a.test/ # a\n\n# above\n- name: B é😀  # b\n  url: http://b.test/\n- url: http://c.test/ # c",
    "dash alone": "  - url: http://a.test/ # a\n  -\n    url: http://b.test/\n    note: |\n      two\n      lines\n\n  - url: http://c.test/ # c\n",
    "flow": "[{url: 'http://a.test/', name: é😀}, {url: 'http://b.test/'}, 'http://c.test/'] # c\n",
    "flow lines": "[\n 'http://a.test/', # a\n 'http://b.test/',\n 'http://c.test/' # c\n]\n",
    "flow items": "- {url: 'http://a.test/'} # a\n- {url: 'http://b.test/',\n   name: B} # b\n- {url: 'http://c.test/'} # c\n",
    "bare list": "- http://a.test/ # a\n- http://b.test/ # b\n- http://c.test/ # c\n",
    "bare lines": "# head\nhttp://a.test/\nhttp://b.test/\nhttp://c.test/\n",
    "after markers": "--- http://a.test/\n--- http://b.test/ # b\n--- {url: 'http://c.test/'}\n...\n",
    "merges": "- {url: 'http://a.test/', _x: &x {every: 1h}}\n- <<: *x\n  URI: http://b.test/\n- <<: *x\n  url: http://c.test/\n",
}
SAVED = [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]


def write(text, encoding="utf-8", newline="\n"):
    Path("jobs.yaml").write_bytes(text.replace("\n", newline).encode(encoding))


def hosts():
    return [(job.url[7], job.enabled) for job in webfresh.load().jobs]


@pytest.mark.parametrize(("encoding", "newline"), SAVED)
@pytest.mark.parametrize("shape", SHAPES)
def test_any_job_of_any_shape_is_disabled_and_deleted(shape, encoding, newline):
    for at, letter in enumerate("abc"):
        write(SHAPES[shape], encoding, newline)
        listed = webfresh.load()
        webfresh.Editor().change(listed, [listed.jobs[at]], {"enabled": False})
        assert hosts() == [(each, each != letter) for each in "abc"]
        text = Path("jobs.yaml").read_bytes().decode(encoding)
        assert Path("jobs.yaml").read_bytes() == text.encode(encoding) and text.count("\n") == text.count(newline)
        assert text.count("#") == SHAPES[shape].count("#")
        others = [line for line in SHAPES[shape].splitlines() if ".test" in line and f"{letter}.test" not in line]
        assert set(others) <= set(text.splitlines())
        if (shape, at) != ("merges", 0):
            write(SHAPES[shape], encoding, newline)
            webfresh.Editor().delete(listed, [listed.jobs[at]])
            assert hosts() == [(each, True) for each in "abc" if each != letter]
            assert set(others) <= set(Path("jobs.yaml").read_bytes().decode(encoding).splitlines())


@pytest.mark.parametrize("shape", SHAPES)
def test_all_jobs_at_once(wf, shape):
    write(SHAPES[shape])
    assert (wf("--disable", 1, 2, 3).status, hosts()) == (0, [(each, False) for each in "abc"])
    assert (wf("--enable", 1, 3).status, hosts()) == (0, [("a", True), ("b", False), ("c", True)])
    write(SHAPES[shape])
    assert (wf("--delete", 1, 2, 3, "--yes").status, hosts()) == (0, [])


def test_an_edit_keeps_the_comments_in_what_it_replaces():
    write(
        "url: http://a.test/\ntags: [a] # one\nfilters: # two\n  # three\n  - css: '#x' # four\nignore_text:\n  - a # five\nevery: 1h # six\n"
    )
    listed = webfresh.load()
    keys = {"tags": ["a", "b"], "filters": ["content"], "ignore_text": ["a", "b"], "every": None}
    webfresh.Editor().change(listed, listed.jobs, keys)
    assert Path("jobs.yaml").read_text() == (
        "url: http://a.test/\ntags: [a, b] # one\n# two\n# three\n# four\nfilters:\n  - content\n"
        "ignore_text:\n  - a # five\n  - b\n# six\n"
    )


VALUES = st.recursive(
    st.text(st.characters(codec="utf-8"), max_size=8)
    | st.sampled_from(["- a", "a: b", "#", "*x", "null", "\n---\n"])
    | st.integers(0, 9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=4,
)


@settings(max_examples=100)
@given(
    st.sampled_from(sorted(SHAPES)),
    st.lists(st.tuples(st.integers(0, 2), st.sampled_from(["name", "note", "x"]), st.none() | VALUES), max_size=4),
)
def test_any_value_can_be_set(shape, edits):
    source = Source("jobs.yaml", "/jobs.yaml", codecs.BOM_UTF8 + SHAPES[shape].encode())
    for at, key, value in edits:
        source = editing.edited(source, {editing.written_jobs(source)[at].place: {key: value}})
        assert editing.written_jobs(source)[at].keys.get(key) == editing.as_read({key: value})[key]
    assert source.data.count(b"# ") >= SHAPES[shape].count("# ")


@given(
    st.sampled_from(["", "# head\n", "---\n", "%YAML 1.1\n---\n"]),
    st.lists(st.tuples(st.sampled_from(["url: @\n", "@\n", "- @\n", "@\n@\n", "{url: '@'}\n"]), st.sampled_from(["", "...\n", "\n# x\n", "# x\n...\n"]), st.booleans()), min_size=1, max_size=3),
    st.sets(st.integers(0, 5)),
    st.sampled_from([None, {"name": "x"}]),
)  # fmt: skip
def test_any_documents_can_be_edited_together(head, documents, chosen, changes):
    text = head
    for at, (body, end, is_inline) in enumerate(documents):
        text += (
            ("" if not at else "--- " if is_inline and body[0] in "@{" else "---\n")
            + body.replace("@", "http://a.test/")
            + end
        )
    source = Source("jobs.yaml", "/jobs.yaml", text.encode())
    edits = {job.place: changes for at, job in enumerate(editing.written_jobs(source)) if at in chosen}
    result = editing.edited(source, edits)
    assert len(editing.written_jobs(result)) == text.count("a.test") - len(edits) * (changes is None)
    assert result.data.count(b"#") == text.count("#")


def test_an_included_job_is_edited_where_it_stands(wf):
    write(before := "- http://a.test/\n- !include more.yaml\n- http://c.test/\n")
    Path("more.yaml").write_text("url: http://b.test/\n")
    assert wf("--disable", 2).status == 0
    assert (Path("jobs.yaml").read_text(), hosts()) == (before, [("a", True), ("b", False), ("c", True)])
    assert (wf("--delete", 3, "-y").status, hosts()) == (0, [("a", True), ("b", False)])


@pytest.mark.parametrize("action", [("--disable", 1), ("--delete", 1, "-y"), ("--disable", 3)])
def test_what_would_change_other_jobs_is_refused(wf, action):
    write(before := "- &a\n  url: http://a.test/\n- <<: *a\n  url: http://b.test/\n- *a\n")
    done = wf(*action)
    assert (done.status, "by hand" in done.err, Path("jobs.yaml").read_text()) == (2, True, before)


def test_a_conflict_is_not_overwritten():
    write("- http://a.test/\n- http://b.test/\n")
    listed, editor = webfresh.load(), webfresh.Editor()
    drafts = editor.draft(listed, listed.jobs[:1], {"name": "A"})
    write(by_hand := "- http://b.test/\n- http://a.test/\n")
    for attempt in (lambda: editor.save(listed, drafts), lambda: editor.delete(listed, listed.jobs[:1])):
        with pytest.raises(webfresh.ConfigError, match="changed meanwhile"):
            attempt()
    assert Path("jobs.yaml").read_text() == by_hand


def test_delete_asks(wf, site, monkeypatch):
    wf.jobs(site.put("/a", "one"), site.put("/b", "two"))
    wf()
    monkeypatch.setattr("builtins.input", lambda _: "n")
    assert (wf("--delete", 1).status, len(webfresh.load().jobs)) == (1, 2)
    assert "30 days" in wf("--delete", 1, "-y").out
    assert [job.location for job in webfresh.load().jobs] == [site.origin + "/b"]


def added():
    return list(yaml.safe_load_all(Path("jobs.yaml").read_text()))[-1]


def test_add_stores_its_one_fetch_as_the_baseline(wf, site):
    wf("--add", site.put("/a.html", "<p>Open on Monday"))
    assert len(site.requests) == 1
    site.put("/a.html", "<p>Open on Friday")
    assert wf.statuses() == ["changed"]


PRODUCT = """<h1>Kettle</h1><p>39.50 EUR</p><button>Add to cart</button><script type="application/ld+json">
{"@type": "Product", "name": "Kettle", "offers": {"@type": "Offer", "price": "39.50", "priceCurrency": "EUR"}}</script>"""
LIST = "<h1>Vacancies</h1><main><ul>{}</ul></main>".format(
    "".join(
        f"<li><h2><a href=/job/{n}>A vacancy for engineer number {n}</a></h2><p>In the harbour office, full time.</p></li>"
        for n in range(12)
    )
)
WITH_FEED = "<link rel=alternate type=application/rss+xml href=/feed><p>News"


@pytest.mark.parametrize(
    ("page", "offer"), [(PRODUCT, "price"), (LIST, "items"), (WITH_FEED, "feed")], ids=["price", "items", "feed"]
)
def test_an_offer_is_mentioned_or_taken(wf, site, page, offer):
    site.put("/feed", "<rss version='2.0'><channel><item><title>One</title></item></channel></rss>")
    assert "often quieter" in wf("--add", site.put("/a.html", page)).out and added()["filters"] == ["content"]
    assert wf("--add", site.put("/b.html", page), "--yes").status == 0 and added()["filters"] == [offer]
    assert wf.statuses() == ["unchanged", "unchanged"]


def test_add_containing(wf, site):
    url = site.put("/a.html", "<p id=hours>Open on Monday</p><p>17 visitors</p>")
    assert wf("--add", url, "--containing", "Friday").status == 1 and not Path("jobs.yaml").exists()
    wf("--add", url, "--containing", "monday")
    assert added()["filters"] == [{"css": "#hours"}, "content"]
    assert "Nothing added" in wf("--add", url, "--containing", "open").out
    assert "Added" in wf("--add", url, "--containing", "visitors").out


def test_urls_that_differ_in_a_secret_are_two_jobs(wf, site):
    url = site.put("/a", "one")
    outs = [wf("--add", f"{url}?token={token}").out for token in ("aaaaaa111", "bbbbbb222")]
    assert (len(webfresh.load().jobs), "aaaaaa111" in outs[0], wf.statuses()) == (2, False, ["unchanged"] * 2)


def test_add_renders_a_page_that_needs_it(wf, site, browser):
    wf("--add", site.put("/a.html", "<div id=root></div><script>root.textContent = 'Open'</script>"))
    with webfresh.History(webfresh.load()) as history:
        assert (added()["use_browser"], history.versions(1)[0].text.strip()) == (True, "Open")


def test_ignore_change(wf, site):
    def serve(visitors, day="Monday"):
        return site.put("/a", f"The shop is open on {day}, from nine to five.\n{visitors} people are looking\n")

    wf.jobs({"url": serve(1), "ignore_lines": ["^#"]})
    wf()
    assert "not changed yet" in wf("--ignore-change", 1, "-y").err
    for visitors in (2, 3):
        serve(visitors)
        wf()
    assert "1 other change" in wf("--ignore-change", 1, "-y").out
    serve(40)
    assert wf.statuses() == ["unchanged"]
    serve(41, "Friday")
    assert (wf.statuses(), added()["ignore_lines"][0]) == (["changed"], "^#")


def test_add_watches_the_page_if_its_feed_does_not_work(wf, site):
    url = site.put("/a.html", "<link rel=alternate type=application/rss+xml href=/gone><p>Open on Monday")
    assert ("/gone: HTTP 404" in wf("--add", url, "--yes").out, added()["url"]) == (True, url)
