from conftest import filtered


def test_a_title_that_was_selected_is_text():
    assert filtered("<title>a</title><h1>b</h1>", {"css": "title, h1"}, "html2text") == "a\n# b"


def test_markdown_has_webchanges_shape(wf, site):
    url = site.put(
        "/d/a.html",
        "<title>T</title><script>x</script><nav><a href='n'>Nav</a></nav><h2>Head_1</h2><p>One <b>b</b> <em>it </em>2*3"
        " <a href='#top'>up</a><img src=x alt=pic></p><ul><li>a<ul><li>n</ul></ul><table><tr><th>h<th>i<tr><td>1<td>22</table>"
        f"<pre>code</pre><hr><div hidden>hidden <mark>m</mark> <svg><text>5</text></svg></div><p>{'long ' * 40}</p>",
    )
    wf.jobs(
        {"url": url, "filters": ["html2text"]}, {"url": url, "filters": ["absolute_links", {"xpath": "//nav//@href"}]}
    )
    assert wf("--test", 1).out.splitlines() == [
        f"[Nav]({site.origin}/d/n)", "## Head_1", "One **b** _it_ 2*3 up", "  * a", "    * n", "h| i", "---|---", "1| 22",
        "    code", "* * *", "hidden m 5", ("long " * 40).strip(),
    ]  # fmt: skip
    assert wf("--test", 2).out == f"{site.origin}/d/n\n"


def test_a_library_upgrade_is_no_change(wf, site, monkeypatch):
    import html_to_markdown

    from webfresh.pipeline.filters import html_text

    wf.jobs({"url": site.put("/a.html", "<p>text</p><!-- 1 -->"), "filters": ["html2text"]})
    wf()
    monkeypatch.setattr(html_to_markdown, "__version__", "99")
    monkeypatch.setattr(html_text, "_reshape", lambda markdown, *_: [markdown.upper()])
    site.put("/a.html", "<p>text</p><!-- 2 -->")
    assert wf.statuses() == ["unchanged"]
