"""What is news and what is minor, wherever on a page it stands."""

import random
from datetime import date
from unittest.mock import Mock

import pytest

from tests.judging import checks, judged
from webfresh.extract.content import subject

TEXT = "<p>Unsere Fähren legen bei fast jedem Wetter ab, und Fahrräder fahren mit, solange an Deck Platz ist.</p>" * 3
MENU = "<ul><li><a href=/a>Start</a><li><a href=/b>Preise</a><li><a href=/c>Hafen</a><li><a href=/d>Kontakt</a></ul>"
LAYOUTS = {
    "landmarks": "<header><nav>{menu}</nav>{head}</header><main><h1>Stellen</h1>{text}{main}</main>"
    "<aside>{side}</aside><footer>{menu}{foot}</footer>",
    "classes": "<div class=navbar>{menu}{head}</div><div class=row><div><h1>Stellen</h1>{text}{main}</div>"
    "<div class=sidebar>{side}</div></div><div class=footer>{menu}{foot}</div>",
}
STORIES = ["Zehn Inseln für den Herbst", "Ein Tag im Maschinenraum", "Möwen und ihre Tricks", "Die alte Werft lebt"]


def listed(*titles):
    return "<ul>" + "".join(f"<li><a href='/n/{title.split()[-1]}'>{title}</a>" for title in titles) + "</ul>"


def pages(layout, place, markup, *values):
    empty = dict.fromkeys(("head", "main", "side", "foot"), "")
    return [LAYOUTS[layout].format(menu=MENU, text=TEXT, **empty | {place: markup.format(each)}) for each in values]


