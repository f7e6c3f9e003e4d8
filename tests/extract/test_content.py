import random
import re

import pytest

from tests.conftest import filtered
from tests.judging import JOB, judged
from webfresh.errors import CheckError
from webfresh.extract.payload import Payload
from webfresh.filters.content import content

INTRO = "<h1>Ferries</h1><p>Boats leave daily.</p>"
PROSE = "<p>" + "We store small files on your device. " * 30 + "</p>"


def read(page):
    return content(Payload(page.encode(), JOB, "text/html; charset=utf-8", "https://a.test/d/page"))


def aside(result):
    return "\n".join(part.text for part in result.parts)


def links(count, text="Link"):
    return "".join(f"<li><a href='/{number}'>{text}</a></li>" for number in range(count))


def placed(block):
    """A block on a page with <main>, and on one without."""
    return [f"<body><main>{INTRO}{block}</main></body>", f"<body><div>{INTRO}{block}</div></body>"]


def test_the_subject_is_markdown():
    page = (
        "<title>T</title><nav><a href=/>Home</a></nav><main><h1>Fares</h1><h3><a href=z>Zones</a></h3><p>One <b>way</b>,"
        " <del>9</del> 7<br><a href='b?utm_source=x&p=1'>book</a> <a href=#top>up</a><img src=i.png alt='A boat'>"
        "<ul><li><p>a</ul><ol start=3><li>b<li>c</ol><table><tr><th>h<th>i<tr><td><p>1<p>2<td></table><pre>x\ny</pre>"
        "<a href=/c><h2>Card</h2><p>More</p></a><select><option>S<option disabled>M</select><script>s</script></main>"
    )
    result = read(page)
    assert result.text.split("\n") == [
        "# Fares", "## [Zones](https://a.test/d/z)", "One way, ~~9~~ 7", "[book](https://a.test/d/b?p=1) up ![A boat]",
        "* a", "3. b", "4. c", "| h | i |", "| --- | --- |", "| 1 2 | |", "x", "y", "## [Card](https://a.test/c)", "More",
        "S", "M (disabled)",
    ]  # fmt: skip
    assert [(part.rule, part.text) for part in result.parts if part.rule != "shapes"] == [
        ("navigation", "Home\n[](https://a.test/)"), ("title", "T"), ("pictures", "![A boat](https://a.test/d/i.png)"),
        ("labels", "#top"),
    ]  # fmt: skip


ASIDE = {
    "navigation": "<nav><a href=/a>Item 77</a></nav>",
    "breadcrumbs": f"<ul class=siteBreadcrumbs>{links(2, 'Item 77')}</ul>",
    "sidebar": f"<aside><ul>{links(3, 'Item 77')}</ul></aside>",
    "consent": "<div id=cookies>We have 77 partners <button>Accept all</button></div>",
    "teasers by name": f"<div class=related-posts><ul>{links(2, 'Story 77')}</ul></div>",
    "teasers by heading": f"<div><h2>Most read</h2><ul>{links(2, 'Story 77')}</ul></div>",
    "advert": "<div class=ad-slot><a href=//b.test/>Buy 77 things</a></div>",
    "counter by name": "<span class=comment-count>77</span>",
    "counter by text": "<p>By Ann · <a href=/p#comments>77 comments</a></p>",
    "counter among links": "<p><a href=/ann>Ann</a> <a href=/p>(77) Comments</a></p>",
    "shares": "<div class=share-bar><span>77</span></div>",
    "tag cloud": f"<ul class=tag-cloud>{links(9, 'Tag 77')}</ul>",
    "newsletter": "<form class=newsletter>Join 77 readers <input type=email></form>",
    "votes": "<form class=was-this-helpful>Yes <b>77</b> No <b>3</b></form>",
    "stamp": "<p>Page generated in 0.77 seconds</p>",
    "time to render": "<table><tr><td>Rendered in 0.77 seconds</table>",
    "trace": "<p>Request ID: 77f0c1d2e3a4b5c6d7e8</p>",
    "a link's target": "<nav><a href=/77>Item</a></nav>",
    "a name for tests": f"<ul data-testid=breadcrumbs>{links(2, 'Item 77')}</ul>",
    "a script's widget": "<div id=goog-gt-tt><h1>Original text</h1>77</div>",
    "votes on an answer": "<p>77 out of 90 found this helpful</p>",
    "teasers with a file": f"<div><h2>Read next</h2><ul>{links(5, 'Story 77')}<li><a href=/a.pdf>Guide</a></ul></div>",
    "breadcrumbs that end in text": "<div class=breadcrumb><a href=/>Home</a> Fares for zone 77</div>",
    "teasers by a heading's id": f"<div id='Articles connexes'>{links(2, 'Story 77')}</div>",
    "a copyright line": "<p>Copyright © <a href=/f>Ferries</a>, build 77</p>",
    "a date field's example": "<div>E.g., 03/30/2077</div>",
    "image address": "<img src=/77.png alt=Boat>",
}


