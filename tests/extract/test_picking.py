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
        ("<h2>1. Fees</h2><p>a</p><h2>2. Refunds</h2><p>TEXT</p>", 'h2:contains("Refunds") + p:last-of-type'),
        ("<table><tr><td>Tea<td>2<tr><td>Milk<td>TEXT</table>", 'td:contains("Milk") + td'),
        (f"<p>a</p><p>{PROSE}</p><p>TEXT</p>", 'p:contains("Orders that reach us before noon") + p:last-of-type'),
        ("<p>a</p><div><div><h2>Fees</h2></div><p>TEXT</p></div>", 'div:has(> h2:contains("Fees")) + p:last-of-type'),
        ("<main><p>a</p><p>TEXT</p></main>", "main > p:nth-of-type(2):last-of-type"),
        ('<script>"TEXT"</script><nav><p>TEXT</p></nav><p class="note">TEXT</p>', "p.note"),
        (f'<div>{PROSE * 3}<span class="price">TEXT</span></div>', "span.price"),
    ],
)
def test_a_selector_survives_its_text_changing(page, expected):
    assert selector_containing(page, "text") == expected
    assert "OTHER" in css(page.replace("TEXT", "OTHER"), expected)


@pytest.mark.parametrize(
    ("page", "new"),
    [
        ("<main><p>Welcome.</p>NEW<p>Pool: TEXT</p><p>Sauna: shut</p></main>", "<p>Gym: shut</p>"),
        ("<h2>Hours</h2>NEW<p>Pool: TEXT</p><h2>Fees</h2><p>Free</p>", "<p>Gym: shut</p>"),
        ("<table><tr><th>Tea<td>2NEW<tr><th>Milk<td>TEXT</table>", "<tr><th>Jam<td>shut"),
        ("<ul><li>a</li>NEW<li><i>Pool</i><div>TEXT</div></li></ul>", "<li><i>Gym</i><div>shut</div></li>"),
    ],
)
def test_a_selector_follows_its_element_past_an_insertion(page, new):
    selector = selector_containing(page.replace("NEW", ""), "text")
    found = css(page.replace("NEW", new).replace("TEXT", "OTHER"), selector)
    assert ("OTHER" in found, "shut" in found) == (True, False)


def test_an_element_whose_words_change_is_found_by_its_place():
    page = "<main><p>Welcome.</p><p>Pool: open</p><p>Sauna: shut</p></main>"
    assert css(page.replace("Pool: open", "Drained"), selector_containing(page, "pool")) == "<p>Drained</p>"


def test_no_insertion_moves_a_selector_to_a_neighbour():
    rng = random.Random(1)
    for _ in range(300):
        texts = ["In stock", "12", "Fees", f"{PROSE} {rng.random()}", "Pool: 3", "Gym: 4"]
        tags = rng.choices(["p", "p", "h2", "div"], k=rng.randint(2, 7))
        blocks = [f"<{tag}>{rng.choice(texts)}</{tag}>" for tag in tags]
        at = rng.randrange(len(blocks))
        dom = Dom("".join(blocks))
        selector = selector_for(dom, dom.select("body > *")[at])
        blocks.insert(rng.randint(0, at), f"<{tags[at]}>Something new</{tags[at]}>")
        dom = Dom("".join(blocks))
        found = [each.mem_id for each in dom.select(selector)]
        assert not found or dom.select("body > *")[at + 1].mem_id in found, (blocks, selector)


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
