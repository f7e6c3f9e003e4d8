import pytest

from tests.extract.test_content import PROSE, aside, links, read

DATED = "<meta property=article:published_time content=2026-05-01>"
HEADLINE = "What the board decided on pier 77"
CARDS = "".join(
    f"<div><img src=i.png><h3><a href=/{number}>{HEADLINE}</a></h3><p>In short.</div>" for number in range(3)
)


def article(block, head=DATED, text=PROSE * 3):
    return f"{head}<main><h1>A new pier</h1><div>{text}</div><div>{block}</div></main>"


@pytest.mark.parametrize(
    "block",
    [CARDS, f"<h2>Latest posts</h2><ul>{links(3, HEADLINE)}</ul>", CARDS.replace("href=/", "href=https://www.a.test/")],
)
def test_teasers_around_an_article_are_set_aside(block):
    result = read(article(block))
    assert ("77" in result.text, "77" in aside(result)) == (False, True)


@pytest.mark.parametrize(
    "head",
    [
        '<script type=application/ld+json>{"@type": "NewsArticle"}</script>',
        "<meta property=og:type content=article><a rel=author>Ann</a>",
        "<body class=single-post>",
    ],
)
def test_an_article_is_known_by_its_markup(head):
    assert "77" not in read(article(CARDS, head)).text


OWN = {
    "on a page that is no article": article(CARDS, "<meta property=og:type content=article>"),
    "after a short introduction": article(CARDS, text=PROSE),
    "among the text": article("", text=PROSE * 2 + CARDS + PROSE),
    "with a long text each": article(CARDS.replace("<p>In short.", PROSE)),
    "with prices": article(CARDS.replace("In short.", "€9")),
    "sources elsewhere": article(CARDS.replace("href=/", "href=https://b.test/")),
    "a plain list": article(f"<h2>Submissions</h2><ul>{links(3, HEADLINE)}</ul>"),
    "files": article(CARDS.replace("href=/", "href=/a.pdf?")),
}


@pytest.mark.parametrize("page", OWN.values(), ids=list(OWN))
def test_links_that_may_be_the_subject_are_kept(page):
    assert "77" in read(page).text


@pytest.mark.parametrize("name", ["related-products", "toc", "recirc-list"])
def test_a_list_is_the_subject_where_there_is_no_other(name):
    assert "77" in read(f"<p>Welcome</p><div class={name}><ul>{links(4, 'Part 77')}</ul></div>").text


@pytest.mark.parametrize(("place", "is_kept"), [("widget_calendar", False), ("booking", True)])
def test_a_calendar_counts_unless_it_is_the_sites(place, is_kept):
    days = "".join(f"<td>{day}" for day in range(1, 31))
    month = f"<div class=calendar><table><tr>{days}<td><a href=/77>31</a></table></div>"
    assert ("77" in read(f"<div><h1>Ferries</h1>{PROSE}</div><div class={place}>{month}</div>").text) == is_kept
