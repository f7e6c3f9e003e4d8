import pytest

from tests.extract.test_content import PROSE, links
from tests.judging import judged

LEGAL = f"<p>{'You agree that we may keep your data as long as the law lets us. ' * 4}</p>"


def with_sidebar(title, text, words="Pier 77"):
    heading = f"<h1>{title}</h1>" * bool(title)
    return f"<main>{heading}<div>{text}</div></main><aside><p>{words}</p><ul>{links(4, 'Trip')}</ul></aside>"


@pytest.mark.parametrize(
    ("title", "text", "is_terms"),
    [
        ("Datenschutzerklärung", PROSE * 9, True),
        ("Köpvillkor", PROSE * 9, True),
        ("フェリー利用規約", PROSE * 9, True),
        ("Ferries", PROSE.replace("We", "Under these Terms we") * 9, True),
        ("Privacy", PROSE.replace("p>", "div>") * 5, True),
        ("", LEGAL * 9, True),
        ("", LEGAL.replace("You agree that we may", "We") * 9, False),
        ("Regatta", LEGAL * 9, False),
        ("Our work", PROSE * 9, False),
        ("Careers | Legal", PROSE * 9, False),
        ("Road conditions", PROSE * 9, False),
        ("Monetary policy", PROSE * 9, False),
        ("Privacy rulings", PROSE * 9, False),
        ("Terms", f"<p>{'We list them all here. ' * 7}</p>" * 5, False),
        ("Privacy", f"<h2><a href=/n>Story</a></h2>{PROSE}" * 9, False),
    ],
    ids=range(15),
)
def test_the_sites_other_news_is_minor_beside_terms_alone(title, text, is_terms):
    assert judged(with_sidebar(title, text)) == ("minor" if is_terms else "news")


def test_a_sidebar_has_news_if_it_speaks_of_the_terms():
    assert judged(with_sidebar("Terms", PROSE * 9, "This policy binds you for 77 days.")) == "news"


def test_a_consent_dialog_is_not_taken_for_the_terms():
    assert judged(with_sidebar("Privacy", "Read on") + f"<div role=dialog>{PROSE * 9}</div>") == "news"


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
