import pytest

from tests.extract.test_content import PROSE, aside, links, read
from tests.judging import judged

CARDS = "<h2>Stories</h2>" + "<a href=/s><img src=s.png><p>What we saw on trip 77 in 2025</p></a>" * 3
MENU = f"<a href=/terms>Terms</a> <a href=/app.dmg>App</a><ul>{links(5, 'A long story on trip 77')}</ul>"


def beside(block, title="Terms of use", text=PROSE * 9):
    """A block before the text, and after it."""
    text, block = f"<div class=text>{text}</div>", f"<div class=more>{block}</div>"
    return [f"<main><h1>{title}</h1>{parts}</main>" for parts in (block + text, text + block)]


FOREIGN = {
    "cards": CARDS,
    "a promotion": "<h2>Try it for 77 days</h2><a href=/go>Start</a>",
    "a menu": MENU,
    "a menu beside an address": f"<address>Quay 1</address><div>{MENU}</div>",
    "headlines": f"<ul>{links(4, 'What the harbour board decided on pier 77 at its last meeting of 2025')}</ul>",
    "the server's name": "web-77-east",
    "a control": "<button>Copy 77</button> Loading",
    "a form": "<h2>News</h2><form><p>Join 77 readers. See our privacy policy.</p><input type=email></form>",
}


@pytest.mark.parametrize("block", FOREIGN.values(), ids=list(FOREIGN))
def test_what_only_leads_away_from_terms_is_set_aside(block):
    for page in beside(block):
        result = read(page)
        assert "77" not in result.text
        assert "77" in aside(result)


OWN = {
    "other terms": "<h2>Other terms</h2><a href=/77>Cargo</a>",
    "annexes": f"<h2>Annexes</h2><ul>{links(5, 'Part 77')}</ul>",
    "an earlier version": "<h2>Earlier</h2><a href=/77>May 2024</a>",
    "a list of versions": f"<ul>{links(5, '77 May 2024')}</ul>",
    "a list of contacts": "<a href=mailto:77@a.test>Write</a>" * 4,
    "a date with no year": "From 1 May <a href=/77>Print</a>",
    "an address": "<h2>Contact</h2><a href=mailto:77@a.test>Write</a>",
    "a version": "v77.1",
    "a file": "<a href=/77.pdf>Download</a>",
    "a fee": "<a href=/fees>Pro, €77</a>",
    "prose": f"{PROSE}<a href=/77>More</a>",
    "a linked sentence": "<h2>Disputes</h2><p>Either of us may go to <a href=/77>court</a> at once.",
    "an introduction with a search box": f"<p>{'These pages tell you of rule 77. ' * 6}</p><input>",
    "an alert": "<div role=alert><p>We will soon use what you write to train 77 models of our own.</p></div>",
    "a list with a form": "<h2>Firms</h2><ul><li>Acme 77</ul><form><input type=email></form>",
    "a date by the copyright": "<p>In force from 77 May 2026</p><p>© Ferries</p><a href=/help>Help</a>",
    "a short clause": "<h2>Clause 77</h2><p>Irish law applies.</p><a href=#top>Up</a>",
}


@pytest.mark.parametrize("block", OWN.values(), ids=list(OWN))
def test_what_goes_on_with_terms_is_kept(block):
    for page in beside(block):
        assert judged(page) == "news"


@pytest.mark.parametrize(("words", "verdict"), [("Pier 77", "minor"), ("This policy binds you for 77 days.", "news")])
def test_a_sidebar_has_news_if_it_speaks_of_the_terms(words, verdict):
    for page in beside(f"<p>{words}</p><ul>{links(4, 'Trip')}</ul>"):
        assert judged(page.replace("class=more", "class=sidebar")) == verdict


def test_a_section_that_is_built_like_the_text_is_kept():
    for page in beside("<h2>Help</h2><a href=/77>Write to us</a>"):
        assert "77" in read(page.replace("class=more", "class='text last'")).text


@pytest.mark.parametrize(
    ("title", "text", "is_terms"),
    [
        ("Datenschutzerklärung", PROSE * 9, True),
        ("Ferries", PROSE.replace("We", "Under these Terms we") * 9, True),
        ("Privacy", PROSE.replace("p>", "div>") * 5, True),
        ("Our work", PROSE * 9, False),
        ("Careers | Legal", PROSE * 9, False),
        ("Road conditions", PROSE * 9, False),
        ("Monetary policy", PROSE * 9, False),
        ("Privacy rulings", PROSE * 9, False),
        ("Terms", f"<p>{'We list them all here. ' * 7}</p>" * 5, False),
        ("Privacy", f"<h2><a href=/n>Story</a></h2>{PROSE}" * 9, False),
    ],
    ids=range(10),
)
def test_cards_are_the_subject_on_other_pages(title, text, is_terms):
    for page in beside(CARDS, title, text):
        assert ("77" not in read(page).text) == is_terms


