"""Times such as "3 hours ago", which change while the page does not."""

import re
from functools import cache

MARK = "…"

# English, German, French, Spanish, Portuguese, Italian, Dutch, the Nordic languages, Polish, Czech, Romanian,
# Hungarian, Turkish, Greek, Russian and Ukrainian. Only the past: "in 30 days" is as often a term of a contract.
_BEFORE = r"vor|il y a|hace|há|faz|před|pred|acum|πριν(?: από)?"
_AFTER = r"ago|fa|atrás|geleden|sedan|siden|sitten|temu|în urmă|ezelőtt|önce|πριν|назад|тому"
_ROUGHLY = (
    r"about|around|over|almost|less than(?= (?:a|1) min)|etwa|ca\.|über|fast|environ|presque|moins d(?=['’]une min)"
    r"|cerca de|alrededor de|casi|quase|circa|ongeveer|około|около"
)
_COUNT = (
    r"[0-9]{1,3}\+?|an?|one|two|three|(?:a )?few|several|eine[mr]|wenigen|einigen|une?|quelques|un[oa]s?|uma?|alguns"
    r"|pochi|qualche|een|één|en|ett?|o|bir|egy|несколько"
)
_HOURS = (
    r"s|secs?|se[ckg][ou]nd\w{0,3}|m|mn|mins?|min[uú]{1,2}t\w{0,4}|moments?|instants?|h|hrs?|hours?|std|stunden?"
    r"|heures?|horas?|or[aeă]|uur|uren|timm?[ae]r?|tunti\w?|godz\w{0,4}|hodin\w{0,3}|perccel|órával|saniye|dakika|saat"
    r"|λεπτ[όά]|ώρ(?:α|ες)|секунд\w?|мин\w{0,3}|хвилин\w?|ч|час\w{0,2}|годин\w?"
)
_DAYS = (
    r"d|days?|w|wks?|weeks?|mos?|months?|y|yrs?|years?|tag(?:en)?|wochen?|monat(?:en)?|jahr(?:en)?|j|jours?|semaines?"
    r"|mois|ans?|d[ií]as?|semanas?|m[eê]s(?:es|e|i)?|a[ñn]os?|giorn[oi]|settiman[ae]|ann[oi]|dag(?:en|ar|er|e)?|weken"
    r"|maand(?:en)?|jaar|veck(?:a|or)|u[gk]er?|mån[ae]d\w{0,2}|år|päivää?|viikkoa?|kuukau\w+|vuo(?:si|tta)|dzień|dni"
    r"|dn(?:em|y|í|ů)|tydzień|tygodni\w?|týdn\w+|miesi[ąę]c\w?|měsíc\w+|rok\w{0,2}|l[ae]t\w?|zi(?:le)?|săptămân\w"
    r"|lun[ăi]|ani|nappal|héttel|hónappal|évvel|gün|hafta|ay|yıl|η?μέρ(?:α|ες)|εβδομάδ\w+|μήν\w+|χρόν\w+"
    r"|день|дн\w{1,2}|недел\w|тиж\w+|месяц\w{0,2}|місяц\w+|года?|лет|рік|рок\w+"
)
_WORDS = (
    r"just now|moments ago|yesterday|(?-i:last) (?:week|month|year)|(?:(?<=updated )|(?<=posted ))(?:today|this week)"
    r"|gerade eben|(?:vor)?gestern|à l['’]instant|(?:avant-)?hier(?=(?: à|,)? [0-9]+[:h])|(?:ante)?ayer|ontem|ieri"
    r"|gisteren|zojuist|i ?går|eilen|wczoraj|včera|tegnap|вчера|только что|вчора"
)
# The patterns are slow, so they run only where one of these stands.
_ALONE_HINTS = frozenset("আগে पहले trước lalu منذ".encode().split())
_PHRASES = {
    b"y": (b"il y a ",), b"just": (b"just now",), b"today": (b"ted today",), b"week": (b"last week", b"this week"),
    b"month": (b"last month",), b"year": (b"last year",),
}  # fmt: skip
_HINTS = _ALONE_HINTS.union(_PHRASES) | frozenset(
    "ago vor hace há faz před pred acum πριν fa atrás geleden sedan siden sitten temu urmă ezelőtt önce назад тому"
    " yesterday eben gestern vorgestern instant hier ayer anteayer ontem ieri gisteren zojuist går igår eilen wczoraj"
    " včera tegnap вчера вчора только".encode().split()
)
_WORDS_ONLY = bytes(byte if byte > 127 or byte == 10 or chr(byte).isalpha() else 32 for byte in range(256))
# In these languages the word also means "before", as in a deadline, so the time must stand alone.
_ALONE = re.compile(
    r"(?:^|(?<=[·•|] ))(?:\d{1,3} ?(?:(?:秒|分[钟鐘]?|小[时時]|時間|天|日|[周週]間?|[个個ヶか]月)前"
    r"|(?:초|분|시간|일|주|개월) ?전|\S{2,8} (?:আগে|पहले|trước|(?:yang )?lalu))|منذ (?:\d{1,3} )?\S{3,8})(?=$| [·•|])"
)
MONTH = r"(?:j[aä]n|ene|f[eé][bv]|m[aä][riy]|a[pvb]r|ju[nli]|a[uog]|se[pt]|o[ckt]t|nov|d[eéi][cz])[^\W\d]{0,7}"
_DATE = re.compile(
    rf"(?i)(?:on |am |le )?(?:[\d./-]{{5,10}}|\d\d?\w{{0,2}}\.? (?:de )?{MONTH}\.?|{MONTH}\.? \d\d?\w{{0,2}})"
    r"(?:\W{1,3}(?:\d+(?:[:.h]\d\d)*|at|um|à|de|[ap]\.?m|uhr|utc|gmt))*\.?"
)
_LIMIT = re.compile(r"\b(?:than|least|most|up to|als|mindestens|de|di|dan|än|end|enn|niż|более|менее)\s$", re.I)
_BREAK = re.compile(r"[.!?:;]\s|[\n|·•()\[\]<>—–]| - ")
_SHORT = 7  # other words in the phrase; a longer one is prose, where "30 days ago" was written by someone
_REACH, _LONGEST_DATE = 120, 35