NEWS = {
    "a deadline": ("side", "<p>Bewerbung bis {} März</p>", "3.", "17."),
    "an alert": ("head", "{}", "", "<div role=alert>Heute fährt nichts</div>"),
    "an alert that is unhidden": ("head", "<div class='alert {}'>Heute fährt nichts</div>", "d-none", ""),
    "a state among the menus": ("head", "<a href=/status>{}</a>", "Alles läuft", "Buchung zurzeit nicht möglich"),
    "a version among the menus": ("head", "<a href=/versions>v{}</a>", "2.4", "2.5"),
    "an address": ("foot", "<p>{}</p>", "Am Kai 4", "Deichweg 12"),
    "a date to come": ("foot", "<p>{}.06.2097</p>", "12", "19"),
    "places under a misleading name": ("main", "<div class=social-proof>Noch {} frei</div>", "3", "2"),
    "a field": ("main", "<input type=date name=tag {}>", "disabled", ""),
    "a button with no words": ("main", "<button aria-label=Buchen {}></button>", "disabled", ""),
    "a badge": ("main", "<p>Koch <b {}>Besetzt</b>", "hidden", ""),
    "struck out by a sheet": ("main", "<style>.aus{{text-decoration:line-through}}</style><p class={}>Mai", "an", "aus"),
    "a traffic light": ("main", "<span class='ampel ampel-{}'></span>", "gruen", "rot"),
    "a gauge": ("side", "<div role=progressbar aria-valuenow={}></div>", "40", "100"),
    "the next picture of a series": ("main", "<img src=/plan-{}.png>", "02", "03"),
    "another form in a frame": ("main", "<iframe src='https://b.test/?id={}&a=1&b=2&c=3'></iframe>", "warten", "buchen"),
    "a small ad": ("main", "<div class=ad>{}</div>", "Suche ein Boot", "Biete ein Zelt"),
    "a choice in a form": ("main", "<form><select name=lang><option>{}</select></form>", "Dänisch", "Polnisch"),
    "a menu that gains": ("main", "<nav>{}</nav>", listed("Nord", "Süd"), listed("Nord", "Süd", "West")),
    "a menu that loses": ("main", "<nav>{}</nav>", listed("Nord", "Süd", "West"), listed("Nord", "Süd")),
    "a date beside a link": ("side", "<ul><li><a href=/e>Hafenfest</a> {} Mai<li><a href=/f>Regatta</a></ul>", "3.", "9."),
    "a list headed like the page": ("side", "<h3>Neue Stellen</h3>{}", listed(*STORIES[:3]), listed(*STORIES[1:])),
    "a closure that ends": ("head", "{}", "<p>Am Montag geschlossen</p>", ""),
    "a link that opens": ("side", "<ul><li><a href=/a class={}>Nord</a><li><a href=/b>Süd</a></ul>", "disabled", "on"),
    "another document": ("side", "<ul><li><a href=/{0}.pdf>{0}</a><li><a href=/b>Süd</a></ul>", "Sommer", "Winter"),
    "a sold-out class": ("main", "<p class='termin {}'>Freitag</p>", "available", "sold-out"),
    "a sprite": ("main", "<p>Steg <svg><use href=/s.svg#{}></use></svg>", "kreuz", "haken"),
    "a button among the menus": ("head", "<button {}>Kaufen</button>", "disabled", ""),
    "a version beside a counter": ("head", "<b>{}</b> <b>4.102 Sterne</b>", "3.8.2", "4.0.0"),
    "the page's comments": ("main", "<p class=comment-count>{} Kommentare</p>", "12", "31"),
    "a class that disables": ("main", "<a class='knopf {}' href=/los>Buchen</a>", "is-disabled", ""),
    "a ranking": ("main", "<ol>{}</ol>", "<li>Möwe<li>Robbe", "<li>Robbe<li>Möwe"),
    "a stamp's words before a date to come": ("main", "<p>Séance modifiée : {} mars 2097</p>", "12", "19"),
    "a short menu that gains": ("head", "<nav>{}</nav>", listed("Nord", "Süd"), listed("Nord", "Süd", "West")),
    "a short menu that loses": ("foot", "{}", listed("Nord", "Süd", "West"), listed("Nord", "Süd")),
    "a call to act": ("side", "<a href=/{0}>{0}</a>", "Vormerken", "Kaufen"),
    "a count that leaves zero": ("head", "<a href=/frei>Wohnungen ({})</a>", "0", "2"),
    "a link that is edited in its place": ("side", "{}", listed("Entwurf", "Karte"), listed("Beschluss", "Karte")),
    "a release in the footer": ("foot", "<p>Fassung {}</p>", "3.2.1", "3.3.0"),
    "a light in the header": ("head", "<span class='punkt punkt-{}'></span> Betrieb", "gruen", "rot"),
    "the colour of some words": ("main", "<p><b class='p-2 bg-{}'>Linie A</b>", "green-500", "red-600"),
    "a drawn light": ("main", "<p>Steg <svg><circle r=4 fill={} /></svg>", "green", "red"),
    "a tick that is fixed": ("main", "<input type=checkbox name=rampe disabled {}>", "", "checked"),
    "a step": ("main", "<ol><li>Eingang<li {}>Prüfung</ol>", "", "aria-current=step"),
    "a tooltip": ("main", "<p>Antrag <abbr title='{}'>B7</abbr>", "gilt weiter", "zurückgezogen"),
    "a picture in a sidebar": ("side", "<img alt=Waldbrandgefahr src=/{}.png>", "gering", "hoch"),
    "an upload under the same name": ("main", "<img alt=Karte src=/uploads/2027/{}/karte.png>", "01", "02"),
    "a closure in a dialog": ("main", "<dialog {}>Am Montag geschlossen</dialog>", "", "open"),
    "a class of any name": ("main", "<ul><li class='lift {}'>Nord</ul>", "offen", "zu"),
    "a class that is gained": ("main", "<div class='platz {}'>Platz 1</div>", "", "belegt"),
    "a bar": ("main", "<div class=balken style='width:{}%'></div>", "40", "95"),
    "a menu of months": ("main", "<nav>{}</nav>", listed("März", "Juni", "Juli"), listed("Juni", "Juli", "Oktober")),
    "teasers that only lose": ("side", "<h3>Lesetipps</h3>{}", listed(*STORIES), listed(*STORIES[1:])),
    "a notice among the menus": ("head", "<nav>" + MENU + "<p {}>Heute fährt nichts mehr</nav>", "hidden", ""),
    "a level": ("main", "<p>Luft <span class=stufe-{}></span>", "1", "4"),
    "hours above teasers": ("side", "<table><tr><th>Mo<td>{}</table><h3>Magazin</h3>" + listed(*STORIES), "9–17", "Ruhetag"),
    "a fee below teasers": ("side", "<h3>Lesetipps</h3>" + listed(*STORIES) + "<p>Beitrag<p>{} €", "30", "36"),
    "the next update": ("main", "<p>Próxima actualización: {} de mayo</p>", "3", "9"),
}  # fmt: skip
MINOR = {
    "teasers": ("side", "<h3>Lesetipps</h3>{}", listed(*STORIES[:3]), listed(*STORIES[1:])),
    "a stamp": ("main", "<p>Stand: {}.01.2021</p>", "02", "03"),
    "the day": ("foot", "<p>{}</p>", "03.01.2021", f"{date.today():%d.%m.%Y}"),
    "a clock": ("foot", "<p>mar. 31 mayo, {}</p>", "11:09", "12:43"),
    "visitors": ("foot", "<p>Besucher: {}</p>", "812", "970"),
    "visitors in a sentence": ("foot", "<p>{} people are viewing this now.</p>", "12", "31"),
    "a basket": ("head", "<a href=/korb>Korb ({})</a>", "0", "1"),
    "an advert's frame": ("main", "<iframe src=https://b.test/{} width=300 height=250></iframe>", "a", "b"),
    "a sponsor": ("main", "<div class=publicidad><a rel=sponsored href=/x>Desde {} €</a></div>", "9", "7"),
    "a decoration": ("main", "<img src=/{}.jpg>", "morgen", "abend"),
    "a picture's size": ("main", "<img alt=Plan src=/plan{}>", ".png", "-800x600.webp"),
    "a hashed class": ("main", "<i class=css-{}></i>", "1x9k2", "7bq0z"),
    "a carousel's arrow": ("main", "<button class=slick-prev aria-label=Zurück {}></button>", "disabled", ""),
    "cookies": ("foot", "<p>{} Cookies, damit alles gut läuft.</p>", "Wir setzen", "Diese Seite nutzt"),
    "a build": ("foot", "<p>Fassung {}</p>", "3.2.1", "3.2.7"),
    "a count in a menu": ("head", "<a href=/r>Rezepte ({})</a>", "41", "42"),
    "users online": ("foot", "<p>{} Nutzer online</p>", "14", "23"),
    "a tooltip with the time": ("main", "<p><span title='2021-01-0{}'>Neu</span>", "3", "4"),
    "the days that can be chosen": ("main", "<input type=date name=tag min=2021-01-0{}>", "3", "4"),
    "a class that a script sets": ("main", "<p class='bild {}'>Kai</p>", "lazy", "lazyloaded"),
    "a button's design": ("main", "<a class='btn btn-{}' href=/k>Kontakt</a>", "primary", "secondary"),
    "a label that is spelt out": ("main", "<button aria-label='{}'></button>", "Drucken", "Drucken und sichern"),
    "teasers that get short": ("side", "<h3>Lesetipps</h3>{}", listed("Die Wanderung über die sieben Brücken der Stadt", "Ein langer Tag mit der Försterin im Wald", "Lesen im Winter"), listed("Lesen im Winter", "Pilze im Herbst", "Brot ohne Hefe")),
    "an order": ("main", "{}", listed("Nord", "Süd"), listed("Süd", "Nord")),
}  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("case", NEWS.values(), ids=list(NEWS))
def test_news_alerts_wherever_it_stands(layout, case):
    assert judged(*pages(layout, *case)) == "news"


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("case", MINOR.values(), ids=list(MINOR))
def test_noise_is_minor_until_the_job_asks_for_it(layout, case):
    old, new = pages(layout, *case)
    [seen] = checks(old, new)
    assert seen.minor and not seen.change
    assert judged(old, new, never_minor=list(seen.minor.rules)) == "news"