@pytest.mark.parametrize("block", ASIDE.values(), ids=list(ASIDE))
def test_a_change_around_the_subject_is_set_aside(block):
    for page in placed(block):
        old, new = read(page), read(page.replace("77", "88"))
        assert old.text == new.text
        assert aside(old) != aside(new)


@pytest.mark.parametrize(
    "page",
    [
        f"<header><h1><a href=/>Site</a></h1>Slogan 77</header><main>{INTRO}</main>",
        f"<div class=flex>Sale 77! <a href=/s>See</a></div><main>{INTRO}</main>",
        f"<main>{INTRO}</main><aside><h2>Quote</h2>Saying 77</aside><footer>Office 77</footer>",
        f"<div class=promo-banner>Webinar 77</div><div>{INTRO}</div>",
        f"<div class=alert>We set 77 cookies. <button>Accept</button></div><main>{INTRO}</main>",
        f"<div><section><dialog>Basket 77</dialog></section><table></table></div><main>{INTRO}</main>",
        f"<div><a href=/><img alt=Firm></a> Get app 77</div><div>{INTRO}</div>",
        f"<div>{INTRO}</div><form>Member 77 <input name=u><input type=password></form>",
        f"<nav><h1>Sport</h1><ul>{links(20, 'Team 77')}</ul></nav><div>{INTRO}</div>",
    ],
    ids=range(9),
)
def test_the_edges_of_a_page_are_set_aside(page):
    assert read(page).text == "# Ferries\nBoats leave daily."


KEPT = {
    "a restaurant's menu": "<ul class=menu><li><a href=/s>Soup of the day</a> €77<li><a href=/t>Tart of the day</a> €4</ul>",
    "a section on cookies": f"<section id=cookies>{PROSE}<p>For 77 days. <a class=x href=/a>Agreement</a></section>",
    "a section on sharing": "<section id=sharing><h2>Sharing</h2><p>With 77 firms, as <a href=/l>listed</a>.</section>",
    "related documents": "<div class=related><a href=/77.pdf>Ruling</a><a href=/b.pdf>Annex</a></div>",
    "a manual's section": f"<section id=recommendations><h2>Recommendations¶</h2>{links(2, 'Dose 77')}</section>",
    "a callout": "<aside>Bring 77 coins.</aside>",
    "an article's header": "<article><header><time>77 May</time></header><footer>By 77</footer></article>",
    "a card's header": "<div><header>Trip 77</header></div>",
    "a card's footer": "<div class=card-footer><a href=/77>Book</a><a href=/m>Map</a></div>",
    "a recommended plan": "<div class='plan recommended'><a href=/a>Pro 77</a><a href=/b>Buy now</a></div>",
    "a classified ad": "<div class=ad><h2>Bicycle</h2>77 gears</div>",
    "a share price": "<span class=share-price>77</span>",
    "a form to register": "<form>77 places <input><input type=email><input type=password></form>",
    "a race's time": "<p>Time: 9.77 s</p>",
    "an id in a link": "<a href=/d?_id=a1b2c3d4e5f6a7b8c9d077e>Draft</a>",
    "votes": "<span class=vote-count>77</span>",
    "a count in a table": "<table><tr><td>Fund<td>77 shares</table>",
    "a count in a sentence": "<p>We received 77 comments.</p>",
    "a linked count in a sentence": "<p>We received <a href=/c>77 comments</a>.</p>",
    "a closed tab": "<div hidden>77</div>",
    "a list of teasers": f"<ul class=teaser-list>{links(9, 'Job 77')}</ul>",
    "a state's class": f"<div class='has-sidebar tag-social'><ul>{links(9, 'Job 77')}</ul></div>",
    "a file behind a link with no text": "<a href=/77.pdf></a>",
    "a date for a script to show": "<time datetime=2077-01-01></time>",
    "a shadow root": "<x-y><template shadowrootmode=open><template>t</template><p>77</p></template></x-y>",
    "a frame": "<iframe src=/f></iframe><div data-webfresh-frame><main>77</main></div>",
    "what follows an open iframe": "<noscript><iframe src=/t /></noscript><p>77",
}


