"""Whether a change in what was set aside is news all the same.

Markup cannot tell whether a sidebar is the subject, but its change often can. Other links are teasers, while another
date, amount, state or sentence is news.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import groupby
from typing import NamedTuple

from webfresh.compare import slight, wordless
from webfresh.extract.content.rules import LISTS
from webfresh.extract.content.terms import announces_change, contacts
from webfresh.extract.content.wording import ATTENTION, FILE, LINK, NOTICE, PRICE
from webfresh.model.content import Part
from webfresh.util.relative_times import MONTH

_EDGES = ("header", "footer")
_CONTROLS = ("navigation", "sign-in", "widget", "sharing")  # parts that are kept as plain words
_SENTENCE = 5  # words
_PHRASE = 3  # words. A link with fewer is a label, and no headline.
_LONGEST_HEADING = 7  # words, of a list
_SMALL_EDIT = 4  # lines. More in a header or a footer are a new design.
_SHORT_LIST = 40  # lines. A longer one is the menu of a whole site.
_SHORT_MENU = 12  # links. Such a menu seldom changes, while that of a whole site often does.
_NEAR = 4  # lines on each side, among which a list has its other links
_LEAST_LIST = 3  # links
_STEM = 5  # letters that two forms of a word share
_SMALL_WORDS = frozenset((
    "about", "your", "with", "from", "more", "this", "that", "what", "news", "eine", "einer", "unser", "über", "mehr",
    "pour", "avec", "nous", "dans", "notre", "votre", "plus", "para", "sobre", "nuest",
))  # fmt: skip
_MOST_TICK = 0.05  # of its value, by which a counter grows between two checks

_FIGURE = re.compile(r"(?<![\w-])v?\d")
_NUMBER = re.compile(r"\d+(?:[.,:/ -]\d+)*")
_COUNT_IN_BRACKETS = re.compile(r"\(\d+\)")
_BARE_COUNT = re.compile(r"\d*(?:[., ]\d{3})*|\d+(?:[.,]\d)? ?[km]", re.I)
_BASKET = re.compile(r"cart|basket|\bbag\b|korb|panier|carr(?:it|ell)o|cesta|winkel", re.I)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[.,]\d{3})+|[1-9]\d{0,2} \d{3}|\d(?: \d){3,}")
_PATCH_LEVEL = re.compile(r"(?<![\d.])(\d+\.\d+)(?:\.\d+){1,2}(?![\d.])")
_LABELLED_TALLY = re.compile(r"(?:\D*: ?)?[1-9]\d{4,}")
_AUDIENCE = rf"{ATTENTION}|stars?|sterne|étoiles|estrellas|visit(?:s|ors?|eurs?|antes?)|besucher|hits|(?:\w+ )?online"
_TALLY = r"\d(?:[\d.,]| (?=\d{3}\b))*[kme]?"
_LOOKED = r"(?:\w+ ){1,4}(?:visited|viewed|viewing|besucht|angesehen|visité|consulté|regardent|visitado|viendo)"
_ATTENTION = re.compile(rf"{_TALLY} ?(?:{_AUDIENCE}|{_LOOKED})\b|(?:\b(?:{_AUDIENCE}):|★) ?{_TALLY}", re.I)
_DATE = re.compile(rf"\b\d\d?\w{{0,2}}\.? (?:de )?{MONTH}|\b{MONTH}\.? \d\d?\b", re.I)
_YEAR = re.compile(r"\b20\d\d\b")
_EDITION = re.compile(rf"{_YEAR.pattern}|\b{MONTH}$", re.I)
_CONTACT = re.compile(r"\]\((?:tel|mailto):|©")
_WORD = re.compile(r"[^\W\d]+")
_PICTURE = re.compile(r"!\[[^\]]*\]")
_ODD_MINUTE = re.compile(r"\d:\d[1-46-9]")  # no event begins then


class Line(NamedTuple):
    """A line that was removed or added."""

    text: str
    words: str  # without addresses
    target: str  # of its link, if it is nothing else
    is_listed: bool  # as a link among links, or as part of a teaser
    heading: str
    neighbours: int  # the lines of its part
    number: int


class Difference(NamedTuple):
    """What has changed in the parts that one rule set aside."""

    rule: str
    removed: list[Line]
    added: list[Line]
    title: str  # of the page
    has_as_many_links: bool = False  # in all the parts. Shorter headlines may make a menu of the same teasers.

    def own(self) -> list[Line]:
        """The lines that say something of their own, and do not just lead elsewhere."""
        return [line for line in self.removed + self.added if not line.is_listed]


class Sign(NamedTuple):
    name: str
    reason: str
    shows: Callable[[Difference], bool]


def _states_a_fact(change: Difference) -> bool:
    return any(_is_fact(line.words) for line in change.own())


def _says_something_new(change: Difference) -> bool:
    """A promotion that has ended is no news, and neither are the labels of a new design."""
    added = [line for line in change.added if not line.is_listed]
    if change.rule in ("sidebar", "alert"):
        return bool(change.own())
    if change.rule in _EDGES and not change.added and len(change.removed) == 1:
        return any(not line.target and _has_words(line) for line in change.removed)
    if change.rule not in _EDGES or any(_is_sentence(line) for line in added):
        return bool(added)
    return bool(added) and len(change.removed + change.added) <= _SMALL_EDIT and any(map(_has_words, added))


def _has_another_figure(change: Difference) -> bool:
    """As in "Free delivery over £40", which may be a link like any other. Each teaser has figures of its own."""
    before = {_outline(line): line for line in change.removed}
    for line in change.added:
        old = before.get(_outline(line))
        if not old or old.words == line.words or "](" not in line.text:
            continue
        if change.rule == "teasers":
            if line.target and old.target == line.target:
                return True
        elif _has_words(line) or (line.target and old.target == line.target):
            return True
    return False


def _has_another_state(change: Difference) -> bool:
    before = {line.target: _state(line) for line in change.removed if line.target}
    return any(before.get(line.target, _state(line)) != _state(line) for line in change.added)


def _has_another_label(change: Difference) -> bool:
    """Teasers have headlines, and push one another along. A link that is edited in its place is none."""
    if change.rule == "teasers" or not len(change.removed) == len(change.added) == 1:
        return False
    old, new = change.removed[0], change.added[0]
    if old.words == new.words or old.number != new.number or new.neighbours > _SHORT_LIST:
        return False
    return _has_words(new) and (old.target == new.target or _is_no_other_headline(old.words, new.words))


def _is_no_other_headline(old: str, new: str) -> bool:
    before, after = old.split(), new.split()
    shared = len(set(before) & set(after))
    return min(len(before), len(after)) < _PHRASE or 2 * shared > len(after)


def _is_edited_among_teasers(change: Difference) -> bool:
    """A box of teasers may also hold opening hours. With no link changed, no teaser has come or gone."""
    lines = change.removed + change.added
    if change.rule != "teasers" or not change.added or len(lines) > _SMALL_EDIT:
        return False
    return not any("](" in line.text or PRICE.search(line.words) or slight.is_moment(line.words) for line in lines)


def _has_grown(change: Difference) -> bool:
    """Teasers take one another's place. A list that only gains is a record, and so is one that only loses."""
    if change.has_as_many_links:
        return False
    if change.rule in (*_EDGES, "banner") and (change.removed or len(change.added) > 1):
        return False
    lost, gained = (
        {line.heading for line in side if line.target and line.neighbours <= _SHORT_LIST}
        for side in (change.removed, change.added)
    )
    if change.rule in LISTS and lost and not change.added:
        return True
    # A list under a new heading may be the old one.
    return len(gained) > len(lost) and sum(bool(line.target) for line in change.removed) < len(change.added)


