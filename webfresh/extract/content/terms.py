"""Whether a page is terms or a policy, and which block holds their text."""

import re

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content.measures import SENTENCE, is_links, size
from webfresh.extract.content.names import kind_of
from webfresh.extract.content.tree import ancestors, common_ancestor, keys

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
_HEADLINES = ":is(h2, h3, h4) a[href]:not([href*='#']), a[href]:not([href*='#']) :is(h2, h3, h4)"
_LEAST_TEXT = 1500  # characters
_SAMPLE = 12_000


def text_of_terms(body: Node, mains: list[Node], names: list[str], paragraphs: list[Node]) -> Node | None:
    """`names` are the page's title, and its h1 if it has one."""
    scope = common_ancestor(*(each.first_child or each for each in mains)) if mains else body
    if any(map(TITLE.search, names)) or any(_NAMES_ITSELF.search(each.text()) for each in paragraphs[:3]):
        return _long_text(scope, paragraphs)
    # Under a heading, such language may be the small print of an offer or a form.
    text = _long_text(scope, paragraphs) if len(names) == 1 and _reads_like_terms(scope) else None
    return text if text and size(text) >= 0.8 * size(scope) and _reads_like_terms(text) else None


def _reads_like_terms(block: Node) -> bool:
    sample = block.text(strip=True, separator=" ")[:_SAMPLE].lower()
    counts = list(filter(None, map(sample.count, _PHRASES)))
    return len(counts) >= 3 and sum(counts) >= 7  # an advert for storage repeats "your data" too


def _long_text(scope: Node, paragraphs: list[Node]) -> Node | None:
    in_scope = keys(scope.css("p:not(a p)"))
    paragraphs = [each for each in paragraphs if each.mem_id in in_scope]
    if len(paragraphs) < 8:  # the text may be in list items, or in no block of its own
        nodes = scope.traverse(include_text=True)
        paragraphs = [each for each in nodes if len((each.text_content or "").strip()) >= SENTENCE]
    if len(paragraphs) < 5:
        return None
    spare = len(paragraphs) // 4  # those at one end, or at both, may be a sidebar's, a dialog's or a footer's
    spans = (common_ancestor(paragraphs[cut], paragraphs[cut - spare - 1]) for cut in (0, spare // 2, spare))
    text = max(spans, key=lambda each: len(list(ancestors(each))))
    most_headlines = max(3, (length := size(text)) // (2 * _LEAST_TEXT))
    if length < _LEAST_TEXT or is_links(text, 0.25, 1) or len(text.css(_HEADLINES)) > most_headlines:
        return None  # the introduction to a list, or the list itself
    return None if any(_is_overlay(each) and not each.css_first("h1") for each in (text, *ancestors(text))) else text


def _is_overlay(node: Node) -> bool:
    """A consent dialog or a footer can be longer than a short policy."""
    is_named = kind_of(f"{node.attrs.get('class')} {node.id}") in ("consent_box", "banner") and node.tag != "body"
    return is_named or (node.attrs.get("role") or node.tag) in ("dialog", "alertdialog", "aside", "footer")
