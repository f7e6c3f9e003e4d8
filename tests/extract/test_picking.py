import random

import pytest

from webfresh.errors import NothingMatched
from webfresh.extract.dom import Dom
from webfresh.extract.picking import selector_containing, selector_for
from webfresh.filters.select import css

PROSE = "Orders that reach us before noon on a working day leave the warehouse on that same day, by post."


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ('<p>a</p><p id="status" class="note">TEXT</p>', "#status"),
        ('<p>a</p><p id="ember1234" class="css-1x2y3z mt-4 in-stock is-active note">TEXT</p>', "p.note"),
        ('<p>a</p><p class="sc-bdVaJa kXyZab" data-testid="stock">TEXT</p>', 'p[data-testid="stock"]'),
        ('<p>a</p><p class="Price_amount__x7Yz2">TEXT</p>', 'p[class*="Price_amount__"]'),
        ('<p>a</p><div id="offer"><div><p>Now <b>TEXT</b></p></div></div>', "#offer p"),
        ("<h2>1. Fees</h2><p>a</p><h2>2. Refunds</h2><p>TEXT</p>", 'h2:contains("Refunds") + p'),
        ("<table><tr><td>Tea<td>2<tr><td>Milk<td>TEXT</table>", 'td:contains("Milk") + td'),
        (f"<p>a</p><p>{PROSE}</p><p>TEXT</p>", 'p:contains("Orders that reach us before noon") + p'),
        ("<p>a</p><div><div><h2>Fees</h2></div><p>TEXT</p></div>", 'div:has(> h2:contains("Fees")) + p'),
        ("<main><p>a</p><p>TEXT</p></main>", "main > p:nth-of-type(2)"),
        ('<script>"TEXT"</script><nav><p>TEXT</p></nav><p class="note">TEXT</p>', "p.note"),
        (f'<div>{PROSE * 3}<span class="price">TEXT</span></div>', "span.price"),
    ],
)
def test_a_selector_survives_its_text_changing(page, expected):
    assert selector_containing(page, "text") == expected
    assert "OTHER" in css(page.replace("TEXT", "OTHER"), expected)


def test_the_text_may_span_tags_and_be_spaced_otherwise():
    assert selector_containing("<p>a</p><p id=price>Only\n<b>5</b>&nbsp;€</p>", "only 5 €") == "#price"


@pytest.mark.parametrize("text", ["missing", " "])
def test_text_that_the_page_does_not_show(text):
    with pytest.raises(NothingMatched, match="does not show"):
        selector_containing("<p>a</p><script>missing</script>", text)


def test_every_element_gets_a_selector_of_its_own():
    rng = random.Random(1)

    def markup(depth):
        tag = rng.choice(["div", "h2", "p", "b", "o:p", "svg", "dt", "main", "template"])
        attribute = rng.choice(["", "", "id=twice", "class='note a:b'", "class=Note", "id=1", "name='a\"b'"])
        inside = "".join(markup(depth - 1) for _ in range(rng.randint(1, 3))) if depth else ""
        return f"<{tag} {attribute}>{rng.choice(['', 'Fees', 'Tom&amp;Co', PROSE])}{inside}</{tag}>"

    for _ in range(30):
        dom = Dom(markup(3))
        for element in dom.select("*"):
            assert [each.mem_id for each in dom.select(selector_for(dom, element))] == [element.mem_id]