@pytest.mark.parametrize("tag", ["main", "div"])
def test_a_consent_dialog_is_not_taken_for_the_terms(tag):
    page = f"<h1>Privacy</h1><{tag}><div><a href=/77>Read on</a></div></{tag}><div role=dialog>{PROSE * 9}</div>"
    assert "77" in read(page).text


@pytest.mark.parametrize(("line", "is_kept"), [("Sunny, 77°", False), ("Since 1977", True)])
def test_the_title_of_terms_wins_over_that_of_the_site(line, is_kept):
    page = f"<title>Privacy</title><header><h1>Ferries</h1>{line}</header><div><h1>Privacy</h1>{PROSE}</div>"
    assert ("77" in read(page).text) == is_kept


SAYING = "<p>Since 1999 our crews have carried 77 million people, and they are counting on you to come aboard soon.</p>"
CHROME = {
    "a footer with a figure": f"<div id=footer-links>{SAYING}<ul>{links(4)}</ul></div>",
    "a sidebar with a table": f"<div id=secondary><table><tr><td>Wind<td>77</table><ul>{links(4)}</ul></div>",
    "a pop-up": f"<div class=lightbox>{SAYING}<button>Close</button></div>",
    "a cookie wall": f"<div class=cookie-wall>{SAYING}</div>",
}
NOT_CHROME = {
    "the header of an annex": f"<header><h2>Part 77</h2></header>{PROSE}",
    "a note": f"{PROSE}<aside class=sidebar>{SAYING}</aside>",
    "a closed panel": f"<button>More</button><div hidden>{SAYING}</div>",
    "a footer with the version": f"<div class=footer><p>Effective <b>77 May 2026</b><ul>{links(4)}</ul></div>",
    "a banner on these terms": "<div class=banner><p>These terms end on day 77.</p><button>Close</button></div>",
}


@pytest.mark.parametrize("block", [*CHROME.values(), *NOT_CHROME.values()], ids=[*CHROME, *NOT_CHROME])
def test_the_sites_own_parts_are_set_aside_whatever_they_say(block):
    for page in beside(block):
        assert (judged(page) == "minor") == (block in CHROME.values())


def test_a_form_that_is_not_shown_is_set_aside():
    for page in beside(f"{SAYING}<input>"):
        assert "77" not in read(page.replace("class=more", "style='display: none'")).text


@pytest.mark.parametrize(
    "title", ["Ferries | Privacy", "Köpvillkor", "Polityka prywatności", "Conditions d'utilisation", "フェリー利用規約"]
)
def test_terms_are_known_by_other_titles(title):
    assert "77" not in read(beside(CARDS, title)[0]).text


def test_the_only_h1_may_be_the_sites():
    header = f"<div id=header><h1>Ferries</h1><p>Sunny, 77°</p><ul>{links(5)}</ul></div>"
    assert "77" not in read(f"<title>Privacy</title>{header}<div>{PROSE * 9}</div>").text


def within(part):
    return f"<main><h1>Terms</h1><div>{PROSE * 4}{part}{PROSE * 4}</div></main>"


CONTROLS = {
    "a button": "<div><button>Share Seventy</button></div>",
    "a dialog": "<dialog><p>Seventy readers have joined.</p><button>Close</button></dialog>",
    "votes": "<div class=page-rating><p>Seventy votes</p></div>",
    "the table of contents": "<ol><li><a href=#a>Seventy rules</a><li><a href=#b>Fees</a></ol>",
}
NOT_CONTROLS = {
    "a heading that opens": "<button aria-expanded=false>Seventy rules</button>",
    "a button that is disabled": "<div><button disabled>Seventy</button></div>",
    "a word that explains itself": "<p>We keep <button>Seventy</button> files.",
    "a list of firms": "<ul><li><a href=https://b.test/>Seventy Ltd</a><li><a href=https://c.test/>Acme</a></ul>",
    "a list of routes": "<ul><li><a href=#/a>Seventy</a><li><a href=#/b>Fees</a></ul>",
    "a dialog on these terms": "<dialog><p>These terms have Seventy parts.</p><button>Close</button></dialog>",
}


@pytest.mark.parametrize("part", [*CONTROLS.values(), *NOT_CONTROLS.values()], ids=[*CONTROLS, *NOT_CONTROLS])
def test_controls_within_terms_are_set_aside(part):
    verdict = judged(within(part), within(part.replace("Seventy", "Eighty")))
    assert (verdict == "news") == (part in NOT_CONTROLS.values())


