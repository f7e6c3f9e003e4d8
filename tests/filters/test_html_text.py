import pytest

from tests.conftest import filtered
from webfresh import filters
from webfresh.errors import CheckError
from webfresh.filters import html_text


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
    wf.jobs({"url": site.put("/a.html", "<p>text</p><!-- 1 -->"), "filters": ["html2text"]})
    wf()
    monkeypatch.setattr(filters, "_version_of", lambda _: "99")
    monkeypatch.setattr(html_text, "_reshape", lambda markdown, *_: [markdown.upper()])
    site.put("/a.html", "<p>text</p><!-- 2 -->")
    assert wf.statuses() == ["unchanged"]


def test_an_attribute_in_a_sample_of_code_is_text():
    page = "<code>href=\"#top\"</code> or &lt;a href='#end'> <a class='[&>b]:x' href=\"#up\">up</a>"
    assert filtered(page, "html2text").replace("\\<", "<") == "`href=\"#top\"` or <a href='#end'> up"


def test_a_title_in_the_body_is_not_text():
    page = "<html><body><svg><title>Icon</title></svg><title>Terms</title><p>Text</body></html>"
    assert filtered(page, "html2text") == filtered(page.replace("<title>Terms</title>", ""), "html2text")


def test_a_script_in_a_comment_hides_nothing():
    assert filtered("<!-- <script> --><p>a<script>'<p>x'</SCRIPT><p>b<style>p{}</style>", "html2text") == "a\nb"


@pytest.mark.parametrize("name", ["html2text", "content"])
class TestBothReadings:
    def test_each_match_has_a_line(self, name):
        page = "<ul><li><a href='http://a.test/1'>one</a><li><a href='http://a.test/2'><span>t</span>\n<span>u</span></a></ul>"
        first, second = filtered(page, {"css": "li a"}, name).split("\n")
        assert (first, second) == ("[one](http://a.test/1)", "[t u](http://a.test/2)")

    def test_a_match_with_no_text_is_an_error(self, name):
        page = "<html><head><meta name=version content=1.1></head><body>App</body></html>"
        with pytest.raises(CheckError, match="the match has no text"):
            filtered(page, {"css": "meta"}, name)
        assert filtered(page, {"css": "meta"}, name, allow_empty=True) == ""

    @pytest.mark.parametrize("key", [0, 0x5A, 0xFF])
    def test_an_obfuscated_address_is_decoded(self, name, key):
        code = bytes([key, *(byte ^ key for byte in b"zoe@a.test")]).hex()
        page = (
            f'<p><a href="/cdn-cgi/l/email-protection" class="__cf_email__" data-cfemail="{code}">[email&#160;protected]</a>'
            f'<p><a href="/cdn-cgi/l/email-protection#{code}">Ask <span data-cfemail="{code}">[email protected]</span></a>'
        )
        assert filtered(page, name) == "zoe@a.test\n[Ask zoe@a.test](mailto:zoe@a.test)"


@pytest.mark.parametrize("filters", [["html2text"], [{"css": "main"}, "html2text"]])
def test_a_page_that_is_wrapped_anew_is_the_same(filters):
    page = "<main><h1>Pool hours</h1> <p>Open from <b>seven</b> to <a href=/a>nine at night</a>.<br> Free <ul> <li>No<br> dogs</ul></main>"
    texts = {filtered(page.replace(" ", space), *filters) for space in (" ", "\n", "\r\n\t  ", "\n\n")}
    assert len(texts) == 1


def test_preformatted_lines_and_matched_texts_stay_lines():
    assert filtered("<p>a\nb</p><PRE class=x>c\nd</PRE>", "html2text").split("\n") == ["a b", "    c", "    d"]
    assert filtered("<p>a</p><p>b</p>", {"xpath": "//p/text()"}, "html2text") == "a\nb"