@pytest.mark.parametrize("block", KEPT.values(), ids=list(KEPT))
def test_a_change_in_the_subject_is_seen(block):
    for page in placed(block):
        assert "Boats leave daily." in read(page).text
        assert judged(page) == "news"


@pytest.mark.parametrize(
    "page",
    [
        "<header><h1>Terms</h1><p>From 77 May</p></header><main>Text</main>",
        "<h1>Terms</h1><p>From <a href=/v>77 May</a></p><main>Text</main>",
        f"<div role=alert>Pier 77 is closed. <a href=/m>More</a></div><main>{INTRO}</main>",
        f"<div>Pier 77 is closed.</div><main>{INTRO}</main>",
        f"<main>{INTRO}</main><aside><p>$77.00</p><button>Buy</button></aside>",
        f"<main>{INTRO}</main><div>{PROSE}<a href=/77>Annex</a></div>",
        f"<div class=cookie-banner><nav>{INTRO}77</nav></div>",
        f"<main><h1>Index</h1><nav><ul>{links(3, 'Part 77')}</ul></nav></main>",
        f"<nav><ul>{links(3, 'Part 77')}</ul></nav>",
        f"<div><a href=/news>Pier 77 is closed</a></div><main>{INTRO}</main>",
        f"<div class=banner>Sailing 77 is cancelled. <a href=/m>More</a></div><div>{INTRO}</div>",
        f"<main>{INTRO}</main><aside>Trip 77 is sold out</aside>",
        f"<main>{INTRO}<template id=B:0></template><p>77</p></main><div hidden id=S:0>Late</div>",
    ],
    ids=range(13),
)
def test_the_subject_is_kept_wherever_it_stands(page):
    assert "77" in read(page).text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<p>Posted 3 hours ago", "<p>Posted 2 days ago"),
        ("<time datetime=2026-05-01T10:00>just now</time>", "<time datetime=2026-05-01T10:00></time>"),
        ("<a href='/a?utm_source=1'>a</a>", "<a href='https://a.test/a'>a</a>"),
        ("<p>Fähr\xadplan \u200b\xa0neu<p>\ufeff", "<p>Fa\u0308hrplan neu"),
        ("<h2>A</h2><p>b <b>c</b>", "<section class=x><h3><span>A</span></h3>\n<div>b\n  <em>c</em></div></section>"),
        ("<nav><a href='/?gclid=1'>5 minutes ago</a></nav>", "<nav><a href='/?gclid=2'>6 minutes ago</a></nav>"),
        ("<time datetime=2026-05-01>6 days ago</time>", "<time datetime=2026-05-01>May 1st, 2026</time>"),
        ("<b>Ann</b><i>3 hours ago</i>·Boats", "<b>Ann</b><i>4 hours ago</i>·Boats"),
        ("<div hidden><textarea hidden>1</textarea></div>", "<div hidden><textarea>2</textarea></div>"),
        ("<a href=/a?_sg=a1b2c3d4e5f6a7b8c9d0e>a</a>", "<a href=/a?web-did=a9b8c7d6-e5f4a3b2c1d0e>a</a>"),
        ("<a href='mailto:a@a.test?body=Read at 9'>a</a>", "<a href=mailto:a@a.test>a</a>"),
    ],
    ids=range(11),
)
def test_noise_is_not_even_a_minor_change(old, new):
    assert judged(placed(old)[0], placed(new)[0]) == "none"


@pytest.mark.parametrize("text", ["2 May 2026", "1 June 2026", "1 May 2027", "1 May 2026, 10:00", "until 1 May"])
def test_a_date_that_says_more_than_its_markup_stays(text):
    assert read(f"<time datetime=2026-05-01>{text}</time>").text == text


def test_sections_that_follow_main_keep_their_headers():
    sections = "<div><header><h2>Rights</h2><p>You may leave within 77 days.</p></header></div>" + PROSE
    assert "77" in read(f"<header>Ferries</header><main>{INTRO}</main><div>{sections}</div>").text


def test_a_streamed_page_reads_as_a_whole_one():
    streamed = (
        "<main><!--$?--><template id=B:0></template><!--$-->Loading<!--/$-->...<!--/$--><p>End</main>"
        "<div hidden id=S:0><h1>Ferries</h1><template id=P:1></template></div>"
        "<div hidden id=S:1><p>Boats leave daily.</div>"
    )
    assert read(streamed) == read(f"<main>{INTRO}<p>End</main>")


