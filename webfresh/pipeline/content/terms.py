"""Terms and policies are one long text, so what stands around that needs a reason to stay."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode as Node

from webfresh.pipeline.content.measures import (
    FRAME,
    PARAGRAPH,
    has_dates,
    has_facts,
    has_files,
    is_hidden,
    is_links,
    is_notice,
    size,
    unlinked,
)
from webfresh.pipeline.content.names import Kind, kind_of
from webfresh.pipeline.content.tree import ancestors, common_ancestor, keys, surroundings

# Not any policy, conditions or privacy: there are monetary policy, road conditions and privacy rulings.
TITLE = re.compile(
    r"\b(?:terms(?! of (?:reference|office|trade))|conditions (?:of (?:use|sale)|générales|d['’](?:uti|usa))"
    r"|(?:privacy|cookies?|use|usage|data|content|legal) (?:polic(?:y|ies)|notice|statement)|community guidelines"
    r"|(?:user|services?|licen[cs]e|processing|customer) (?:agreement|addendum)|agb|(?:nutzungs|geschäfts)bedingungen"
    r"|legal (?:information|cent(?:er|re))|(?:disclosure|copyright|refund) policy|(?-i:T[Oo]S)|eula"
    r"|privacy (?:information|cent(?:er|re)|at)|datenschutz(?:erkl|hinw|best|richt|info)\w+|zum datenschutz"
    r"|cookie-richtlinie|confidentialité|légales|cg[uv]|términos|de privacidade?|termos|termini e|\w*voorwaarden"
    r"|statement of privacy|personvern|\w*vilkår|\w*villkor|regulamin|prywatności|osobních údajů|конфиденциальности)\b"
    r"|隐私政策|隱私權政策|(?:用户|使用|服务)协议|利用規約|プライバシーポリシー|이용약관|처리방침"
    r"|(?:^|[|–—-])\s*(?:privacy|datenschutz)\s*(?:$|[|–—:-])",
    re.I,
)
_NAMES_ITSELF = re.compile(
    r"\b[Tt]h(?:ese (?:\w+ ){0,3}Terms|is (?:\w+ ){0,2}(?i:(?:privacy|cookies?) (?:policy|notice|statement)))"
)
_ON_TERMS = re.compile(
    rf"{TITLE.pattern}|privacy|datenschutz|polic[iy]|agreement|conditions|annex|processor"
    r"|versi[oó]|revis|archiv|updated|effective|previous",
    re.I,
)
_BOXES = ("div", "section", "aside", "header", "footer", "nav", "form", "fieldset", "ul")
_PARTICULARS = f"{FRAME}, table, dl, address, a[href^='mailto:'], a[href^='tel:']"
_HEADLINES = ":is(h2, h3, h4) a[href]:not([href*='#']), a[href]:not([href*='#']) :is(h2, h3, h4)"
_FIGURE = re.compile(r"^(?![\w,]*[0-9]{7}[\w,]*$).*[0-9]", re.S)  # but not the bare id of a server or a request
_SENTENCE, _LONG = 100, 1500  # characters
_CHROME = ("edge", "sidebar", "banner", "consent_box", "consent", "sign_in")
_CONTROLS = "button, input, textarea, [role=button], [class*=close i], [class*=btn i], [class*=button i]"
_SPEAKS_OF_IT = re.compile(
    r"\bth(?:ese|is) (?:\w+ ){0,3}(?:terms|policy|notice|statement|agreement)"
    r"|\b(?:updated?|effective|revis|modified|versi[oó]n|stand|à jour|aktualisiert|actualiza)\D{0,30}[0-9]",
    re.I,
)
_FEW = 3  # links; more make a menu


def around_terms(body: Node, mains: list[Node], titles: list[str], paragraphs: list[Node]) -> Iterator[Node]:
    """On terms or a policy, the blocks outside the text that are not built like its own sections."""
    if not (any(map(TITLE.search, titles)) or any(_NAMES_ITSELF.search(each.text()) for each in paragraphs[:3])):
        return
    scope = common_ancestor(*(each.first_child or each for each in mains)) if mains else body
    in_scope = keys(scope.css("p:not(a p)"))
    paragraphs = [each for each in paragraphs if each.mem_id in in_scope]
    if len(paragraphs) < 8:  # the text may be in list items, or in no block of its own
        nodes = scope.traverse(include_text=True)
        paragraphs = [each for each in nodes if len((each.text_content or "").strip()) >= _SENTENCE]
    if len(paragraphs) < 5:
        return
    spare = len(paragraphs) // 4  # those at one end, or at both, may be a sidebar's, a dialog's or a footer's
    spans = (common_ancestor(paragraphs[cut], paragraphs[cut - spare - 1]) for cut in (0, spare // 2, spare))
    text = max(spans, key=lambda each: len(list(ancestors(each))))
    most_headlines = max(_FEW, size(text) // (2 * _LONG))
    if size(text) < _LONG or is_links(text, 0.25, 1) or len(text.css(_HEADLINES)) > most_headlines:
        return  # the introduction to a list, or the list itself
    if any(_is_overlay(each) and not each.css_first("h1") for each in (text, *ancestors(text))):
        return
    holders = {each.parent.mem_id: each for each in (text, *ancestors(text)) if each.parent}
    for block in surroundings(text):
        if block.parent and not _goes_on(holders[block.parent.mem_id], block):
            yield block
            if is_links(block, 0.25, _FEW + 1) and not _is_on_terms(block):
                yield from block.css(", ".join(_BOXES))


def is_chrome(block: Node, kind: Kind | None) -> bool:
    """Whether a block around terms is the site's header, footer, sidebar or pop-up, whatever else it has to say.

    The terms have headers, notes and closed panels too, but those come without a menu or a form.
    """
    if not (kind in _CHROME or is_hidden(block)):
        return False
    if not _is_built_as(block, kind) or unlinked(block) > 2 * _LONG or has_files(block, 0.3) or is_notice(block):
        return False
    if _lists_versions(block) or (kind in ("sidebar", None) and (_is_on_terms(block) or block.css_first(FRAME))):
        return False
    return not _SPEAKS_OF_IT.search(" ".join(reversed(list(_own_words(block)))))


def is_foreign(block: Node, kind: Kind | None) -> bool:
    """Whether a block around terms only leads elsewhere or names a control, and says nothing of its own."""
    is_menu = len(block.css("a")) > _FEW
    if (has_files(block, 0.3) if is_menu else has_facts(block)) or is_notice(block) or _is_on_terms(block):
        return False
    is_apart = kind in ("sidebar", "edge", "menu", "banner") and (is_menu or block.css_first("input"))
    if block.css_first(f"{FRAME}, table" if is_apart else _PARTICULARS):
        return False
    is_list = is_apart or (is_menu and is_links(block, 0.6, 1))
    if is_list and not (_lists_versions(block) or any(map(_ON_TERMS.search, _own_words(block)))):
        return True
    if _is_cards(block):
        return all(unlinked(each) < 2 * PARAGRAPH for each in block.css("p"))
    own = list(_own_words(block))
    if has_dates(block) or any(len(each) >= _SENTENCE or (not is_menu and _FIGURE.search(each)) for each in own):
        return False
    if block.css_first("a[href]:not([href^='#']), input[type=email], input[type=password]"):
        if any(
            unlinked(each) > 20 and (each.css_first("a") or _ON_TERMS.search(each.text()))
            for each in block.css("p, li")
        ):
            return False
        return unlinked(block) < PARAGRAPH or is_links(block, 0.5, _FEW + 1)
    return not own or (not block.css_first("p, li, h2, h3, h4") and max(map(len, own)) < 30)


def _is_built_as(block: Node, kind: Kind | None) -> bool:
    if kind in ("edge", "sidebar"):
        return len(block.css("a")) > _FEW or bool(block.css_first("input")) or "©" in block.text()
    is_teaser = kind and unlinked(block) < PARAGRAPH and block.css_first("a")
    return bool(is_teaser or kind == "consent_box" or block.css_first(_CONTROLS))


def _goes_on(holder: Node, block: Node) -> bool:
    """Whether a block is running text, or is built like the neighbour that holds the text."""
    if block.parent is None or block.parent.tag == "body":
        return False
    if block.tag == "ul" or block.tag not in _BOXES:
        return True
    kinds = [(each.tag, (each.attrs.get("class") or "").split()[:1]) for each in (holder, block)]
    is_alike = kinds[0] == kinds[1] and not (kind_of(block.id or "") in _CHROME and is_links(block, 0.1, _FEW + 1))
    return is_alike and not (_is_cards(block) or is_links(block, 0.6, 2 * _FEW))


def _is_overlay(node: Node) -> bool:
    """A consent dialog or a footer can be longer than a short policy."""
    is_named = kind_of(f"{node.attrs.get('class')} {node.id}") in ("consent_box", "banner") and node.tag != "body"
    return is_named or (node.attrs.get("role") or node.tag) in ("dialog", "alertdialog", "aside", "footer")


def _is_cards(block: Node) -> bool:
    return len(block.css("a img")) >= 3


def _is_on_terms(block: Node) -> bool:
    """Every footer links to the terms too, so of a menu only its one heading counts."""
    headings = block.css("h2, h3, h4")
    if len(block.css("a")) <= _FEW:
        return bool(_ON_TERMS.search(block.text(separator=" ")))
    return len(headings) == 1 and bool(_ON_TERMS.search(headings[0].text()))


def _lists_versions(block: Node) -> bool:
    """Headlines have dates too, but a version has little else."""
    items = block.css("li") or block.css("a")
    return 3 * sum(has_dates(each) and size(each) < 50 for each in items) >= len(items) > 0


def _own_words(block: Node) -> Iterator[str]:
    """The texts outside links, controls and headings, less a copyright line."""
    stack = [block]
    while stack:
        if (node := stack.pop()).tag not in ("a", "button", "select", "h2", "h3", "h4"):
            stack += node.iter(include_text=True)
            if (text := (node.text_content or "").strip()) and not ("©" in text and len(text) < _SENTENCE):
                yield text
