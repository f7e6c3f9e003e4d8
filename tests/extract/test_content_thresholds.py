"""Each threshold of `content`, with a page on either side of it."""

import pytest

from tests.extract.test_content import INTRO, PROSE, links, read
from webfresh.extract.page import Page, names_of

MAIN = f"<main>{INTRO}</main>"
TERMS = f"<h1>Terms</h1><div class=text>{PROSE * 9}</div>"
DATED = "<meta property=article:published_time content=2026-05-01><h1>A new pier</h1>"
RELATED = f"<div class=related>{links(2, 'Pier 77')}</div>"
ACCEPT = "<button>OK</button>"
LEGAL = "We may sell it, and you agree. We collect your data. " * 2


def text(length, start=""):
    return start.ljust(length, "x")


def paragraphs(*lengths, tag="p"):
    return "".join(f"<{tag}>{text(length)}</{tag}>" for length in lengths)


def linked(share, count=5):
    """100 characters, of which so many are in links."""
    return f"<a href=/a>{text(share - count + 1, '77')}</a>" + "<a href=/b>x</a>" * (count - 1) + text(100 - share)


def stories(mark="77", depth=0):
    cards = (f"<a href=/{number}><img src=i.png>{text(30, mark)}</a>" for number in range(2))
    return "<section>" + "".join("<div>" * depth + card + "</div>" * depth for card in cards) + "</section>"


def in_sidebar(item):
    return f"{MAIN}<aside><div>{f'<div>{item}</div>' * 2}</div></aside>"


def place(page):
    """The rule that sets the page's 77 aside."""
    result = read(page)
    if "77" in result.text:
        return "subject"
    return next((part.rule for part in result.parts if "77" in part.text), "nowhere")


# The page for a number, the last number before the threshold, and where the 77 goes before and after it.
PLACES = {
    "a request for JavaScript": (lambda n: f"{INTRO}<noscript>{text(n, 'JavaScript77')}</noscript>", 499, "nowhere", "subject"),
    "paragraphs of a subject with no title": (lambda n: PROSE * n + RELATED, 2, "subject", "teasers"),
    "a paragraph": (lambda n: paragraphs(n, n, n) + RELATED, 149, "subject", "teasers"),
    "titles that are tried": (lambda n: "<h1><a href=/>Site</a></h1>" * n + INTRO + RELATED, 9, "teasers", "subject"),
    "the site's menu": (lambda n: f"<header><h1>S77</h1>{links(n)}</header>{INTRO}", 9, "subject", "header"),
    "a menu with a title": (lambda n: f"<nav><h1>S77</h1>{links(n)}</nav>{PROSE}", 19, "subject", "navigation"),
    "a dialog with a title": (lambda n: f"<div role=dialog><h1>{text(n, '77')}</h1></div>{PROSE}", 599, "banner", "subject"),
    "a label": (lambda n: f"{INTRO}<div class=navbar>{links(2, text(n, '77'))}</div>", 25, "menu", "subject"),
    "a headline": (lambda n: in_sidebar(f"<a href=/a>{text(n, '77')}</a>"), 19, "sidebar", "teasers"),
    "a blurb": (lambda n: in_sidebar(f"<a href=/a>{text(n, '77')}</a>"), 350, "teasers", "sidebar"),
    "prose": (lambda n: f"{INTRO}<div class=helpful>{text(n, '77')}</div>", 299, "widget", "subject"),
    "a notice": (lambda n: f"{MAIN}<aside>{text(n, 'Closed 77')}</aside>", 599, "subject", "sidebar"),
    "links of a notice": (lambda n: f"{MAIN}<aside>Closed 77 {'<a href=/a>x</a>' * n}</aside>", 2, "subject", "sidebar"),
    "a button to consent": (lambda n: f"{INTRO}<div class=cookies>77<button>{text(n, 'OK ')}</button></div>", 49, "consent", "subject"),
    "the share of files": (lambda n: f"{MAIN}<aside>77{'<a href=/a.pdf>x</a>' * n}{'<a href=/a>x</a>' * (100 - n)}</aside>", 30, "sidebar", "subject"),
    "words of a headline with a sum": (lambda n: f"<main>{INTRO}<nav><a href=/a>$77{' x' * (n - 1)}</a>{links(2, 'x x x x x')}</nav></main>", 4, "subject", "menu"),
    "fields to sign in": (lambda n: f"{MAIN}<form>77{'<input type=password>' * n}</form>", 2, "sign-in", "margin"),
    "a short menu": (lambda n: f"{INTRO}<div class=navbar>{links(n, '77')}</div>", 12, "menu", "navigation"),
    "links of a menu": (lambda n: f"{INTRO}<div class=navbar>{linked(n)}</div>", 59, "subject", "menu"),
    "links of a footer": (lambda n: f"{INTRO}<div class=footer>{linked(n)}</div>", 24, "subject", "footer"),
    "links of teasers": (lambda n: f"{INTRO}<div class=related>{linked(n)}</div>", 19, "subject", "teasers"),
    "a box": (lambda n: f"{MAIN}<div class=sidebar>{text(n, '77')}</div>", 899, "sidebar", "subject"),
    "a footer": (lambda n: f"{MAIN}<footer>{text(n, '77')}</footer>", 1500, "footer", "subject"),
    "a dialog on cookies": (lambda n: f"{MAIN}<dialog>{text(n - 2, 'Cookies77')}{ACCEPT}</dialog>", 8999, "consent", "subject"),
    "a state for screen readers": (lambda n: f"{INTRO}<a href=/a>Go<b class=sr-only>{text(n, '77')}</b></a>", 24, "subject", "spoken"),
    "parts in parts": (lambda n: MAIN + "".join(("<aside>", "<dialog>")[k % 2] for k in range(n)) + "<b class=helpful>77</b>", 10, "widget", "sidebar"),
    "the page's own counts": (lambda n: INTRO + "<p>77 comments</p>" * n, 2, "comments", "counter"),
    "depth": (lambda n: f"{INTRO}{'<div>' * n}<div class=helpful>77</div>", 198, "widget", "subject"),
    "a byline": (lambda n: f"{INTRO}<p>{text(n - 11)} · 77 views</p>", 399, "counter", "subject"),
    "a stamp": (lambda n: f"{INTRO}<p>{text(n, 'Copyright © 77')}</p>", 159, "footer", "subject"),
    "a button in terms": (lambda n: f"<h1>Terms</h1><div>{PROSE * 9}<button>{text(n, '77')}</button></div>", 40, "around-terms", "subject"),
    "boxes in terms": (lambda n: f"<main><h1>Terms</h1><div>{PROSE * 9}{'<dialog>x</dialog>' * n}<dialog>77</dialog></div></main>", 29, "around-terms", "subject"),
    "depth around terms": (lambda n: f"{TERMS}{'<div><address>x</address>' * n}<div><a href=/a>Pier 77</a></div>", 30, "around-terms", "subject"),
    "an article": (lambda n: f"{DATED}<div>{paragraphs(500, 500, n - 1000)}</div>{stories()}", 1499, "subject", "teasers"),
    "lists around an article": (lambda n: f"{DATED}<div>{PROSE * 3}</div>{stories('x') * n}{stories()}", 39, "teasers", "subject"),
    "levels of a card": (lambda n: f"{DATED}<div>{PROSE * 3}</div>{stories(depth=n)}", 11, "teasers", "subject"),
}  # fmt: skip