@pytest.mark.parametrize(
    ("words", "is_kept"),
    [
        (
            "Beware of callers who ask for your card. We never phone you, and pier 77 is closed until further notice.",
            False,
        ),
        (
            "A new privacy policy applies from day 77 to everyone who books a crossing, on this site or at the pier.",
            True,
        ),
        ("The monthly fee for everyone who keeps a boat at one of our piers rises from £70 to £77.", True),
        ("77 May 2026", True),
    ],
)
def test_the_sites_notices_are_kept_if_they_bear_on_the_terms(words, is_kept):
    for tag in ("main", "div"):
        page = f"<div class=top><p>{words}</p></div><{tag}><h1>Terms</h1><div>{PROSE * 9}</div></{tag}>"
        assert (judged(page) == "news") == is_kept


LEGAL = f"<p>{'You agree that we may keep your data as long as the law lets us. ' * 4}</p>"


@pytest.mark.parametrize(("text", "is_terms"), [(LEGAL, True), (LEGAL.replace("You agree that we may", "We"), False)])
def test_terms_with_no_title_are_known_by_their_language(text, is_terms):
    assert ("77" not in read(f"<div class=text>{text * 9}</div><div>{CARDS}</div>").text) == is_terms


@pytest.mark.parametrize(("text", "is_terms"), [(LEGAL, True), (PROSE, False)])
def test_a_general_title_needs_the_language_of_terms(text, is_terms):
    assert ("77" not in read(beside(CARDS, "Refunds: our policy", text * 9)[0]).text) == is_terms


def test_a_form_above_its_small_print_is_the_subject():
    form = "<form><p>Places left: 77</p><input type=email></form>"
    assert "77" in read(f"<main><div><h1>Regatta</h1>{form}<div class=small>{LEGAL * 9}</div></div></main>").text


def test_the_sites_alert_may_follow_the_terms():
    alert = f"<div role=status><p>{'Beware of callers from pier 77. ' * 4}</p></div>"
    assert "77" not in read(f"<main><h1>Terms</h1><div>{PROSE * 9}</div></main>{alert}").text


ANNOUNCEMENTS = [
    "This is an archived privacy policy, of day 77. <a href=/now>See the current one</a>",
    "We are changing our <a href=/next>terms of service</a> on day 77.",
    "Diese Nutzungsbedingungen gelten ab Tag 77 nicht mehr. <a href=/neu>Weiter</a>",
    "We have updated our terms and our cookie policy, as of day 77. <a href=/next>Read them</a>",
]
PROMOTIONS = [
    "Sale for 77 days, terms apply. <a href=/shop>Shop</a>",
    "We have updated our 77 cookies and our privacy policy. <a href=/more>More</a>",
    "Hear of 77 new routes. See our privacy policy. <input type=email>",
    "<p>Get updates on 77 routes. See our privacy policy.</p><input type=email>",
]
BANNER = "<div class=top-banner>{}<button>Close</button></div>"
HEADER = f"<header>{BANNER}<ul>{links(20, 'Pier 88')}</ul><input type=search></header>"


@pytest.mark.parametrize("words", ANNOUNCEMENTS + PROMOTIONS, ids=range(8))
@pytest.mark.parametrize("top", [BANNER, HEADER], ids=["alone", "in the header"])
@pytest.mark.parametrize("tag", ["main", "div"])
def test_a_banner_is_news_if_it_announces_a_change_to_the_terms(words, top, tag):
    old, new = (f"{top.format(each)}<{tag}><h1>Terms</h1><div>{PROSE * 9}</div></{tag}>" for each in ("", words))
    assert (judged(old, new) == "news") == (words in ANNOUNCEMENTS)


@pytest.mark.parametrize(
    ("footer", "verdict"),
    [
        ("© 2026 Ferries Ltd, build 77", "minor"),
        ("<a href=tel:1234>Call</a> our crew of 77", "minor"),
        ("<a href=tel:1277>Call</a> our crew", "news"),
        ("© 2026 Ferries Ltd", "news"),
    ],
)
def test_a_footer_is_news_if_it_gives_another_contact_or_owner(footer, verdict):
    old = f"<main><h1>Terms</h1><div>{PROSE * 9}</div></main><footer>{footer}</footer>"
    new = old.replace("77", "88") if "77" in footer else old.replace("Ferries", "Cargo")
    assert judged(old, new) == verdict


def test_lines_that_change_places_around_terms_are_minor():
    old, new = (beside(f"<p>{'<p>'.join(words)}</p><a href=/go>Start</a>")[1] for words in (["A", "B"], ["B", "A"]))
    assert judged(old, new) == "minor"
