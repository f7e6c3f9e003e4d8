"""A CSS selector for an element that should still find it when the page has changed.

In order of trust: the element's own id, attributes and classes; those of an ancestor; its opening words; and, since
those may be what changes, its place after a label or among its siblings. A place is also fenced in from below, so that
after an insertion it matches nothing, rather than a neighbour.
"""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from webfresh.errors import NothingMatched
from webfresh.extract.dom import Dom
from webfresh.extract.page import ancestors, is_hidden, is_under, landmark, lineage

_NAMING_ATTRIBUTES = ("itemprop", "data-testid", "data-test", "data-qa", "data-cy", "name", "role")
_LANDMARKS = ("html", "body", "main", "article", "h1")  # these mean something without a class
_LABELS = ("h1", "h2", "h3", "h4", "h5", "h6", "dt", "th", "caption", "legend", "summary", "label")
_INLINE = re.compile(
    "a|abbr|b|bdi|big|cite|code|data|del|em|font|i|ins|kbd|label|mark|q|s|small|span|strong|sub|sup|time|u"
)
_FIELDS = ("td", "th", "dd")  # what is new comes as a row or a term, and leaves these in their places
_WORDS = re.compile(r"[^\W\d_]+(?:[ '’&,-]{1,3}[^\W\d_]+){0,5}")
_MOST_TEXTS = 3  # of an element, in which words of its own are looked for
_NEIGHBOURS = 8  # how far back a label may be
_MOST_LEVELS = 30  # up to an ancestor with a name
_MOST_CLASSES = 20
_LONGEST_LABEL = 100  # characters
_OPENING = 80  # characters of a paragraph that it is known by
_LINE = 200  # characters: a block that is longer says much more than the inline element that was asked for

_NAME = re.compile(r"[A-Za-z][\w-]{1,59}", re.A)
_GENERATED = re.compile(
    r"^(?:css|sc|jsx|jss|svelte|emotion|styled|astro|ng|radix|headlessui|react|mui|ember|yui|ext|uid)(?:[-_]|[0-9])"
    r"|[0-9]{4}|[0-9][A-Za-z]+[0-9]|[A-Za-z][0-9]+[A-Za-z]"  # counters and hashes
    r"|[b-df-hj-np-tv-xz]{6}|[a-z][A-Z]{2}[a-z]|[A-Z][a-z]?[A-Z][a-z]?[A-Z]|^[a-z]{1,2}[A-Z][a-z]*[A-Z]"  # no words
)
_CSS_MODULE = re.compile(r"([A-Za-z][A-Za-z-]*_{1,2}[A-Za-z][A-Za-z-]*__)(?=.*[A-Z0-9])[\w-]{5,8}", re.A)
# Classes that give a state or a look, and so go when the content changes.
_PASSING = re.compile(
    r"^(?:is|has|no|not|text|bg|font|flex|grid|items|justify|align|border|rounded|col|[dwh]|[mp][trblxy]?)(?:-|$)|[0-9]|--"
    r"|(?:^|[-_])(?:active|selected|current|open|closed|hidden|visible|show|odd|even|first|last|new|(?:dis|en)abled"
    r"|(?:un)?available|success|warning|danger|error|ok|up|down|red|green|loaded|sold-?out|on-?sale)(?:$|[-_])"
    r"|(?:in|out|of|low)[-_]?stock",
    re.I,
)


def selector_for(dom: Dom, element: LexborNode) -> str:
    """It matches that element and no other, in the `css` filter. It may use `:contains`, which browsers lack."""
    path = ""  # from `node` down to the element
    by_words = ""
    is_fenced = False
    node = element
    while True:
        step, is_whole, can_shift = _step(dom, node, element)
        if can_shift and not is_fenced:
            by_words = _by_words(dom, node, path)
            is_fenced = True
        if can_shift:
            step += _fence(dom, node)
        if is_whole:
            break
        path = f" > {step}{path}"
        node = node.parent or dom.root
    if by_words:  # and by its place only once those words are gone
        return f"{by_words}, {step}{path}:not(:has({by_words}) *)"
    return step + path


