"""Whether a page is terms or a policy: one long text, whose watcher wants none of the site's other news."""

import re

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content.measures import FEW_LINKS, PARAGRAPH, SENTENCE
from webfresh.extract.page import Page, ancestors, common_ancestor, is_links, keys, lineage, region_of, size

# Not any policy, conditions or privacy: there are monetary policy, road conditions and privacy rulings.
TITLE = re.compile(
    r"\b(?:terms(?! of (?:reference|office|trade))|conditions (?:of (?:use|sale)|g[ée]n[ée]rales|d['’](?:uti|usa))"
    r"|(?:privacy|cookies?|use|usage|data|data protection|content|legal) (?:polic(?:y|ies)|notice|statement)"
    r"|(?:user|services?|licen[cs]e|processing|customer) (?:agreement|addendum)|agb|(?:nutzungs|geschäfts)bedingungen"
    r"|community guidelines|legal (?:info(?:rmation)?|cent(?:er|re))|(?:disclosure|copyright|refund) policy"
    r"|(?-i:T[Oo]S)|eula|privacy (?:information|cent(?:er|re)|at)|datenschutz(?:erkl|hinw|best|richt|info)\w+"
    r"|zum datenschutz|cookie-richtlinie|confidentialité|politique de protection|données personnelles|légales"
    r"|cg[uv]|términos|de privacidade?|termos|termini e|\w*voorwaarden|statement of privacy|personvern|\w*vilkår"
    r"|\w*villkor|regulamin|prywatności|osobních údajů|конфиденциальности)\b"
    r"|隐私政策|隱私權政策|(?:用户|使用|服务)协议|利用規約|プライバシーポリシー|이용약관|처리방침"
    r"|(?:^|[|–—-])\s*(?:privacy|datenschutz)\s*(?:$|[|–—:-])",
    re.I,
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
_HEADLINES = ":is(h2, h3, h4) a[href]:not([href*='#']), a[href]:not([href*='#']) :is(h2, h3, h4)"
_LEAST_TEXT = 1500  # characters
_LEAST_PARAGRAPHS = 5
_LEAST_SHARE = 0.8  # of the page, that terms with no title have
_SAMPLE = 12_000  # characters that are searched for the language of terms


def is_terms(page: Page, title: Node | None) -> bool:
    paragraphs = [node for node in page.body.css("p") if size(node) >= PARAGRAPH]
    scope = page.body
    if page.mains:
        scope = common_ancestor(*(main.first_child or main for main in page.mains))
    is_titled = TITLE.search(page.title) or (title and TITLE.search(title.text()))
    if is_titled or any(_NAMES_ITSELF.search(paragraph.text()) for paragraph in paragraphs[:3]):
        return _long_text(scope, paragraphs) is not None
    if title or not _reads_like_terms(scope):  # under a heading, it may be the small print of an offer or a form
        return False
    text = _long_text(scope, paragraphs)
    return text is not None and size(text) >= _LEAST_SHARE * size(scope)


def announces_change(line: str) -> bool:
    """A site announces new terms where it puts its promotions. A cookie box speaks of its policies too."""
    if "cookie" in TITLE.sub("", line).lower():
        return False
    return bool(_SPEAKS_OF_THEM.search(line) or (_CHANGES.search(line) and TITLE.search(line)))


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