def _has_another_edition(change: Difference) -> bool:
    """A menu of months or years moves on as teasers do."""
    labels = {line.words for line in change.added if line.neighbours <= _SHORT_LIST}
    labels -= {line.words for line in change.removed}
    return change.rule == "menu" and any(len(each.split()) <= _PHRASE and _EDITION.search(each) for each in labels)


def _is_on_the_subject(change: Difference) -> bool:
    """As "Latest vacancies" is, on the page "Vacancies"."""
    stems = _stems(change.title)
    return change.rule not in _EDGES and any(stems & _stems(line.heading) for line in change.removed + change.added)


def _has_a_document(change: Difference) -> bool:
    return change.rule != "footer" and any(FILE.search(line.target) for line in change.added)


SIGNS = [
    Sign("fact", "a date, an amount or a warning has come, gone or changed", _states_a_fact),
    Sign("words", "there are new words that are not a link in a list", _says_something_new),
    Sign("figure", "a link has another figure", _has_another_figure),
    Sign("state", "a link has another state", _has_another_state),
    Sign("label", "one link has other words", _has_another_label),
    Sign("edit", "the teasers stay, and a line among them is another", _is_edited_among_teasers),
    Sign("growth", "a short list has gained a link, and lost none", _has_grown),
    Sign("edition", "a menu has another month or year", _has_another_edition),
    Sign("topic", "a list is headed like the page", _is_on_the_subject),
    Sign("document", "there is a new document", _has_a_document),
]


