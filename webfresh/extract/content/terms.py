"""Terms and policies are one long text. Whether a page is such, which block holds the text, and what is around it."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content.measures import (
    FEW_LINKS,
    LABEL,
    PARAGRAPH,
    PROSE,
    SENTENCE,
    has_dates,
    has_facts,
    has_files,
    has_labels,
)
from webfresh.extract.page import (
    FRAME,
    HEADINGS,
    Page,
    ancestors,
    common_ancestor,
    is_hidden,
    is_links,
    is_within,
    keys,
    lineage,
    region_of,
    size,
    surroundings,
    unlinked_size,
)
from webfresh.util.relative_times import MONTH

# Not any policy, conditions or privacy: there are monetary policy, road conditions and privacy rulings.
TITLE = re.compile(
    r"\b(?:terms(?! of (?:reference|office|trade))|conditions (?:of (?:use|sale)|g[ée]n[ée]rales|d['’](?:uti|usa)\w+)"
    r"|(?:privacy|cookies?|use|usage|data|data protection|content|legal) (?:polic(?:y|ies)|notice|statement)"
    r"|(?:user|services?|licen[cs]e|processing|customer) (?:agreement|addendum)|agb|(?:nutzungs|geschäfts)bedingungen"
    r"|community guidelines|legal (?:info(?:rmation)?|cent(?:er|re))|(?:disclosure|copyright|refund) policy"
    r"|(?-i:T[Oo]S)|eula|privacy (?:information|cent(?:er|re)|at)|datenschutz(?:erkl|hinw|best|richt|info)\w+"
    r"|zum datenschutz|cookie-richtlinie|confidentialité|politique de protection|données personnelles|légales"
    r"|cg[uv]|rgpd|términos|de privacidade?|termos|termini e|\w*voorwaarden|statement of privacy|personvern|\w*vilkår"
    r"|\w*villkor|gemeinschaftsrichtlinien|regulamin|prywatności|osobních údajů|конфиденциальности)\b"
    r"|隐私政策|隱私權政策|(?:用户|使用|服务)协议|利用規約|プライバシーポリシー|이용약관|처리방침"
    r"|(?:^|[|–—-])\s*(?:privacy|datenschutz)\s*(?:$|[|–—:-])",
    re.I,
)
# These are enough over a text in the language of terms.
_GENERAL_TITLE = re.compile(
    r"polic[iy]|politique|privacy|agreement|conditions|legal|datenschutz|richtlinie|bedingungen", re.I
)
_NAMES_ITSELF = re.compile(
    r"\b[Tt]h(?:ese (?:\w+ ){0,3}Terms|is (?:\w+ ){0,2}(?i:(?:privacy|cookies?) (?:policy|notice|statement)))"
)
# The language of terms, for those with no title.
_PHRASES = (
    "you agree", "you may not", "you acknowledge", "we may ", "we collect", "we process", "we use ", "your personal",
    "your data", "your information", "these terms", "this policy", "this agreement", "hereby", "parties shall",
    "personal data", "ihre daten", "ihrer daten", "ihre personenbezog", "ihrer personenbezog", "verarbeiten wir",
    "wir verarbeiten", "verwenden wir", "vos données", "les présentes", "des présentes", "sus datos", "tus datos",
    "tuoi dati", "seus dados", "uw persoonsgegevens",
)  # fmt: skip
_ON_TERMS = re.compile(
    rf"{TITLE.pattern}|privacy|datenschutz|polic[iy]|agreement|conditions|bedingungen|annex|processor"
    r"|\bversi[oó]|revis|archiv|updated|effective|previous|\byour (?:data|content|account|rights|subscription)",
    re.I,
)
_CHANGES = re.compile(
    r"\b(?:chang(?:es|ed|ing)|updat(?:ed|ing)|updates? to|(?:our|a) new\b|revised|amend|archived|superseded|no longer"
    r"|outdated|neuen?\b|geändert|ändern sich|aktualisier|nicht mehr|nouvelle|évolu|mise? à jour|actualiz|aggiorna)",
    re.I,
)
_SPEAKS_OF_THEM = re.compile(
    r"\bth(?:ese|is) (?:\w+ ){0,3}(?:terms|policy|notice|statement|agreement)"
    r"|\b(?:effective|in force|gültig ab|en vigueur|en vigor)\D{0,30}[0-9]",
    re.I,
)
_DAY = re.compile(rf"\b[0-9]{{1,2}}\.? (?:de )?{MONTH}\b|\b{MONTH} [0-9]{{1,2}}\b", re.I)
_SERVER = re.compile(r"(?=\S*[0-9]{2})[a-zA-Z][\w-]{7,39}")  # its name, which some sites print
_CONTACT = re.compile(r"\]\(((?:tel|mailto):[^)?]*)")
_OWNER = re.compile(r"©\W*(?:copyright\W*)?(?:[0-9]{4}\W*)*([^\W0-9]+)", re.I)
_HEADLINES = ":is(h2, h3, h4) a[href]:not([href*='#']), a[href]:not([href*='#']) :is(h2, h3, h4)"
_TEXT_TAGS = frozenset((
    "p", "h1", "h2", "h3", "h4", "h5", "h6", "li", "ul", "ol", "dl", "table", "pre", "blockquote", "address", "a", "b",
    "i", "em", "strong", "span", "font", "u", "small", "time", "br", "hr", "img", "summary", "details", "figure",
))  # fmt: skip
_SITE_REGIONS = ("edge", "sidebar", "banner", "menu")
_PARTICULARS = f"{FRAME}, table, dl, address, a[href^='mailto:']:not([href^='mailto:?']), a[href^='tel:']"
_RATINGS = "[class^=rating i], [class*=-rating i]"
_LEADS_AWAY = "a[href]:not([href^='#']), button, input, textarea"
_LEAST_TEXT = 1500  # characters
_LEAST_PARAGRAPHS = 5
_LEAST_SHARE = 0.8  # of the page, that terms with no title have
_SAMPLE = 12_000  # characters that are searched for the language of terms
_LONGEST_BUTTON = 40
_MOST_DEPTH = _MOST_BOXES = 30  # each block is read whole, and they may hold one another


def text_of_terms(page: Page, title: Node | None, paragraphs: list[Node]) -> Node | None:
    """None if the page is not terms. `paragraphs` are those of running text."""
    scope = page.body
    if page.mains:
        scope = common_ancestor(*(main.first_child or main for main in page.mains))
    is_titled = bool(TITLE.search(page.title) or (title and TITLE.search(title.text())))
    if _GENERAL_TITLE.search(title.text() if title else page.title) and _reads_like_terms(scope):
        is_titled = True
    if is_titled or any(_NAMES_ITSELF.search(paragraph.text()) for paragraph in paragraphs[:3]):
        return _long_text(scope, paragraphs)
    if title or not _reads_like_terms(scope):  # under a heading, it may be the small print of an offer or a form
        return None
    text = _long_text(scope, paragraphs)
    if text and size(text) >= _LEAST_SHARE * size(scope):
        return text
    return None


def announces_change(line: str) -> bool:
    """A site announces new terms where it puts its promotions. A cookie box speaks of its policies too."""
    if "cookie" in TITLE.sub("", line).lower():
        return False
    return bool(_SPEAKS_OF_THEM.search(line) or (_CHANGES.search(line) and TITLE.search(line)))


def contacts(line: str) -> set[str]:
    """The telephone numbers and mail addresses in a line of Markdown, and the first word of the copyright's owner."""
    return {*_CONTACT.findall(line), *_OWNER.findall(line)}