# The page for a number, the last number before the threshold, and whether the page is terms after it.
GENRES = {
    "length": (lambda n: f"<h1>Terms</h1><div>{paragraphs(*[200] * 4, n - 800)}</div>", 1499, True),
    "paragraphs": (lambda n: f"<h1>Terms</h1><div>{PROSE * n}</div>", 4, True),
    "a sentence": (lambda n: f"<h1>Terms</h1><ul>{paragraphs(*[n] * 20, tag='li')}</ul>", 99, True),
    "the share of the page": (lambda n: f"<div>{f'<p>{text(400, LEGAL)}</p>' * 8}</div>{text(n)}", 800, False),
    "the sample": (
        lambda n: f"<div>{paragraphs(*[999] * 10, n)}<p>{'We may ' * 6}hereby, you agree</p></div>",
        1940,
        False,
    ),
}


@pytest.mark.parametrize("name", PLACES)
def test_a_block_changes_its_place_at_the_threshold(name):
    page, last, before, after = PLACES[name]
    assert (place(page(last)), place(page(last + 1))) == (before, after)


@pytest.mark.parametrize("name", GENRES)
def test_a_page_changes_its_genre_at_the_threshold(name):
    page, last, is_terms = GENRES[name]
    assert [read(page(number)).genre == "terms" for number in (last, last + 1)] == [not is_terms, is_terms]


@pytest.mark.parametrize(("count", "is_cell"), [(12, True), (13, False)])
def test_a_long_cell_is_a_column(count, is_cell):
    assert read(f"<table><tr><td>{'<p>x' * count}</table>").text.startswith("| x x") == is_cell


@pytest.mark.parametrize(("length", "is_read"), [(494, True), (495, False)])
def test_only_the_first_names_are_read(length, is_read):
    node = Page(f"<p class='{text(length)} price'>").body.css_first("p")
    assert ("price" in names_of(node)) == is_read


def test_the_longest_counter_is_found():
    assert place(f"{INTRO}<p>(7,700,000,077 m) recommendations</p>") == "comments"