def is_news(
    rule: str, old: Sequence[Part], new: Sequence[Part], title: str, *, is_terms: bool, never_minor: Collection[str]
) -> bool:
    """`old` and `new` are all the parts, since a line may only have moved from one to another."""
    if rule in _CONTROLS:
        return not is_terms and _is_news_in_controls(old, new, rule)
    old, new = ([part for part in parts if part.is_judged] for parts in (old, new))
    old_lines, new_lines = _lines(old, rule), _lines(new, rule)
    if old_lines == new_lines:
        return False
    if rule in wordless.JUDGES:
        return not is_terms and wordless.JUDGES[rule](old_lines, new_lines)
    edit = slight.Edit(old_lines, new_lines, never_minor)
    if not (edit.removed() or edit.added()):
        return not (edit.minor_by() or rule in LISTS or is_terms)  # values have changed places
    removed = _described(old, rule, edit.removed(), _elsewhere(new, old, rule))
    added = _described(new, rule, edit.added(), _elsewhere(old, new, rule))
    change = Difference(rule, removed, added, title, _links(old) == _links(new))
    change = _without_ticks(_with_teasers_marked(change))
    if is_terms:
        return _bears_on_terms(change)
    change = _without_routine(change)
    return any(sign.shows(change) for sign in SIGNS)


def _is_news_in_controls(old: Sequence[Part], new: Sequence[Part], rule: str) -> bool:
    """A menu bar may hold a version, a date or a state, and a short menu says what is on offer."""
    removed, added = _plain_surplus(old, new, rule), _plain_surplus(new, old, rule)
    lost, gained = ([line for line in side if line.target] for side in (removed, added))
    removed, added = ([line for line in side if not line.target] for side in (removed, added))
    if len(removed + added) > _SMALL_EDIT:
        return False
    change = _without_respelt(_without_ticks(Difference("header", removed, added, "")))
    lines = [line for line in change.removed + change.added if "©" not in line.words]
    if all(_BARE_COUNT.fullmatch(line.words) for line in lines):
        return False
    is_same_blocks = _count(old, rule) == _count(new, rule)
    is_short_menu = rule == "navigation" and all(line.neighbours <= _SHORT_MENU for line in lines)
    if is_short_menu and is_same_blocks and bool(lost) != bool(gained):
        return True
    if lost or (gained and not is_same_blocks):
        return False
    if gained:
        return any(NOTICE.search(line.words) for line in lines)
    if any(_is_fact(line.words) or _is_empty(line) for line in lines):
        return True
    return rule == "navigation" and any(len(line.words.split()) >= _PHRASE for line in lines)


def _plain_surplus(parts: Sequence[Part], others: Sequence[Part], rule: str) -> list[Line]:
    """The lines that only `parts` have. Each is some words or a link's target, and its neighbours are the links."""
    known = set(_lines(others, rule))
    found = {}
    for part in parts:
        if part.rule != rule:
            continue
        links = part.text.count("[](")
        for text in part.text.split("\n"):
            if text not in known:
                found[text] = Line(text, _words(text), _sole_target(text), False, "", links, 0)
    return list(found.values())