def _reads_like_terms(block: Node) -> bool:
    sample = block.text(strip=True, separator=" ")[:_SAMPLE].lower()
    counts = list(filter(None, map(sample.count, _PHRASES)))
    return len(counts) >= 3 and sum(counts) >= 7  # an advert for storage repeats "your data" too


def _long_text(scope: Node, paragraphs: list[Node]) -> Node | None:
    in_scope = keys(scope.css("p:not(a p)"))
    paragraphs = [node for node in paragraphs if node.mem_id in in_scope]
    if len(paragraphs) < 8:  # the text may be in list items, or in no block of its own
        nodes = scope.traverse(include_text=True)
        paragraphs = [node for node in nodes if len((node.text_content or "").strip()) >= SENTENCE]
    if len(paragraphs) < _LEAST_PARAGRAPHS:
        return None
    spare = len(paragraphs) // 4  # those at one end, or at both, may be a sidebar's, a dialog's or a footer's
    spans = (common_ancestor(paragraphs[cut], paragraphs[cut - spare - 1]) for cut in (0, spare // 2, spare))
    text = max(spans, key=lambda node: len(list(ancestors(node))))
    length = size(text)
    most_headlines = max(FEW_LINKS, length // (2 * _LEAST_TEXT))
    if length < _LEAST_TEXT or is_links(text, 0.25, 1) or len(text.css(_HEADLINES)) > most_headlines:
        return None  # the introduction to a list, or the list itself
    if any(map(_is_overlay, lineage(text))):
        return None
    return text


def _is_overlay(node: Node) -> bool:
    """A consent dialog or a footer can be longer than a short policy."""
    is_around = region_of(node) in ("consent_box", "banner") or node.tag in ("aside", "footer")
    return is_around and node.tag != "body" and not node.css_first("h1")


def around(text: Node, protected: set[int]) -> Iterator[Node]:
    """The blocks in and around the text that are the site's. `protected` blocks hold the title."""
    yield from filter(_is_control, text.css("button:not([aria-expanded], [aria-controls], [disabled])"))
    yield from filter(_is_contents, text.css(":is(ul, ol):not(li *)"))
    yield from text.css("dialog, [role=dialog]")[:_MOST_BOXES]
    *_, body = lineage(text)
    yield from (box for box in body.css(_RATINGS)[:_MOST_BOXES] if size(box) < PROSE)
    holders = {node.parent.mem_id: node for node in lineage(text) if node.parent}
    for block in surroundings(text):
        if block.parent and not _goes_on(holders[block.parent.mem_id], block):
            yield from _parts_of_site(block, protected, 0)


def _is_control(button: Node) -> bool:
    """A button may also be a heading that opens its section, or a word of a sentence that explains itself."""
    is_in_sentence = any(node is not None and (node.text_content or "").strip() for node in (button.prev, button.next))
    if is_in_sentence or size(button) > _LONGEST_BUTTON or button.css_first(HEADINGS):
        return False
    return not is_within(button, "p", "td", "dt", "h2", "h3", "h4", "h5", "h6")


def _is_contents(items: Node) -> bool:
    links = items.css("a")
    places = items.css("a[href^='#']:not([href^='#/'], [href^='#!'])")
    return len(links) == len(places) and is_links(items, 0.9, 2)


def _goes_on(holder: Node, block: Node) -> bool:
    """Whether a block is running text, or is built like the neighbour that holds the text."""
    if block.parent is None or block.parent.tag == "body":
        return False
    if block.tag in _TEXT_TAGS:
        return True
    kinds = [(node.tag, (node.attrs.get("class") or "").split()[:1]) for node in (holder, block)]
    if kinds[0] != kinds[1] or region_of(block) in _SITE_REGIONS:
        return False
    return not (_has_cards(block) or is_links(block, 0.6, 2 * FEW_LINKS))


def _parts_of_site(block: Node, protected: set[int], depth: int) -> Iterator[Node]:
    if block.mem_id not in protected and _is_of_site(block):
        yield block
    elif depth < _MOST_DEPTH and block.css_first(_LEADS_AWAY):
        for child in block.iter():
            if child.is_element_node and child.tag not in _TEXT_TAGS:
                yield from _parts_of_site(child, protected, depth + 1)


def _is_of_site(block: Node) -> bool:
    """Whether a block leads elsewhere or asks for something, and has no text of the terms."""
    if has_files(block):
        return False
    leads_away = bool(block.css_first(_LEADS_AWAY))
    if region_of(block) in _SITE_REGIONS or (is_hidden(block) and block.css_first("input")):
        return leads_away and unlinked_size(block) < 2 * _LEAST_TEXT
    if _SERVER.fullmatch(block.text(strip=True)):
        return True
    if block.css_first(_PARTICULARS) or _is_on_terms(block):
        return False
    if _has_cards(block):
        return all(unlinked_size(paragraph) < 2 * PARAGRAPH for paragraph in block.css("p"))
    is_short = len(block.css("a")) <= FEW_LINKS
    if (
        (is_short and (has_facts(block) or _DAY.search(block.text())))
        or (has_dates(block) and has_labels(block))
        or _has_running_text(block)
    ):
        return False
    return leads_away and (unlinked_size(block) < PARAGRAPH or is_links(block, 0.5, FEW_LINKS + 1))


def _has_running_text(block: Node) -> bool:
    """A sentence with a link in it, or a list of plain words."""
    return any(unlinked_size(node) > LABEL for node in block.css("p:has(a)")) or bool(
        block.css_first("li:not(:has(*))")
    )


def _has_cards(block: Node) -> bool:
    return len(block.css("a img")) >= FEW_LINKS


def _is_on_terms(block: Node) -> bool:
    """Every footer links to the terms too, so of a menu only its one heading counts."""
    if len(block.css("a")) <= FEW_LINKS:
        return bool(_ON_TERMS.search(block.text(separator=" "))) and not block.css_first("input")
    headings = block.css("h2, h3, h4")
    return len(headings) == 1 and bool(_ON_TERMS.search(headings[0].text()))