def test_a_long_consent_dialog_is_set_aside():
    dialog = f"<div role=dialog>Cookies {PROSE * 2}<button>Accept</button></div>"
    assert read(f"{dialog}<main>{INTRO}</main>").text == "# Ferries\nBoats leave daily."


def test_the_subject_does_not_jump_as_blocks_grow_and_shrink():
    for subject, others in ((1, 300), (300, 1)):
        page = (
            f"<div><h1>Ferries</h1>{'<p>Text</p>' * subject}</div><div class=sidebar><ul>{links(others + 1)}</ul></div>"
        )
        assert read(page).text == "# Ferries" + "\nText" * subject


def test_what_was_selected_is_the_subject():
    page = f"<main>{INTRO}</main><footer>Open 9-5<nav>Map</nav></footer><table><tr><td>a<td>b</table>"
    assert filtered(page, {"css": "footer"}, "content") == "Open 9-5\nMap"
    assert filtered(page, {"css": "tr"}, "content") == "| a | b |"


def test_plain_text_keeps_its_lines():
    assert read("a < b\nc").text == "a < b\nc"


def test_a_page_that_a_script_builds_is_an_error():
    with pytest.raises(CheckError, match="use_browser"):
        filtered("<body><noscript>Please enable JavaScript.</noscript><div id=app></div>", "content")


def test_markup_that_a_browser_saved_as_text_is_not_shown():
    assert read('<p>Fares</p><noscript>&lt;img src="/pixel?visit=77"&gt;</noscript>').text == "Fares"


def test_a_deep_page_is_read():
    assert read("<div class=nav>" * 3000 + "deep").text == "deep"


@pytest.mark.parametrize("seed", range(5))
def test_no_word_of_any_markup_is_lost(seed):
    pick = random.Random(seed).choice
    tags = [
        "div",
        "p",
        "a",
        "nav",
        "main",
        "aside",
        "header",
        "footer",
        "h1",
        "h2",
        "ul",
        "ol",
        "li",
        "table",
        "tr",
        "td",
        "th",
        "pre",
        "del",
        "button",
        "time",
        "section",
    ]
    attributes = ["", "", "href=/x", "href=//[", "class=menu", "class=related", "id=cookie-bar", "role=main", "start=x"]
    for _ in range(60):
        page = "".join(f"<{pick(['', '', '/'])}{pick(tags)} {pick(attributes)}> w{number}w " for number in range(30))
        result = read(page)
        assert set(re.findall(r"w\d+w", f"{result.text} {aside(result)}")) == set(re.findall(r"w\d+w", page))


def test_a_link_in_a_drawing_has_no_href():
    page = f"<body><nav><svg><a xlink:href=/a><text>Home</text></a></svg></nav>{INTRO}</body>"
    assert read(page).text == "# Ferries\nBoats leave daily."


@pytest.mark.parametrize(
    "page",
    [
        f"<main><header><p>Sunny, 77°</p><ul>{links(9)}</ul></header>{INTRO}<footer><ul>{links(4)}</ul></footer></main>",
        f"<header><h1>Town</h1>77°<ul>{links(12)}</ul></header>{INTRO}",
        f"<main>{INTRO}</main><site-drawer><p>Pier 77</p></site-drawer>",
        "<main><p>Boats leave daily.</main><div role=dialog><h1>Opt out</h1><p>We have 77 partners.</div>",
    ],
    ids=["<main> around all", "the site's h1", "a custom element", "a dialog's h1"],
)
def test_misleading_markup_does_not_keep_the_sites_parts(page):
    text = read(page).text
    assert "77" not in text
    assert "Boats leave daily." in text


@pytest.mark.parametrize(
    ("shown", "spoken", "verdict"),
    [("Read more", ": The board meets", "minor"), ("Tickets", "Sold out", "news"), ("", "Book", "news")],
)
def test_a_links_words_for_screen_readers_are_minor_unless_they_say_what_is_shown(shown, spoken, verdict):
    old, new = (f"{INTRO}<a href=/a>{shown}<span class=sr-only>{words}</span></a>" for words in ("", spoken))
    assert judged(old, new) == verdict


@pytest.mark.parametrize(("old", "new"), [("/help?co=os%3Dweb", "/help?co=os=web"), ("/", "/index.php/")])
def test_another_spelling_of_an_address_is_no_news(old, new):
    assert judged(*(f"{INTRO}<a href='{href}'>Help</a>" for href in (old, new))) != "news"


def test_a_relative_time_in_a_tooltip_is_no_change():
    assert judged(f"<main>{INTRO}<p title='Updated 77 days ago'>Fares</p></main>") == "none"
