"""What changes in a text while its subject does not."""

import re
import unicodedata

from webfresh.util.relative_times import MARK, without_relative_times

BREAK = "\0"  # ends a line, for in HTML a newline is white space. The parser leaves no NUL in a page.

# Soft hyphens, zero-width characters, direction marks and variation selectors.
_INVISIBLE = re.compile("[\xad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]")
_COUNTED = (
    r"comments?|shares?|recommendations|empfehlungen|likes?|views?|reactions?|claps|followers|retweets|kommentare?|aufrufe|commentaires?|vues|partages"
    r"|coment[aá]rios?|visualizaciones|comment[io]|visualizzazioni|reacties?|komentarz[ey]?|комментари\w+|просмотр\w*"
)
_FIGURE = r"[0-9][0-9.,]{0,12} ?[km]?"
_COUNT = rf"(?:\(?{_FIGURE}\)?|no|leave a|add a) ?(?:{_COUNTED})|(?:{_COUNTED})(?:: {_FIGURE}| \({_FIGURE}\))"
# A counter stands alone: as a line, between separators, or as one link among others.
_START = r"(?:^(?:\* |## )?(?:, )?| ?[·•|] | [–—-] )"
_COUNTER = re.compile(rf"(?:{_START}|(?<=\)) )\[(?:{_COUNT})\]\(\S*\)|{_START}(?:{_COUNT})(?=$| ?[·•|–—-] )", re.I)
_DIGIT, _MAY_COUNT = re.compile("[0-9]"), re.compile(_COUNTED)  # both much faster than the whole pattern
_MOST_STAMP = 160
_MOST_BYLINE = 400  # characters, with link targets
_STAMP = re.compile(
    r"(?:(?:this )?page (?:was )?(?:generated|rendered|loaded|served|created in)|generated in|(?:current|server) time)"
    r"\D{0,20}[0-9].{0,60}|(?:© ?|copyright ){1,2}[12][0-9]{3}.{0,80}|skip to (?:main )?(?:content|navigation)"
    r"|(?:\| )?(?:page )?(?:rendered|executed|processed) in [0-9]+[.,][0-9]{2,} ?m?s\w*\W*"
    r"|time: [0-9.]+ ?s \| queries.*|advertisement|.{0,30}\b(?:trace|request|correlation|ray) id:? [0-9a-f-]{16,}"
    r"|(?:viewed|read) [0-9][0-9.,]*[km]? times|join [0-9][0-9.,]*k? other (?:subscribers|followers)"
    r"|[0-9][0-9.,]* (?:(?:out )?of [0-9.,]+ )?(?:people |users )?found this (?:\w+ )?(?:helpful|useful)\.?"
    r"|[0-9][0-9.,]* people (?:like|follow) this|copyright ©.*|e\.g\., [0-9]{1,4}[./-][0-9]{1,2}[./-][0-9]{1,4}",
    re.I,
)
_DATE_WORD = re.compile(r"[0-9]+|(?<![0-9])[^\W0-9]{3,}")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def lines(text: str) -> list[str]:
    stripped = filter(None, map(str.strip, text.split(BREAK)))
    # The space is the only white space that is printable, and most lines need no more work.
    return [each if each.isprintable() and "  " not in each else " ".join(each.split()) for each in stripped]


def is_date(text: str, date: str) -> bool:
    """Whether a text such as "1 May 2026" says just what an ISO date does. Many a site's `datetime` is out of date."""
    if not (match := re.fullmatch(r"([0-9]{4})-(0[1-9]|1[0-2])-([0-9]{2})", date)):
        return False
    year, month, day = match[1], match[2].lstrip("0"), match[3].lstrip("0")
    words = sorted(word.lstrip("0") if word.isdigit() else word[:3] for word in _DATE_WORD.findall(text.lower()))
    return any(words == sorted([day, name, *rest]) for name in (month, MONTHS[int(month) - 1]) for rest in ([], [year]))


def normalised(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).replace(MARK, "...")
    return without_relative_times("\n".join(lines(text)))


def without_counters(text: str) -> tuple[str, list[str]]:
    """The text less its counters and its stamps of when it was served; and those."""
    kept, taken = [], []
    for line in text.split("\n"):
        if len(line) < _MOST_STAMP and _STAMP.fullmatch(line):
            taken.append(line)
            continue
        is_byline = len(line) < _MOST_BYLINE and line[:1] != "|" and ("omment" in line or _DIGIT.search(line))
        if is_byline and _MAY_COUNT.search(line.lower()) and (found := _COUNTER.findall(line)):
            taken += found
            line = _COUNTER.sub("", line).lstrip("·•| ")
        if line:
            kept.append(line)
    return "\n".join(kept), taken
