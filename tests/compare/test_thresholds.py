"""Each threshold of the comparison, from both sides."""

import pytest

import webfresh
from tests.compare.test_judging import LAYOUTS, MENU, TEXT, listed
from tests.judging import checks, judged
from webfresh.compare.diff import amounts
from webfresh.compare.diff.summary import summary_of
from webfresh.compare.diff.unified import hunks
from webfresh.compare.ignore_rules import rule_for
from webfresh.model.changes import Change
from webfresh.model.entries import Entry

STORIES = [f"Eine Reise nach {place}" for place in ("Amrum", "Borkum", "Juist", "Sylt")]


def names(count, start="w"):
    """Different words with no figure in them."""
    return [f"{start}{chr(97 + at // 26)}{chr(97 + at % 26)}" for at in range(count)]


def words(count):
    return " ".join(names(count))


def each(markup, count, start="w"):
    return "".join(markup.replace("{}", name) for name in names(count, start))


def is_news(place, old, new):
    empty = dict.fromkeys(("head", "main", "side", "foot", "menu"), "") | {"text": TEXT}
    return judged(*(LAYOUTS["landmarks"].format(**empty | {place: markup}) for markup in (old, new))) == "news"


def edited(place, markup, old, new):
    return is_news(place, markup.replace("@", old), markup.replace("@", new))


def summary(old, new):
    return summary_of(Change(hunks(old, new)))


def summary_of_unhiding(text):
    [seen] = checks(*(f"<h1>Kai</h1>{TEXT}<p {state}>{text}</p>" for state in ("hidden", "")))
    return seen.change.summary


def after_a_move(count):
    """The first lines go to the end, and others take their place."""
    moved, kept = each("{}\n", count), each("{}\n", 9, "k")
    return summary(moved + kept, each("a long new line, {}\n", count, "b") + kept + moved)


def titles_named(titles):
    told = summary_of(Change(entries=[Entry("", title, "", "", "") for title in titles]))
    return all(title in told for title in titles)


def has_a_rule_for_each_line(count):
    job = webfresh.build([{"url": "file:x"}], database="unused").jobs[0]
    page = f"{words(60)}\nRead on\n@Contact us"
    return (
        "between"
        not in rule_for(job, page.replace("@", ""), page.replace("@", each("Tip for {}\n", count))).description
    )