def test_new_words_are_no_change_of_shape():
    [seen] = checks(*pages("landmarks", "main", "<p class=frei>{} Plätze</p>", 3, 2))
    assert seen.change and not seen.minor


def test_each_body_is_converted_once(monkeypatch):
    read = Mock(wraps=subject.read)
    monkeypatch.setattr(subject, "read", read)
    checks(*pages("landmarks", "main", "<p>{} Plätze</p>", 3, 2, 1), ignore_text=["Deck"])
    assert read.call_count == 3


def test_a_condition_sees_the_news_of_a_sidebar():
    [seen] = checks(*pages("landmarks", "side", "<p>{}</p>", "Noch frei", "Besetzt"), alert_if={"present": "Besetzt"})
    assert seen.verdict.reasons


EDITS = [
    ("<p>{}</p>", "Ebbe", "Flut"), ("<span>{}</span>", "12", "13"), ("<a href=/{}>Plan</a>", "alt", "neu"),
    ("<a href=/p>{}</a>", "Ebbe", "Flut"), ("<img src=/{}.png>", "alt", "neu"), ("<img src=/p.png alt={}>", "Ebbe", "Flut"),
    ("<iframe src=/{}></iframe>", "alt", "neu"), ("<button aria-label={}>Los</button>", "Ebbe", "Flut"),
    ("<i title={}></i>", "Ebbe", "Flut"), ("<button {}>Los</button>", "disabled", ""), ("<input name=n {}>", "disabled", ""),
    ("<p {}>Ebbe</p>", "hidden", ""), ("<b style=display:{}>Ebbe</b>", "none", "inline"), ("<{0}>Ebbe</{0}>", "b", "del"),
    ("<b style=text-decoration:{}>Ebbe</b>", "none", "line-through"), ("<input type=checkbox {}>", "checked", ""),
    ("<input placeholder={}>", "Ebbe", "Flut"), ("<input type=submit value={}>", "Ebbe", "Flut"),
    ("<video src=/{}.mp4></video>", "alt", "neu"), ("<progress value={}></progress>", "1", "2"),
    ("<p>{}</p>", "Ebbe", "EBBE"), ("<p>Ebbe{}</p>", ".", "!"), ("<input name=n {}>", "readonly", ""),
    ("<textarea>{}</textarea>", "Ebbe", "Flut"), ("<img src=/p.png srcset='/{}.png 2x'>", "alt", "neu"),
    ("<b style=color:{}>Ebbe</b>", "green", "red"), ("<b data-status={}>Ebbe</b>", "an", "aus"),
    ("<input type=number max={}>", "4", "2"),
    ("<map><area href=/{}></map>", "alt", "neu"), ("<a href=#{}>Plan</a>", "alt", "neu"),
    ("<div style='background-image:url(/{}.png)'>Ebbe</div>", "alt", "neu"),
]  # fmt: skip
HOLDERS = [
    "div", "nav", "aside", "header", "footer", "form", "dialog", "section", "ul", "div class=cookie-banner",
    "div class=share", "div class=ad-slot", "div class=breadcrumb", "div class=related", "div class=promo",
    "div class=like-count", "div class=helpful", "div class=tag-cloud", "div role=alert", "div hidden",
]  # fmt: skip


@pytest.mark.parametrize("seed", range(4))
def test_every_visible_edit_leaves_a_trace(seed):
    chance = random.Random(seed)
    for markup, *values in EDITS * 5:
        for holder in chance.choices(HOLDERS, k=chance.randrange(4)):
            beside = chance.choice(["", MENU, "<p>Ahoi</p>", "<button>OK</button>", listed(*STORIES)])
            markup = f"<{holder}>{beside}{markup}</{holder.split()[0]}>"
        if "hidden>" in markup and "<textarea" in markup:  # a script's state, which is never shown
            continue
        chance.shuffle(values)
        old, new = pages(chance.choice(list(LAYOUTS)), chance.choice(["head", "main", "side", "foot"]), markup, *values)
        assert judged(old, new) != "none", markup