def _count(parts: Sequence[Part], rule: str) -> int:
    return sum(part.rule == rule for part in parts)


def _without_respelt(change: Difference) -> Difference:
    """Less the lines that differ only in their case, or in a count such as that of "Recipes (41)"."""
    before, after = ({_gist(line) for line in side} for side in (change.removed, change.added))
    return change._replace(
        removed=[line for line in change.removed if _gist(line) not in after],
        added=[line for line in change.added if _gist(line) not in before],
    )


def _gist(line: Line) -> tuple[str, tuple[bool, ...]]:
    return line.words.casefold(), _state(line)


def _without_routine(change: Difference) -> Difference:
    """Less what is said about cookies; and in a header or a footer, less the links that only lead elsewhere."""
    same = set()
    if change.rule in _EDGES:
        before = {(line.words, _state(line)) for line in change.removed}
        kept = (line for line in change.added if not (_CONTACT.search(line.text) or FILE.search(line.target)))
        same = {line.words for line in kept if (line.words, _state(line)) in before}
    removed, added = (
        [line for line in side if line.words not in same and not _is_on_cookies(line, change.rule)]
        for side in (change.removed, change.added)
    )
    return change._replace(removed=removed, added=added)


def _is_on_cookies(line: Line, rule: str) -> bool:
    return rule != "sidebar" and "cookies" in line.words.lower() and not _is_fact(line.words)


def _is_fact(words: str) -> bool:
    return bool(_FIGURE.search(words) or NOTICE.search(words))


def _bears_on_terms(change: Difference) -> bool:
    """Whoever watches terms wants none of the site's other news."""
    lines = change.own()
    if any(announces_change(line.words) for line in lines):
        return True
    is_replacement = len(change.removed) == len(change.added) == 1
    if not (is_replacement and len(lines) == 2):
        return False
    old, new = (contacts(line.text) for line in lines)
    return bool(old and new) and old != new


def _lines(parts: Sequence[Part], rule: str) -> list[str]:
    return [line for part in parts if part.rule == rule for line in part.text.split("\n")]


def _links(parts: Sequence[Part]) -> int:
    return sum(part.text.count("](") for part in parts if part.rule not in wordless.JUDGES)


def _elsewhere(parts: Sequence[Part], others: Sequence[Part], rule: str) -> set[str]:
    """The lines that other rules have in `parts`, and not in `others`; and their headings, which a list repeats."""
    here, there = (
        Counter(line for part in each if part.rule != rule for line in part.text.split("\n"))
        for each in (parts, others)
    )
    return {*(here - there), *(line for line in here if line.startswith("#") and rule in LISTS)}


def _described(parts: Sequence[Part], rule: str, numbers: list[int], moved: set[str]) -> list[Line]:
    wanted = set(numbers)
    found = []
    start = 0
    for part in parts:
        if part.rule != rule:
            continue
        texts = part.text.split("\n")
        targets = list(map(_sole_target, texts))
        has_one_price = sum(bool(PRICE.search(text)) for text in texts) == 1  # teasers for goods have one each
        heading = ""
        for at, (text, target) in enumerate(zip(texts, targets, strict=True)):
            if start + at in wanted and text not in moved:
                near = sum(map(bool, targets[max(at - _NEAR, 0) : at + _NEAR + 1]))
                is_item = text.startswith(("* ", "## ")) and near > 1
                is_among_links = is_item or near >= _LEAST_LIST or text.count("](") >= _LEAST_LIST
                is_fee = has_one_price and "](" not in text and bool(PRICE.search(text))
                is_of_list = (rule == "teasers" and not is_fee) or (rule == "menu" and "](" in text)
                is_listed = is_of_list or (rule != "alert" and bool(target) and is_among_links)
                found.append(Line(text, _words(text), target, is_listed, heading, len(texts), start + at))
            if text.startswith("#") and not target and len(text.split()) <= _LONGEST_HEADING:
                heading = text
        start += len(texts)
    return found