def without_relative_times(text: str) -> str:
    """The text with a mark in place of each relative time."""
    spaced = f" {text} ".lower()
    for separator in "\xa0·•–—":
        spaced = spaced.replace(separator, " ")
    words = spaced.encode(errors="replace").translate(_WORDS_ONLY)
    found = _HINTS.intersection(words.split())
    if found & _ALONE_HINTS or "前" in text or "전" in text:
        text = "\n".join(map(_without_lone_times, text.split("\n")))
    hints = [b" %b " % word for word in found.difference(_ALONE_HINTS, _PHRASES)]
    hints += [phrase for word in found for phrase in _PHRASES.get(word, ()) if phrase in words]
    if not hints:
        return text
    lines = text.split("\n")
    searched = words.replace(b"\n", b" \n ").split(b"\n")
    for number in {number for hint in hints for number, line in enumerate(searched) if hint in line}:
        lines[number] = _pattern().sub(_replacement, lines[number])
    return "\n".join(lines)


def _without_lone_times(line: str) -> str:
    if line.startswith("|"):  # a table's cell may give a deadline
        return line
    return _ALONE.sub(MARK, line)


def has_only_aged(old: str, new: str) -> bool:
    """Whether two marked texts differ only in that relative times gave way to dates, as they do after a day or so."""
    before, after = old.split("\n"), new.split("\n")
    return MARK in old and len(before) == len(after) and all(map(_is_aged, before, after))


def _is_aged(old: str, new: str) -> bool:
    start, mark, end = old.partition(MARK)
    if old == new or not (mark and new.startswith(start) and new.endswith(end)):
        return old == new
    date = new[len(start) : len(new) - len(end)]
    return len(date) <= _LONGEST_DATE and bool(_DATE.fullmatch(date))


@cache
def _pattern() -> re.Pattern[str]:
    unit = rf"(?:{_HOURS}|{_DAYS})(?![^\W0-9])"
    span = (
        rf"(?:(?:{_ROUGHLY})[ '’])?(?:(?:{_COUNT})(?: de |[ '’])?{unit}(?:\.?(?:,| and| und| et)? ?(?=[0-9]))?){{1,4}}"
    )
    start = r"(?:(?<![\w.,/-])(?=\w)|(?=[0-9])(?<=[^\W0-9]))"  # markup may leave no space after a name
    pattern = rf"{start}(?:(?:f[öo]r )?{span}\.? (?:{_AFTER})|(?:{_BEFORE}) {span}(?! d[e'’])|{_WORDS})(?![\w/-])"
    return re.compile(pattern.replace("[ ", r"[\s").replace(" ", r"\s"), re.I)


def _replacement(match: re.Match[str]) -> str:
    before = match.string[max(match.start() - _REACH, 0) : match.start()]
    after = match.string[match.end() : match.end() + _REACH]
    phrase = f"{_BREAK.split(before)[-1]} {_BREAK.split(after)[0]}"
    is_short = len(re.findall(r"\w\S*", phrase)) <= _SHORT
    is_recent = re.search(rf"(?<![^\W0-9])(?:{_HOURS})\b", match[0], re.I)
    if (is_short or is_recent) and not _LIMIT.search(before):
        return MARK
    return match[0]