# What holds up to a number, and not for the next.
THRESHOLDS = {
    "words that are no sentence": (4, lambda n: not is_news("foot", each("<p>{}", 5, "a"), f"<p>{words(n)}")),
    "words that are no phrase": (2, lambda n: not edited("head", f"<nav>{MENU}<a href=/a>@</a></nav>", "Neu", words(n))),
    "words of a label": (2, lambda n: is_news("side", listed(words(n), "Karte"), listed(" ".join(names(n, "b")), "Karte"))),
    "words of a list's heading": (6, lambda n: edited("side", f"<h3>Stellen {words(n - 1)}</h3>@", listed(*STORIES[:3]), listed(*STORIES[1:]))),
    "lines of a small edit": (4, lambda n: is_news("foot", each("<p>{}", n - 1, "a"), "<p>Ahoi")),
    "lines of a short list": (40, lambda n: is_news("side", listed(*names(n - 1)), listed(*names(n)))),
    "links of a short menu": (12, lambda n: is_news("menu", listed(*names(n - 1)), listed(*names(n)))),
    "links that are no list": (2, lambda n: edited("foot", each("<p><a href=/{}>{}</a>", n - 1) + "<p><a href='/@'>@</a>", words(5), " ".join(names(5, "b")))),
    "lines between the links of a list": (3, lambda n: not edited("foot", "<p><a href=/k>Karte</a>" + each("<p>{}", n) + "<li><a href='/@'>@</a>", words(5), " ".join(names(5, "b")))),
    "letters that are no stem": (4, lambda n: not edited("side", f"<h3>{'Stellen'[:n]}xyz</h3>@", listed(*STORIES[:3]), listed(*STORIES[1:]))),
    "a counter's growth": (1050, lambda n: not edited("foot", "<p>Fahrgäste @", "1.000", f"1.{n - 1000:03}")),
    "characters of a page with only a stamp": (199, lambda n: judged(*(f"<p>{'a' * (n - 18)}<p>Stand: 0{day}.01.2021" for day in "23")) == "news"),
    "characters of a stamp's line": (199, lambda n: not edited("main", f"<p>{'a' * (n - 18)} Stand: 0@.01.2021", "2", "3")),
    "cells of a stamp's row": (2, lambda n: not edited("main", f"<table><tr>{each('<td>{}', n - 1)}<td>Stand: 0@.01.2021</table>", "2", "3")),
    "steps that name a page": (2, lambda n: edited("main", f"<a href=/x/@{each('/{}', n - 1)}>Plan</a>", "alt", "neu")),
    "characters of a line that needs its place": (99, lambda n: is_news("main", f"<p>{'a' * n}<p>{'b' * n}<h2>E</h2>", f"<p>{'b' * n}<p>{'a' * n}<h2>E</h2>")),
    "shapes that change at once": (3, lambda n: edited("main", "<i class=ampel-@></i>" * n, "gruen", "rot")),
    "tooltips that change at once": (3, lambda n: edited("main", "<abbr title=@>B</abbr> " * n, "gilt", "ruht")),
    "parameters of a frame": (3, lambda n: edited("main", f"<iframe src='https://b.test/?a=@{each('&{}=1', n - 1)}'></iframe>", "alt", "neu")),
    "pictures with no description": (3, lambda n: edited("main", "<img src=/plan-@.png>" + each("<img src=/{}.png>", n - 1), "02", "03")),
    "pictures with one": (12, lambda n: edited("main", "<img alt=Plan src=/@.png>" + each("<img alt={} src=/{}.png>", n - 1), "alt", "neu")),
    "gauges": (2, lambda n: edited("main", "<div aria-valuenow=@></div>" * n, "4", "9")),
    "characters of a hidden control": (14, lambda n: not edited("main", f"<label @>{'a' * n}</label>", "hidden", "")),
    "elements of a shape": (5, lambda n: edited("main", f"<div class=@>{each('<em>{}</em> ', n - 1)}</div>", "frei", "voll")),
    "elements whose classes are followed": (200, lambda n: edited("main", each("<p>{}", n - 4) + "<p class=@>Kai", "frei", "voll")),
    "characters that name an element": (60, lambda n: "z" in summary_of_unhiding("a" * (n - 1) + "z")),
    "nodes that name an element": (30, lambda n: "z" in summary_of_unhiding("a" + "<wbr>" * (n - 3) + "z")),
    "characters of a replacement": (48, lambda n: "…" not in summary("We say " + "a" * n + " to all of you", "We say b to all of you")),
    "characters of an addition": (100, lambda n: "…" not in summary("", "a" * n)),
    "characters that need a neighbour": (24, lambda n: "after" in summary(words(9), f"{words(9)} {'b' * n}")),
    "words of a figure's label": (5, lambda n: names(1)[0] in summary(f"{words(n)} 3 here", f"{words(n)} 4 here")),
    "lines that are read": (60, lambda n: "and more" not in summary("", each("{}\n", n))),
    "lines that move without a list being sorted": (2, lambda n: not after_a_move(n).startswith("Added")),
    "characters of a line that may be a stamp": (79, lambda n: "never" in summary(*(f"{'a' * (n - 20)} as of {month} 2026\n-\nWe {verb} sell" for month, verb in (("June", "never"), ("July", "may"))))),
    "characters of a figure": (99, lambda n: amounts.are_figures("1" * (n - 4) + " EUR", "2 EUR")),
    "titles that are named": (3, lambda n: titles_named(names(n))),
    "characters after which no title is named": (49, lambda n: titles_named(["a" * n, "Cook"])),
    "hundred-thousandths that are no percentage": (49, lambda n: "%" not in amounts.summary("100000 EUR", f"{100000.5 + n} EUR")),
    "lines that are ignored one by one": (3, has_a_rule_for_each_line),
}  # fmt: skip


@pytest.mark.parametrize(("most", "holds"), THRESHOLDS.values(), ids=list(THRESHOLDS))
def test_a_threshold(most, holds):
    assert (holds(most), holds(most + 1)) == (True, False)