def _sole_target(text: str) -> str:
    """Where a line leads, if it is links and nothing else. A telephone number or a mail address is a fact."""
    link = LINK.search(_PICTURE.sub("", text))
    if not link or _CONTACT.search(text):
        return ""
    rest = LINK.sub("", _PICTURE.sub("", text)).replace("(disabled)", "")
    if any(map(str.isalnum, _COUNT_IN_BRACKETS.sub("", rest).lstrip("0123456789"))):
        return ""
    return link[2]


def _words(text: str) -> str:
    return _COUNT_IN_BRACKETS.sub("", LINK.sub(r"\1", text.replace("![", "").replace("]]", "]"))).strip("*# ")


def _with_teasers_marked(change: Difference) -> Difference:
    """Where links take one another's place, the dates and blurbs next to them belong to them."""
    if not all(any(line.is_listed for line in side) for side in (change.removed, change.added)):
        return change
    sides = []
    for side in (change.removed, change.added):
        marked = []
        for _, run in groupby(enumerate(side), key=lambda each: each[1].number - each[0]):
            lines = [line for _, line in run]
            is_teaser = any(line.is_listed for line in lines)
            marked += [line._replace(is_listed=is_teaser) for line in lines]
        sides.append(marked)
    return change._replace(removed=sides[0], added=sides[1])


def _without_ticks(change: Difference) -> Difference:
    """Less the clocks and counters: the date, a large number that has grown a little, and a build."""
    removed = change.removed
    added = change.added
    if any(_is_clock(line, change.rule) for line in added):
        removed, added = ([line for line in side if not slight.is_moment(line.words)] for side in (removed, added))
    before = {_outline(line): line for line in removed}
    ticks = {_outline(line) for line in added if _has_ticked(before.get(_outline(line)), line)}
    if change.rule == "footer":
        releases = {_PATCH_LEVEL.sub(r"\1", line.words) for line in removed}
        builds = (line for line in added if _PATCH_LEVEL.search(line.words))
        ticks.update(_outline(line) for line in builds if _PATCH_LEVEL.sub(r"\1", line.words) in releases)
    return change._replace(
        removed=[line for line in removed if _outline(line) not in ticks],
        added=[line for line in added if _outline(line) not in ticks],
    )


def _is_clock(line: Line, rule: str) -> bool:
    """A date or a time that stands alone at the page's edge, and announces nothing that is to come."""
    if rule not in (*_EDGES, "margin") or not slight.is_moment(line.words):
        return False
    if _YEAR.search(line.words):
        return not slight.is_to_come(line.words)
    return bool(_ODD_MINUTE.search(line.words))


def _has_ticked(old: Line | None, new: Line) -> bool:
    if old is None or old.words == new.words:
        return False
    if _ATTENTION.sub("", old.words) == _ATTENTION.sub("", new.words):
        return True
    pairs = [pair for pair in zip(_figures(old), _figures(new), strict=False) if pair[0] != pair[1]]
    if len(pairs) != 1 or PRICE.search(new.words) or _CONTACT.search(new.text):
        return False
    if not all(_GROUPED.fullmatch(figure) or _LABELLED_TALLY.fullmatch(new.words) for figure in pairs[0]):
        return False
    before, after = (int(re.sub(r"\D", "", figure)[:15]) for figure in pairs[0])
    return before < after <= before * (1 + _MOST_TICK)


def _outline(line: Line) -> str:
    return _NUMBER.sub("0", _DATE.sub("0", line.words))


def _figures(line: Line) -> list[str]:
    return _NUMBER.findall(line.words)


def _state(line: Line) -> tuple[bool, ...]:
    return "(disabled)" in line.text, "~~" in line.text, bool(NOTICE.search(line.words)), _is_empty(line)


def _is_empty(line: Line) -> bool:
    return "(0)" in line.text and not _BASKET.search(line.text)


def _has_words(line: Line) -> bool:
    """Other than those that describe an icon."""
    return bool(_WORD.search(LINK.sub(r"\1", _PICTURE.sub("", line.text))))


def _is_sentence(line: Line) -> bool:
    return len(line.words.split()) >= _SENTENCE


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in _WORD.findall(_words(text).lower()) if len(word) >= _STEM - 1} - _SMALL_WORDS
