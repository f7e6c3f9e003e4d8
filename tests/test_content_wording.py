import pytest

SAME = {
    "a heading": ("<h1>Fares</h1><p>Pay first.", "<p><b>Fares</b><p>Pay first."),
    "a line break": ("<p>Pay first. Then board.", "<p>Pay first.<br>Then board."),
    "bullets": ("<p>Bikes<p>Dogs", "<ul><li>Bikes<li>Dogs</ul>"),
    "quotes": ('<p>The crew\'s "yes"', "<p>The crew’s “yes”"),
    "a link's scheme": ("<a href=http://www.b.test/a>Map</a>", "<a href=https://b.test/a>Map</a>"),
    "a new year": ("<p>Our maps are © Ferries 2019-2026.", "<p>Our maps are © Ferries 2019-2027."),
}
DIFFERENT = {
    "a space": ("<p>Seats: 1 0", "<p>Seats: 10"),
    "a cell": ("<table><tr><td>A<td>1<td></table>", "<table><tr><td>A<td><td>1</table>"),
    "a number in a list": ("<ol><li>Pay</ol>", "<ol start=2><li>Pay</ol>"),
    "a price that is struck out": ("<p>Now 9", "<p>Now <s>9</s>"),
    "a link's host": ("<a href=https://b.test/a>Map</a>", "<a href=https://c.test/a>Map</a>"),
    "a year after a copyright": ("<p>Maps © 2019. Valid in 2026.", "<p>Maps © 2019. Valid in 2027."),
}


@pytest.mark.parametrize("pages", [*SAME.values(), *DIFFERENT.values()], ids=[*SAME, *DIFFERENT])
def test_only_the_wording_of_content_counts(wf, site, pages):
    wf.jobs({"url": site.put("/p.html", pages[0]), "filters": ["content"]})
    wf.results()
    site.put("/p.html", pages[1])
    assert wf.results()[0].status == ("unchanged" if pages in SAME.values() else "changed")