def _step(dom: Dom, node: LexborNode, picked: LexborNode) -> tuple[str, bool, bool]:
    """A selector, whether it holds in the whole page or only among siblings, and whether an insertion can shift it."""
    parent = dom.parent(node)
    if parent is None:
        return _own_name(dom, node) or ":root", True, False
    selector = _by_name(dom, node) or _by_own_label(dom, node, picked)
    if selector:
        return selector, True, False
    selector = _by_label_before(dom, node)
    if selector:
        return selector, True, node.tag not in _FIELDS
    selector = _name_among_siblings(dom, node, parent)
    if selector:
        return selector, False, False
    return f"{_tag(node)}:nth-of-type({_count(_preceding(dom, node), node) + 1})", False, node.tag not in _FIELDS


def selector_containing(html: str, text: str) -> str:
    """For the smallest block that shows the text, whatever its case and spacing. The main content goes first."""
    dom = Dom(html)  # not a Page, since positions must be those that the `css` filter finds
    wanted = _bare(text)
    for code in dom.select("script, style"):
        if code.first_child is not None:
            code.first_child.decompose()
    holders = list(_innermost(dom, dom.select("body"), wanted))
    if not (wanted and holders):
        raise NothingMatched(f"the page does not show {text!r}; if a script adds it, use a browser")
    inner = min(holders, key=lambda node: any(map(_is_out_of_the_way, lineage(node))))
    block = next(node for node in lineage(inner) if not _INLINE.fullmatch(node.tag or ""))
    if block.tag == "body" or (block.tag not in ("p", "li") and len(_bare(block.text())) > _LINE):
        return selector_for(dom, inner)
    return selector_for(dom, block)


def _is_out_of_the_way(node: LexborNode) -> bool:
    """Whether an element is not shown, or is the site's. An article has a header too."""
    tag = node.tag or ""
    if tag in ("template", "noscript") or is_hidden(node) or node.attrs.get("aria-hidden") == "true":
        return True
    if tag == "header":
        return node.parent is not None and node.parent.tag == "body"
    return landmark(tag, node.attributes) is not None


def _bare(text: str) -> str:
    return re.sub(r"[\s\xad\u200b]+", "", text).casefold()


def _innermost(dom: Dom, tops: list[LexborNode], wanted: str) -> Iterator[LexborNode]:
    pending = [node for node in tops if wanted in _bare(node.text())]
    while pending:
        node = pending.pop()
        inner = [child for child in dom.children(node) if wanted in _bare(child.text())]
        if inner:
            pending += reversed(inner)
        else:
            yield node


def _is_only(dom: Dom, selector: str, node: LexborNode) -> bool:
    return [each.mem_id for each in dom.select(selector)] == [node.mem_id]


def _tag(node: LexborNode) -> str:
    return re.sub(r"[^\w-]", r"\\\g<0>", node.tag or "")


