"""`html2text`: HTML as Markdown in the shape that webchanges gives it, or as bare text."""

import re
from collections.abc import Iterator
from typing import Literal

from webfresh.errors import CheckError
from webfresh.extract import page_source
from webfresh.extract.payload import Payload
from webfresh.filters import Markdown
from webfresh.model.values import Count
from webfresh.util.text import strip_tags

_PLAIN_EMPHASIS = re.compile(r"<(i|em)(?:\s[^<>]*)?>(\s*+)([^<]++)</\1>", re.I)
_INTERNAL_LINK = re.compile(r"""href=(?:"#[^"<>]*"|'#[^'<>]*')""")
_OPEN_LINK = re.compile(r"""<[aA]\s(?:[^>"']|"[^"]*"|'[^']*')*+""")
_LONGEST_TAG = 4096
_UNSEEN = re.compile(
    r"<(?:(?P<code>script|style)(?=[\s>])[^<>]*+(?<!/)>[^<]*+(?:<(?!/(?i:(?P=code)))[^<]*+)*+"
    r"|(?P<title>title)\b[^<>]*+>[^<]*+</title>|(?P<svg>svg)\b|/svg>|!--(?s:.*?)(?:-->|\Z))"
)
_PREFORMATTED = re.compile(r"(<(pre|textarea|listing|xmp)[\s>].*?(?:</\2|\Z))", re.I | re.S)
_SPACE_AFTER_BREAK = re.compile(r"(<br\b[^<>]*>)[ \t]+", re.I)
_SHOWN_TEXTS = "//text()[not(parent::script or parent::style or ancestor::template[not(@shadowrootmode)])]"
_NOT_LAID_OUT = ("head", "script", "style", "noscript", "svg", "math", "canvas", "iframe", "template")
_BULLET = re.compile(r"^( *)\*")
_LIST_ITEM = re.compile(r" *(?:\*|[0-9]+\.) ")


def html2text(
    payload: Payload,
    method: Literal["html2text", "pyhtml2text", "strip_tags", "re", "bs4", "inscriptis", "lynx"] = "html2text",
    *,
    ignore_links: bool = False,
    ignore_images: bool = True,
    ignore_emphasis: bool = False,
    ignore_tables: bool = False,
    pad_tables: bool = False,
    inline_links: bool = True,
    skip_internal_links: bool = True,
    single_line_break: bool = True,
    body_width: Count = 0,
    ul_item_mark: Literal["*", "-", "+"] = "*",
    unicode_snob: Literal["true"] = "true",
    parser: Literal["lxml", "html", "html5", "html.parser", "html5lib", "xml", "lxml-xml"] = "lxml",
    separator: str = "",
    strip: bool = False,
) -> Markdown:
    source = page_source.with_plain_addresses(payload.text)
    if method in ("strip_tags", "re"):
        text = "\n".join(line.rstrip() for line in strip_tags(source).splitlines() if line.strip())
    elif method == "bs4":
        text = separator.join(_text_nodes(source, parser, strip))
    elif method == "inscriptis":
        text = _laid_out(page_source.as_page(source, payload), shows_links=not ignore_links)
    elif method == "lynx":
        from webfresh.filters.shell import pipe

        text = pipe(payload, ["lynx", "-dump", "-nolist", "-stdin", "-assume_charset=utf-8", "-display_charset=utf-8"])
    else:
        import html_to_markdown

        unwrapped = ["svg", "mark", "ins"]  # an svg would go with the images, and take its text along
        if ignore_links:
            unwrapped.append("a")
        if ignore_emphasis:
            unwrapped += ["b", "strong", "i", "em"]
        options = html_to_markdown.ConversionOptions(
            base_url=payload.url or None,
            bullets="*",
            code_block_style="indented",
            extract_metadata=False,
            # The library's clean-up drops navigation, forms and hidden text, where changes happen too.
            preprocessing=html_to_markdown.PreprocessingOptions(enabled=False),
            hidden_content="all",
            skip_images=ignore_images,
            compact_tables=not pad_tables,
            link_style="inline" if inline_links else "reference",
            wrap=body_width > 0,
            wrap_width=body_width or 80,
            strip_tags=unwrapped,
        )
        page = _prepare(page_source.as_page(source, payload), not ignore_emphasis, skip_internal_links)
        if _is_markup(page, payload):
            page = _unwrapped(page)
        converted = html_to_markdown.convert(page, options)
        if any(each.kind == html_to_markdown.WarningKind.DEPTH_LIMIT_EXCEEDED for each in converted.warnings):
            raise CheckError("the page's tags are nested more than 1,024 deep; `html2text: re` can read it")
        text = "\n".join(_reshape(converted.content or "", single_line_break, ul_item_mark, pad_tables, ignore_tables))
    page_source.require_text(text, source, payload)
    return text


