"""The edits to a page's lines that are minor wherever they stand, such as a date stamp or another order."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from datetime import date, timedelta
from itertools import permutations
from typing import NamedTuple

from webfresh.extract.content.wording import FILE, LINK, PICTURE, wording
from webfresh.util.relative_times import MARK, MONTH
from webfresh.util.tracking import is_token

_WEEKDAY = r"[^\W\d]{3,10}\.?,? "
_DAY = (
    r"\d{1,4}[./-] ?\d{1,2}[./-] ?\d{1,4}|\d{4} ?[年년] ?\d\d? ?[月월] ?\d\d? ?[日일]"
    rf"|\d\d?(?:st|nd|rd|th|er|\.|º)?[ -](?:de |of )?{MONTH}\.?(?:,?[ -](?:del? )?\d{{4}})?"
    rf"|{MONTH}\.? \d\d?(?:st|nd|rd|th)?,? \d{{4}}|{MONTH}\.? \d\d?(?:st|nd|rd|th)?\b"
)
_TIME = (
    r"\d\d?(?:[:.h]\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]\.?m\b\.?)?| ?[ap]\.?m\b\.?)(?: ?(?:uhr|h|z|utc|[a-z]{1,3}t)\b)?"
)
_SMALL_WORDS = r"(?:[\s,:@|–—-]*[^\W\d]{1,3}\b){0,2}[\s,:@|–—-]*"  # "on", "um", "a las"
MOMENT = rf"(?:(?:{_WEEKDAY}(?:den |le )?)?(?:{_DAY})(?:t?{_SMALL_WORDS}{_TIME})?|{_TIME}(?:{_SMALL_WORDS}(?:{_DAY}))?)"
# No sign tells a stamp from a deadline, other than its words.
_STAMP_WORDS = (
    r"(?<!\bbe )(?:updated|modified|reviewed|revised|generated|refreshed|edited)"
    r"|(?:last|latest) (?:update|change[ds]?|checked|modification|revision|built)|(?:^|data |current |accurate )as of"
    r"|stand|aktualisiert|zuletzt (?:geändert|bearbeitet|geprüft)|letzte (?:aktualisierung|änderung)|letztes update"
    r"|(?<!prochaine )mise? à jour|modifiée?|vérifiée?|actualisée?|dernière modification"
    r"|actualizad[oa]|modificad[oa]|(?<!próxima )(?:actualización|modificación|atualização)|atualizad[oa]"
    r"|aggiornat[oa]|ultim[oa] (?:aggiornamento|modifica)|bijgewerkt|gewijzigd|uppdaterad|op[pd]+ateret?|päivitetty"
    r"|aktualizacja|обновлено|最終更新日?|更新日|更新时间"
)
_STAMP = re.compile(rf"\b({_STAMP_WORDS}){_SMALL_WORDS}(?:{MOMENT}|{MARK})")
_STAMP_LABEL = re.compile(rf"\b(?:{_STAMP_WORDS}){_SMALL_WORDS}$")
_BARE_MOMENT = re.compile(rf"\W*{MOMENT}\W*")
_SECONDS = re.compile(r"\d:\d\d:\d\d")
_MONTH_STARTS = [
    re.compile(rf"\b(?:{start})", re.I)
    for start in (
        "j[aä]n|ene|gen", "f[eé][bv]", "m[aä]r[csz]|mar\\b|maart", "a[pvb]r", "ma[iy]|mei|mag", "jun|juin|giu",
        "jul|juil|lug", "a[uog]", "se[pt]", "o[ckt]t|out", "nov", "d[eéi][cz]",
    )
]  # fmt: skip
_DATE_FIGURE = re.compile(r"(?<![:\d])\d{1,4}(?![:\d])")
_LONGEST_STAMP = 200  # characters of its line
_MOST_STAMP_BARS = 3  # as in a row of a label and its value

_PARAMETER = re.compile(r"(?<=[?&])([^=&#]*)=([^&#]*)")
NAMES_A_THING = re.compile(r"(?:^|[_-])id$|key|list|doc|file")
_DIGITS = re.compile(r"\d+")
_LAST_STEPS = 2  # of a path, which name the page wherever its section has moved
_PUNCTUATION = re.compile(r"(?<!\d)[\s.,:;]+|[\s.,:;]+(?!\d)(?![\s.,:;]+\d)")
_LONG_LINE = 100  # characters, from which a line says something without its neighbours


class Mask(NamedTuple):
    """A rule that takes out of a line what may change in silence. It gets the line, and the one above it."""

    name: str
    reason: str
    apply: Callable[[str, str], str]


def is_moment(line: str) -> bool:
    """Whether a line is just a date or a time."""
    return len(line) < _LONGEST_STAMP and bool(_BARE_MOMENT.fullmatch(line.lower()))


def is_to_come(moment: str) -> bool:
    """Whether a date with a year is after today everywhere on earth, whichever of its figures is the month."""
    figures = list(map(int, _DATE_FIGURE.findall(moment)))
    tomorrow = date.today() + timedelta(1)
    year = max(figures, default=0)
    if year != tomorrow.year:
        return year > tomorrow.year
    figures.remove(year)
    named = [month for month, start in enumerate(_MONTH_STARTS, 1) if start.search(moment)]
    readings = [(month, day) for month in named for day in figures[:1]] or list(permutations(figures[:2], 2))
    return all(reading > (tomorrow.month, tomorrow.day) for reading in readings)


def _unless_to_come(stamp: re.Match[str]) -> str:
    """As in "Revised: 12 March 2030", which gives a new deadline."""
    if is_to_come(stamp[0][len(stamp[1]) :]):
        return stamp[0]
    return stamp[1]


def _without_stamp(line: str, above: str) -> str:
    """In a row, or after a link, the date tells which item has changed."""
    if len(line) >= _LONGEST_STAMP or line.count("|") > _MOST_STAMP_BARS or line.startswith("["):
        return line
    if is_moment(line) and not is_to_come(line):
        is_clock = _SECONDS.search(line) and len(_DIGITS.findall(line)) > 4
        if is_clock or _STAMP_LABEL.search(above[-_LONGEST_STAMP:].lower()):
            return MARK
    unstamped, count = _STAMP.subn(_unless_to_come, line.lower())
    if count:
        return unstamped
    return line


def _without_addresses(line: str, _: str) -> str:
    return LINK.sub(lambda link: f"[{link[1]}]({_page_named(link[2])})", line)


def _page_named(target: str) -> str:
    """What is left of an address when its site, its section or its tokens change. A new figure may be a new edition."""
    if FILE.search(target) or "@" in target or target.startswith("tel:"):
        return target
    address, _, query = target.partition("#")[0].partition("?")
    if PICTURE.search(address):
        query = ""
    host, *steps = address.replace("/index.php/", "/").split("/")
    site = max(host.split(".")[-3:-1] or [host], key=len)
    figures = _DIGITS.findall("/".join(steps[:-_LAST_STEPS]))
    return " ".join([site, *figures, *steps[-_LAST_STEPS:], _PARAMETER.sub(_without_token, f"?{query}")])


def _without_token(parameter: re.Match[str]) -> str:
    if is_token(parameter[2]) and not NAMES_A_THING.search(parameter[1].lower()):
        return parameter[1]
    return parameter[0]


def _without_blank_links(line: str, _: str) -> str:
    if "[](" not in line:
        return line
    return LINK.sub(_unless_blank, line).strip()


def _unless_blank(link: re.Match[str]) -> str:
    if link[1] or FILE.search(link[2]) or PICTURE.search(link[2]):
        return link[0]
    return ""


def _without_style(line: str, _: str = "") -> str:
    return _PUNCTUATION.sub("", line.casefold())


MASKS = [
    Mask("blank-link", "a link that shows no words", _without_blank_links),
    Mask("address", "another address for the same page", _without_addresses),
    Mask("date-stamp", "the date on which the page was updated", _without_stamp),
    Mask("style", "letter case, spacing, punctuation or the way a date or an address is written", _without_style),
]
REASONS = {mask.name: mask.reason for mask in MASKS} | {"order": "the same lines in another order"}


class Edit:
    """Two lists of lines, each line with a key that is the same where a rule calls the difference minor."""

    def __init__(self, old: list[str], new: list[str], never_minor: Collection[str]) -> None:
        self.old = old
        self.new = new
        self.old_keys = list(old)
        self.new_keys = list(new)
        self.rules: list[str] = []  # those that explain a part of the difference
        self._never_minor = never_minor
        self._unmatched = self._differing()
        self._apply("style", lambda line, _: wording(line).strip())
        for mask in MASKS:
            if mask.name not in never_minor:
                self._apply(mask.name, mask.apply)

    def _differing(self) -> Counter[str]:
        """The keys that one side has more of than the other."""
        old = Counter(filter(None, self.old_keys))
        new = Counter(filter(None, self.new_keys))
        return (old - new) + (new - old)

    def _apply(self, name: str, mask: Callable[[str, str], str]) -> None:
        for lines, keys in ((self.old, self.old_keys), (self.new, self.new_keys)):
            for number, key in enumerate(keys):
                if key in self._unmatched:
                    keys[number] = mask(key, lines[number - 1] * (number > 0))
        before = self._unmatched.total()
        self._unmatched = self._differing()
        if self._unmatched.total() < before and name not in self.rules:
            self.rules.append(name)

    def removed(self) -> list[int]:
        """The numbers of the old lines that no rule explains."""
        return _surplus(self.old_keys, self.new_keys)

    def added(self) -> list[int]:
        return _surplus(self.new_keys, self.old_keys)

    def minor_by(self) -> list[str]:
        """The rules by which the whole edit is minor. None are if it is not."""
        if self._unmatched:
            if "style" in self._never_minor or not self._is_rewrapped():
                return []
            return list(dict.fromkeys([*self.rules, "style"]))
        if list(filter(None, self.old_keys)) == list(filter(None, self.new_keys)):
            return self.rules or ["style"]
        if "order" in self._never_minor or _in_context(self.old, self.old_keys) != _in_context(self.new, self.new_keys):
            return []
        return [*self.rules, "order"]

    def _is_rewrapped(self) -> bool:
        old = "".join(self.old_keys)
        return old == "".join(self.new_keys) and _figures(self.old_keys) == _figures(self.new_keys)


def _figures(keys: list[str]) -> list[str]:
    return _DIGITS.findall(" ".join(keys))


def _surplus(keys: list[str], others: list[str]) -> list[int]:
    left = Counter(others)
    numbers = []
    for number, key in enumerate(keys):
        left[key] -= 1
        if key and left[key] < 0:
            numbers.append(number)
    return numbers


def _in_context(lines: list[str], keys: list[str]) -> Counter[tuple[str, str]]:
    """Each line with the one that gives it its meaning: a price belongs to its product, and an item to its list."""
    found: Counter[tuple[str, str]] = Counter()
    section = caption = above = ""
    for line, key, below in zip(lines, keys, [*lines[1:], ""], strict=False):
        if not key:
            continue
        if line.startswith("#"):
            caption = key
            if below.startswith("#"):
                section = key
            found[section, key] += 1
        elif line.startswith(("* ", "| ", "[")) or len(line) >= _LONG_LINE:
            found[caption, key] += 1
        else:
            found[above, key] += 1
            if below.startswith(("* ", "| ")) or line.endswith(":"):
                caption = key
        above = key
    return found