def _is_lasting(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and not _GENERATED.search(name)


def _names(dom: Dom, node: LexborNode) -> Iterator[str]:
    """The compound selectors that describe an element, the most lasting first."""
    tag = _tag(node)
    if _is_lasting(node.id or ""):
        yield f"#{node.id}"
    for attribute in _NAMING_ATTRIBUTES:
        value = dom.attribute(node, attribute)
        if _is_lasting(value):
            yield f'{tag}[{attribute}="{value}"]'
    if tag in _LANDMARKS:
        yield tag
    classes = []
    for name in dom.attribute(node, "class").split()[:_MOST_CLASSES]:
        module = _CSS_MODULE.fullmatch(name)
        if module:  # only its end is generated
            classes.append(f'[class*="{module[1]}"]')
        elif _is_lasting(name) and not _PASSING.search(name):
            classes.append(f".{name}")
    yield from (tag + each for each in classes)
    if len(classes) > 1:
        yield tag + "".join(classes[:3])


def _own_name(dom: Dom, node: LexborNode) -> str | None:
    return next((name for name in _names(dom, node) if _is_only(dom, name, node)), None)


def _by_name(dom: Dom, node: LexborNode) -> str | None:
    """By its own name, or as the only one of its kind inside the nearest ancestor that has one."""
    name = _own_name(dom, node)
    if name:
        return name
    scope = next(filter(None, (_own_name(dom, each) for each in islice(ancestors(node), _MOST_LEVELS))), "html")
    kinds = list(_names(dom, node))
    if node.tag not in ("div", "span"):
        kinds.append(_tag(node))
    return next((f"{scope} {kind}" for kind in kinds if _is_only(dom, f"{scope} {kind}", node)), None)


def _by_own_label(dom: Dom, node: LexborNode, picked: LexborNode) -> str | None:
    """By the heading that it starts with."""
    first = next(dom.children(node), None)
    if first is None or is_under(picked, {first.mem_id}):
        return None
    label = _label(dom, first)
    selector = f"{_tag(node)}:has(> {label})"
    if label and _is_only(dom, selector, node):
        return selector
    return None


def _by_words(dom: Dom, node: LexborNode, path: str) -> str:
    """By the words that it starts with, unless they are all that it says, as "In stock" is."""
    texts = (each.text() for each in node.traverse(include_text=True) if each.is_text_node)
    parent = node.parent or dom.root
    kinds = [*_names(dom, node), _tag(node), f"{_own_name(dom, parent) or _tag(parent)} > {_tag(node)}"]
    for words in islice(filter(None, map(_WORDS.search, texts)), _MOST_TEXTS):
        if len(words[0]) < 2 or words[0] == node.text().strip().rstrip(".!"):
            continue
        for kind in kinds:
            selector = f'{kind}:contains("{words[0]}")'
            if _is_only(dom, selector, node):
                return selector + path
    return ""


def _fence(dom: Dom, node: LexborNode) -> str:
    """What pins an element from below: a label or a paragraph shortly after it, or else its place from the end."""
    between = ""
    for sibling in islice(_following(node), _NEIGHBOURS):
        anchor = _label(dom, sibling) or _opening(dom, sibling)
        fence = f":has({between}+ {anchor})"
        if anchor and _is_only(dom, _tag(node) + fence, node):
            return fence
        between += f"+ {_tag(sibling)} "
    below = _count(_following(node), node)
    if not below:
        return ":last-of-type"
    return f":nth-last-of-type({below + 1})"


def _count(siblings: Iterator[LexborNode], node: LexborNode) -> int:
    return sum(sibling.tag == node.tag for sibling in siblings)


def _by_label_before(dom: Dom, node: LexborNode) -> str | None:
    """By a heading, a label or a paragraph shortly before it."""
    before = list(islice(_preceding(dom, node), _NEIGHBOURS))
    # The fewer elements lie between, the less can be put there: the paragraph before beats a distant heading.
    for distance, anchor in ((1, _label), (2, _label), (1, _opening), *((x, _label) for x in range(3, _NEIGHBOURS))):
        if distance > len(before):
            continue
        start = anchor(dom, before[distance - 1])
        if start:
            selector = " + ".join([start, *map(_tag, reversed(before[: distance - 1])), _tag(node)])
            if _is_only(dom, selector, node):
                return selector
    return None


def _preceding(dom: Dom, node: LexborNode) -> Iterator[LexborNode]:
    sibling = dom.previous(node)
    while sibling is not None:
        yield sibling
        sibling = dom.previous(sibling)


def _following(node: LexborNode) -> Iterator[LexborNode]:
    sibling = node.next
    while sibling is not None:
        if sibling.is_element_node:
            yield sibling
        sibling = sibling.next


def _opening(_: Dom, node: LexborNode) -> str | None:
    """A paragraph of prose, by its first words."""
    text = node.text().strip()
    if node.tag not in ("p", "li") or len(text) <= _OPENING:
        return None
    return _with_words(node, text[:_OPENING].rpartition(" ")[0])


def _label(dom: Dom, node: LexborNode) -> str | None:
    """A heading, or what serves as one, by its name or its words."""
    text = node.text().strip()
    if len(text) > _LONGEST_LABEL:
        return None
    is_bold = False
    first = next(dom.children(node), None)
    if first is not None and first.text().strip() == text:
        is_bold = first.tag in ("b", "strong")
        if first.tag in _LABELS:
            inner = _label(dom, first)
            if inner:
                return f"{_tag(node)}:has(> {inner})"
    is_row_label = node.tag == "td" and dom.previous(node) is None
    if node.tag in _LABELS or is_bold or is_row_label:
        return _own_name(dom, node) or _with_words(node, text)
    return None


def _with_words(node: LexborNode, text: str) -> str | None:
    """Figures are left out: sections get renumbered."""
    words = max(_WORDS.findall(text), key=len, default="")
    if len(words) < 2:
        return None
    return f'{_tag(node)}:contains("{words}")'


def _name_among_siblings(dom: Dom, node: LexborNode, parent: LexborNode) -> str | None:
    siblings = set(dom.children(parent))
    for name in (*_names(dom, node), _tag(node)):
        if len(siblings.intersection(dom.select(name))) == 1:
            return name
    return None