def _text_nodes(source: str, parser: str, strip: bool) -> list[str]:
    from webfresh.extract import trees

    method: trees.Method = "html"
    if parser in ("xml", "lxml-xml"):
        method = "xml"
    texts: list[str] = trees.parse(source, method).xpath(_SHOWN_TEXTS)
    if strip:
        return [text.strip() for text in texts if text.strip()]
    return texts


def _laid_out(source: str, *, shows_links: bool) -> str:
    """As changedetection.io reads a page, and so without what an inline style hides."""
    from inscriptis.html_engine import Inscriptis
    from inscriptis.model.config import ParserConfig
    from lxml import etree

    from webfresh.extract import trees

    if not source.strip():
        return ""
    root = trees.parse(source, "html")
    etree.strip_elements(root, *_NOT_LAID_OUT, with_tail=False)
    for body in root.iter("body"):
        body.attrib.pop("style", None)  # some pages are hidden until their scripts have run
    text = Inscriptis(root, ParserConfig(display_links=shows_links)).get_text()
    return "\n".join(line.rstrip() for line in text.split("\n")).strip("\n")


def _prepare(source: str, underscores: bool, skip_internal_links: bool) -> str:
    source = _without_unseen(source)
    if skip_internal_links:
        source = _INTERNAL_LINK.sub(_unless_text, source)
    if underscores:
        source = _PLAIN_EMPHASIS.sub(_underscore, source)
    return source


def _without_unseen(source: str) -> str:
    """Scripts and styles are emptied, as the library reads them slowly. The title goes, even if it is in the body."""
    in_svg = False

    def shown(match: re.Match[str]) -> str:
        nonlocal in_svg
        if match["code"]:
            return f"<{match['code']}>"
        if match["title"] and not in_svg:
            return ""
        if not match["title"] and not match[0].startswith("<!"):
            in_svg = bool(match["svg"])
        return match[0]

    return _UNSEEN.sub(shown, source)


def _is_markup(source: str, payload: Payload) -> bool:
    """The lines of a plain text mean something, and so do those between the texts that xpath has matched."""
    is_served_as_page = isinstance(payload.content, bytes) and "html" in payload.content_type.lower()
    return (is_served_as_page and "</" in source) or bool(re.match(r"\s*<[!?a-zA-Z]", source))


def _unwrapped(source: str) -> str:
    """A line break in the source is a space to a browser, but the library keeps it."""
    parts = _PREFORMATTED.split(source)
    del parts[2::3]  # the tags' names
    parts[::2] = map(_on_one_line, parts[::2])
    return "".join(parts)


def _on_one_line(source: str) -> str:
    lines = (line.strip(" \t") for line in source.replace("\r", "\n").split("\n"))
    return _SPACE_AFTER_BREAK.sub(r"\1", " ".join(filter(None, lines)))


def _unless_text(match: re.Match[str]) -> str:
    """Drops an attribute, but not the same characters in a sample of code."""
    tag = match.string.rfind("<", max(match.start() - _LONGEST_TAG, 0), match.start())
    if tag >= 0 and _OPEN_LINK.fullmatch(match.string, tag, match.start()):
        return ""
    return match[0]


def _underscore(match: re.Match[str]) -> str:
    words = match[3].rstrip()
    return f"{match[2]}_{words}_{match[3][len(words) :]}"


def _reshape(markdown: str, single_breaks: bool, bullet: str, padded: bool, bare_tables: bool) -> Iterator[str]:
    """The library's Markdown, line by line, as the html2text package writes it."""
    between_cells = " " if bare_tables else "| "
    for line in markdown.rstrip().split("\n"):
        line = line.rstrip()
        if line.startswith("| ") and line.endswith(" |") and not padded:
            cells = [cell.strip() for cell in line[1:-1].split(" | ")]
            if any(cell.strip(":-") for cell in cells) or "---" not in line:
                yield between_cells.join(cells).rstrip()
            elif not bare_tables:
                yield "|".join(["---"] * len(cells))
        elif _LIST_ITEM.match(line):
            yield "  " + _BULLET.sub(rf"\1{bullet}", line)
        elif line == "---":
            yield "* * *"
        elif line or not single_breaks:
            yield line
