"""JSON-LD, microdata, RDFa and OpenGraph, all read into JSON-LD's shape.

Keys are in lower case and without a prefix, since shops spell them freely.
"""

import html
import json
import re
from itertools import islice
from typing import Any

from selectolax.lexbor import LexborNode

from webfresh.extract.prices.page import Page, leads_away, lineage

Node = dict[str, Any]

_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)|<!\[CDATA\[|\]\]>|<!--|-->", re.S)
_STRAY_COMMA = re.compile(rf"({_STRING})|,(?=\s*[,\]}}])", re.S)
_ESCAPE = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')
_OPENING = re.compile(r"[\[{]")
_OFFERS = re.compile(r'"offers"\s*:\s*(?=[\[{])')
_NAME = re.compile(rf'"name"\s*:\s*{_STRING}')

_WANTED = frozenset(re.split(" ", (
    "name sku size color price lowprice pricecurrency currency availability pricetype validformembertier"
)))  # fmt: skip
_DEEPEST = 60  # elements between a property and its item
_SCOPE = "[itemscope], [itemtype], [typeof]"


def linked_data(page: Page) -> list[Any]:
    scripts = (each.text() for each in page.tree.css("script[type*='ld+json' i]"))
    return [value for script in scripts for value in _values(script)]


def _values(script: str) -> list[Any]:
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=lambda pairs: {term(k): v for k, v in pairs})
    try:
        return [decoder.decode(script)]
    except (ValueError, RecursionError):
        repaired = _repaired(script)
    values, position = [], 0
    try:
        while opening := _OPENING.search(repaired, position):  # some scripts hold several values
            value, position = decoder.raw_decode(repaired, opening.start())
            values.append(value)
    except (ValueError, RecursionError):
        return values or _salvaged(script, decoder)
    return values


def _repaired(script: str) -> str:
    script = script if '"' in script else html.unescape(script)
    script = _ESCAPE.sub(lambda match: match[1] or "", script)
    return _STRAY_COMMA.sub(r"\1", _COMMENT.sub(r"\1", script))


def _salvaged(script: str, decoder: json.JSONDecoder) -> list[Node]:
    """A quote in a description breaks the script, but leaves the offers whole. Several could be anyone's."""
    found, name = list(_OFFERS.finditer(script)), _NAME.search(script)
    if len(found) != 1 or re.search("isRelatedTo|isSimilarTo|itemListElement", script):
        return []
    try:
        offers = decoder.raw_decode(script, found[0].end())[0]
        return [{"@type": "Product", "offers": offers, **(decoder.decode(f"{{{name[0]}}}") if name else {})}]
    except (ValueError, RecursionError):
        return []


def microdata(page: Page) -> list[Node]:
    """RDFa too, which says the same with other attributes."""
    if page.tree.css_first("[itemprop*=price i], [itemprop=availability], [property$=price i]") is None:
        return []
    loose: Node = {}
    items: list[Node] = []
    scopes: dict[int, Node] = {}
    for element in page.tree.css(f":is({_SCOPE}, [itemprop], [property])"):
        attributes = element.attributes
        kind = attributes.get("itemtype") or attributes.get("typeof") or ""
        names = [term(each) for each in (attributes.get("itemprop") or attributes.get("property") or "").split()]
        is_scope = bool(kind) or "itemscope" in attributes or "offers" in names
        if not is_scope and _WANTED.isdisjoint(names):
            continue
        owner, is_other = loose, False
        for ancestor in islice(lineage(element.parent), _DEEPEST):
            if ancestor.mem_id in scopes:
                owner = scopes[ancestor.mem_id]
                break
            is_other = is_other or ancestor.tag in ("del", "s") or page.is_related(ancestor)
        if is_scope:
            item: Node = {"@type": kind, "@heading": page.holds_heading(element)}
            scopes[element.mem_id] = item
            names = names or (["offers"] if term(kind).endswith("offer") else [term(attributes.get("rel") or "")])
            if is_other:
                continue
            if owner is loose or names == [""]:
                items.append(item)
            else:
                owner.setdefault(names[0], []).append(item)
        elif not is_other and not (
            owner is loose and any(map(leads_away, islice(lineage(element), _DEEPEST)))
        ):  # a link to another product
            for name in names:
                owner[name] = owner.get(name) or _value(element, name)
    return [*items, {"@type": "Offer", **loose}] if "price" in loose else items


def _value(element: LexborNode, name: str) -> str:
    attributes = element.attributes
    stated = attributes.get("content") or attributes.get("value")
    if name == "availability":
        stated = stated or attributes.get("href") or attributes.get("resource")
    return stated or (element.html or "" if name.endswith("price") else element.text())


def open_graph(page: Page) -> Node:
    def first(*names: str) -> str:
        values = (page.meta.get(f"{prefix}:{name}") for name in names for prefix in ("product", "og", "og:product"))
        return next((each for each in values if each and each.strip("0., ")), "")

    return {
        "price": first("sale_price:amount", "price:amount"),
        "pricecurrency": first("price:currency", "sale_price:currency"),
        "availability": first("availability"),
    }


def term(name: str) -> str:
    """`price` from `schema:price` or `https://schema.org/Price`."""
    return name.strip().rstrip("/").rpartition("/")[2].rpartition(":")[2].rpartition("#")[2].lower()
