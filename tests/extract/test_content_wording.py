import pytest

SAME = {
    "a heading": ("<h1>Fares</h1><p>Pay first.", "<p><b>Fares</b><p>Pay first."),
    "a line break": ("<p>Pay first. Then board.", "<p>Pay first.<br>Then board."),
    "bullets": ("<p>Bikes<p>Dogs", "<ul><li>Bikes<li>Dogs</ul>"),
    "quotes": ('<p>The crew\'s "yes"', "<p>The crew’s “yes”"),
    "a last slash": ("<a href=/a?b=1>a</a> <a href=//b.test>b</a>", "<a href=/a/?b=1>a</a> <a href=//b.test/>b</a>"),
    "the case of a Windows path": ("<a href=/News/A.aspx?q=B+c>a</a>", "<a href=/news/a.aspx?q=B%20c>a</a>"),
    "a link's scheme": ("<a href=http://www.b.test/a>Map</a>", "<a href=https://b.test/a>Map</a>"),
    "a space before a comma": ("<p>Ask <b>Ann</b> , or call.", "<p>Ask Ann, or call."),
    "an address that becomes a link": ("<p>See www.b.test", "<p>See <a href=https://b.test/>www.b.test</a>"),
    "a hint for screen readers": ("<a href=/a>Map</a>", "<a href=/a>Map<i> (opens in a new tab)</i></a>"),
    "a link's locale": ("<a href=/en-GB/help>Map</a>", "<a href=/help>Map</a>"),
    "a click's id": tuple(f"<a href=/redirect/v1.{n * 8}-aaaa-bbbb-cccc-{n * 12}/map>Map</a>" for n in "12"),
    "a file's signature": tuple(f"<a href='/a.pdf?Expires=176722560{n}&Signature=x{n}'>Map</a>" for n in "12"),
    "the style of a date": ("<p>From March 3rd, 2026 on", "<p>From 3 Mar 2026 on"),
    "a table's header": ("<table><tr><th>A<tr><td>1</table>", "<table><tr><td>A<tr><td>1</table>"),
    "a time that has become a date": ("<p>Ann · 23 hours ago · News", "<p>Ann · 5 May 2026, 18:24 · News"),
    "a new year": ("<p>Our maps are © Ferries 2019-2026.", "<p>Our maps are © Ferries 2019-2027."),
}
DIFFERENT = {
    "a space": ("<p>Seats: 1 0", "<p>Seats: 10"),
    "a cell": ("<table><tr><td>A<td>1<td></table>", "<table><tr><td>A<td><td>1</table>"),
    "a number in a list": ("<ol><li>Pay</ol>", "<ol start=2><li>Pay</ol>"),
    "a price that is struck out": ("<p>Now 9", "<p>Now <s>9</s>"),
    "a link's host": ("<a href=https://b.test/a>Map</a>", "<a href=https://c.test/a>Map</a>"),
    "a link's page": ("<a href=/en/help>Map</a>", "<a href=/en/fees>Map</a>"),
    "a file's id": tuple(f"<a href=/files/{n * 8}-aaaa-bbbb-cccc-{n * 12}/map>Map</a>" for n in "12"),
    "a file's hash": tuple(f"<a href='/a.pdf?la=en&rev=1&hash={n * 32}'>Map</a>" for n in "12"),
    "a signed file's version": tuple(f"<a href='/a.pdf?Expires=1767225600&versionId={n}'>Map</a>" for n in "12"),
    "words after a signed file": tuple(f"<a href='/a.pdf?Expires=1767225600'>A</a>{n}<a href=/b>B</a>" for n in "甲乙"),
    "a day": ("<p>From March 3, 2026 on", "<p>From 4 March 2026 on"),
    "a time that has become a word": ("<p>Ann · 23 hours ago", "<p>Ann · Withdrawn"),
    "a time that has become a sentence": ("<p>Ann · 23 hours ago", "<p>Ann · Filled on 2 May 2026"),
    "dots that have become a date": ("<p>Opens: …", "<p>Opens: 5 May 2026"),
    "a year after a copyright": ("<p>Maps © 2019. Valid in 2026.", "<p>Maps © 2019. Valid in 2027."),
}


@pytest.mark.parametrize("pages", [*SAME.values(), *DIFFERENT.values()], ids=[*SAME, *DIFFERENT])
def test_only_the_wording_of_content_counts(wf, site, pages):
    wf.jobs({"url": site.put("/p.html", pages[0]), "filters": ["content"]})
    wf.results()
    site.put("/p.html", pages[1])
    assert wf.results()[0].status == ("unchanged" if pages in SAME.values() else "changed")


def test_a_date_that_was_a_relative_time_is_watched_from_then_on(wf, site):
    wf.jobs({"url": site.put("/p.html", "<p>Updated 2 days ago"), "filters": ["content"]})
    wf.results()
    pages = ["<p>Updated 1 May 2026", "<p>Updated <b>1 May 2026</b>", "<p>Updated 9 May 2026"]
    statuses = [site.put("/p.html", page) and wf.results()[0].status for page in pages]
    assert statuses == ["unchanged", "unchanged", "changed"]
